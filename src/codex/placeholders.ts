import { existsSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import { procPids, readProc } from "../support/processes.ts";
import { commandsOn } from "./commands.ts";
import type { Connection } from "./connection.ts";

/** The folders that Codex's Linux sandbox protects, by mounting over them. It creates those that are missing. */
const PROTECTED = [".agents", ".aws", ".codex", ".git"];
/** Codex runs a sandbox of its own just after a turn too. */
const AFTER_TURN_MS = 2000;
const FIRST_KNOWN_TIDY = [0, 177, 4];

function mountTables(): string {
  const tables = procPids()
    .map((pid) => readProc(`${pid}/mountinfo`))
    .join("");
  return tables.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
}

/**
 * Takes those empty folders out of the project again. Under a profile with a denial Codex 0.161.0 leaves them, and any
 * version does when it is stopped while a sandbox runs. One that appears between turns is the owner's, and stays.
 */
export class Placeholders {
  readonly #absent = new Set<string>();
  #timer: NodeJS.Timeout | undefined;

  /** Call it before a turn or a resume, with the folders that the sandbox may write. */
  expectIn(folders: string[]): void {
    if (process.platform !== "linux") return;
    clearTimeout(this.#timer);
    for (const path of folders.flatMap((folder) => PROTECTED.map((name) => join(folder, name)))) {
      if (!existsSync(path)) this.#absent.add(path);
    }
  }

  afterTurn(connection: Connection | undefined): void {
    const version = connection?.version ?? "";
    const differences = FIRST_KNOWN_TIDY.map((part, index) => Number.parseInt(version.split(".")[index] ?? "") - part);
    const isTidy = (differences.find((difference) => difference !== 0) ?? 0) >= 0;
    // The sandbox of a command that was just put in the background may not have mounted them yet.
    if (!isTidy && !(connection && commandsOn(connection).size > 0)) this.#removeUnused();
    this.#timer = setTimeout(() => (isTidy ? this.#forgetMissing() : this.remove()), AFTER_TURN_MS).unref();
  }

  remove(): void {
    this.#removeUnused();
    this.#forgetMissing();
  }

  #forgetMissing(): void {
    for (const path of this.#absent) if (!existsSync(path)) this.#absent.delete(path);
  }

  #removeUnused(): void {
    const left = [...this.#absent].filter((path) => existsSync(path));
    const mounts = left.length > 0 ? mountTables() : "";
    // Removing one that a running sandbox has mounted would lift its protection.
    for (const path of left.filter((each) => !mounts.includes(` ${each} `))) {
      try {
        rmdirSync(path);
      } catch {
        // It has content, so it is somebody's.
        this.#absent.delete(path);
      }
    }
  }
}
