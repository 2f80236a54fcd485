import { Option, type Command } from "commander";
import type { WorkerOptions } from "../../protocol/operations.ts";
import { collect } from "../command.ts";

export type WorkerFlags = Partial<WorkerOptions>;

/** The flags that `hire` and `run` share. Each is named after its field in the protocol. */
export function withWorkerOptions(command: Command): Command {
  return command
    .option("-C, --cwd <dir>", "the worker's folder (default: the current one)")
    .option("-m, --model <model>", "default: the one in your Codex config")
    .option("--trust", "trust the project for this worker: load its .codex config, servers and hooks")
    .addOption(
      new Option("--sandbox <mode>", "default: the one in your Codex config").choices([
        "read-only",
        "workspace-write",
        "danger-full-access",
      ]),
    )
    .option("--network", "let commands use the network")
    .option("--no-network", "keep commands off the network, and leave out web_fetch and browser")
    .option("--instructions <text>", "standing instructions for the worker")
    .option("--require <server/tool>", "refuse runs while this tool is known to be unreachable (repeatable)", collect);
}
