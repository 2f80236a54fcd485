import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { readFrom } from "../support/files.ts";
import { listOf, tableOf, textOf, textsOf, type Table } from "../support/records.ts";

/** Besides these, Codex gives a stdio server only the variables that its entry names. */
const ALWAYS_PASSED = ["HOME", "LOGNAME", "PATH", "SHELL", "USER", "LANG", "LC_ALL", "TERM", "TMPDIR", "TZ"];

/** A stdio server's entry, as Codex would run it. */
export interface Program {
  command: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** The variables that `env_vars` asks for. */
  forwarded: string[];
}

export function isServerEntry(value: unknown): boolean {
  return [tableOf(value).command, tableOf(value).url].some((way) => typeof way === "string" || Array.isArray(way));
}

export function programOf(entry: Table, cwd: string, env: NodeJS.ProcessEnv): Program | undefined {
  const command = textOf(entry.command);
  if (command === undefined) return undefined;
  const forwarded = textsOf(listOf(entry.env_vars).map((variable) => textOf(variable) ?? tableOf(variable).name));
  const passed = [...ALWAYS_PASSED, ...forwarded].filter((name) => name in env).map((name) => [name, env[name]]);
  return {
    command,
    args: textsOf(entry.args),
    cwd: resolve(cwd, textOf(entry.cwd) ?? "."),
    env: { ...Object.fromEntries(passed), ...tableOf(entry.env) },
    forwarded,
  };
}

/** `undefined` for a path that is missing or cannot be one. */
export function kindOf(path: string): "executable" | "file" | "folder" | undefined {
  let kind: "file" | undefined;
  try {
    if (statSync(path).isDirectory()) return "folder";
    kind = "file";
    accessSync(path, constants.X_OK);
    return "executable";
  } catch {
    return kind;
  }
}

/** The start of a file, or `undefined` for one that cannot be read. */
export function headOf(file: string, bytes: number): string | undefined {
  try {
    return readFrom(file, 0, bytes).toString();
  } catch {
    return undefined;
  }
}

type LaunchProblem = "no-folder" | "not-found" | "not-executable" | "no-interpreter";

/** Why the system cannot start the program, where that can be told without trying. */
export function launchProblemOf({ command, cwd, env }: Program): LaunchProblem | undefined {
  if (kindOf(cwd) !== "folder") return "no-folder";
  const folders = command.includes("/") ? [""] : (env.PATH ?? "").split(delimiter);
  const candidates = folders.map((folder) => resolve(cwd, folder, command));
  const file = candidates.find((candidate) => kindOf(candidate) === "executable");
  if (!file) return candidates.some(kindOf) ? "not-executable" : "not-found";
  // A file that may be run but not read can only be a binary.
  const head = headOf(file, 256) ?? "\0";
  const interpreter = /^#![ \t]*([^ \t\n]+)/.exec(head)?.[1];
  const isRunnable = interpreter ? kindOf(resolve(cwd, interpreter)) : head.includes("\0");
  return isRunnable ? undefined : "no-interpreter";
}
