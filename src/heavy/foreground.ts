import { spawn, spawnSync, type ChildProcess, type SpawnOptions } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { isatty } from "node:tty";
import { codeOf, messageOf, MusterError } from "../protocol/errors.ts";

export interface Exit {
  /** As a shell gives it: 128 plus the number of a signal that ended the command. */
  exitCode: number;
  signal: NodeJS.Signals | null;
  /** It was told to end, whatever it then did. */
  wasStopped: boolean;
}

const ENDING: NodeJS.Signals[] = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
const PASSED_ON: NodeJS.Signals[] = [...ENDING, "SIGUSR1", "SIGUSR2"];

/** A terminal sends Ctrl-C to its whole foreground job, and many programs take a second one as "quit at once". */
function cameFromKeyboard(signal: NodeJS.Signals): boolean {
  if ((signal !== "SIGINT" && signal !== "SIGQUIT") || ![0, 1, 2].some(isatty)) return false;
  return /\+/.test(spawnSync("ps", ["-o", "stat=", "-p", String(process.pid)], { encoding: "utf8" }).stdout);
}

/** Runs a command in this process's place: on its terminal, with its signals. */
export async function runInForeground(
  [program = "", ...args]: string[],
  options: SpawnOptions,
  onStart?: (pid: number) => void,
): Promise<Exit> {
  let wasStopped = false;
  let child: ChildProcess | undefined;
  const passOn = (signal: NodeJS.Signals): void => {
    wasStopped ||= ENDING.includes(signal);
    if (!cameFromKeyboard(signal)) child?.kill(signal);
  };
  for (const signal of PASSED_ON) process.on(signal, passOn);
  try {
    child = spawn(program, args, { stdio: "inherit", ...options });
    if (child.pid) onStart?.(child.pid);
    const [code, signal] = (await once(child, "exit")) as [number, NodeJS.Signals | null];
    return { exitCode: signal ? 128 + constants.signals[signal] : code, signal, wasStopped: wasStopped || !!signal };
  } catch (cause) {
    const problem = codeOf(cause) === "ENOENT" ? "was not found" : `cannot be run (${messageOf(cause)})`;
    throw new MusterError("command_not_run", `The program "${program}" ${problem}.`, { cause });
  } finally {
    for (const signal of PASSED_ON) process.off(signal, passOn);
  }
}
