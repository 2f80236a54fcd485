import { appendFileSync, renameSync, statSync } from "node:fs";
import { limits } from "../protocol/limits.ts";
import type { Log } from "../workers/host.ts";

/** JSON lines, in this file and one older. Callers log names, ids and codes, never prompts or secrets. */
export function openLog(file: string): Log {
  const at = (level: keyof Log) => (fields: object, msg: string) => {
    try {
      const line = JSON.stringify({ level, time: new Date().toISOString(), ...fields, msg });
      appendFileSync(file, `${line}\n`, { mode: 0o600 });
      if (statSync(file).size > limits.logBytes) renameSync(file, `${file}.1`);
    } catch {
      // A log that cannot be written must not stop the work that it tells of.
    }
  };
  return { info: at("info"), warn: at("warn"), error: at("error") };
}
