import { spawn, type ChildProcessByStdio } from "node:child_process";
import { once } from "node:events";
import { homedir } from "node:os";
import type { Readable } from "node:stream";
import type { ClusterConfig } from "../protocol/cluster.ts";
import { messageOf, MusterError } from "../protocol/errors.ts";
import type { CommandResult } from "../protocol/nodes.ts";
import { resolvePath } from "../support/paths.ts";
import { within } from "../support/signal.ts";
import type { Host } from "../workers/host.ts";

type Child = ChildProcessByStdio<null, Readable, Readable>;

const MOST_AT_ONCE = 8;
const OUTPUT_CHARS = 64 * 1024;
/** A process that the command left behind may keep its output open. */
const LAST_OUTPUT_MS = 200;
/** Workers read the output, so a command gets none of the gateway's keys. */
const PASSED_ON = /^(PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|TZ|LANG|LC_\w+)$/;

function tailOf(stream: Readable): { text: string; isCut: boolean } {
  const tail = { text: "", isCut: false };
  stream.setEncoding("utf8").on("data", (chunk: string) => {
    tail.isCut ||= tail.text.length + chunk.length > OUTPUT_CHARS;
    tail.text = (tail.text + chunk).slice(-OUTPUT_CHARS);
  });
  return tail;
}

function killGroup(pid: number | undefined): void {
  try {
    if (pid !== undefined) process.kill(-pid, "SIGKILL");
  } catch {
    // It ended by itself just now.
  }
}

/** Runs the commands that this node's config lists. A caller gives the name, and nothing else. */
export class CommandRunner {
  readonly #node: string;
  readonly #host: Host;
  #running = 0;

  constructor(node: string, host: Host) {
    this.#node = node;
    this.#host = host;
  }

  async run(command: string, signal: AbortSignal): Promise<CommandResult> {
    const listed = this.#host.config().cluster?.commands ?? {};
    const entry = Object.hasOwn(listed, command) ? listed[command] : undefined;
    if (!entry)
      throw new MusterError(
        "unknown_command",
        `There is no command "${command}" under [cluster.commands]. On offer: ${Object.keys(listed).join(", ") || "none"}.`,
      );
    if (this.#running >= MOST_AT_ONCE)
      throw new MusterError("queue_full", `${MOST_AT_ONCE} commands are running already. Try again later.`);
    this.#running++;
    try {
      return await this.#outcomeOf(command, await this.#start(command, entry), entry.timeoutSeconds, signal);
    } finally {
      this.#running--;
    }
  }

  /** Node throws some failures to start and emits others, and for some of those the child has no streams. */
  async #start(command: string, entry: ClusterConfig["commands"][string]): Promise<Child> {
    const [program = "", ...args] = entry.run;
    const cwd = resolvePath(homedir(), entry.cwd ?? ".");
    const env = Object.fromEntries(Object.entries(this.#host.env).filter(([name]) => PASSED_ON.test(name)));
    try {
      const child = spawn(program, args, { cwd, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
      await once(child, "spawn");
      return child;
    } catch (cause) {
      throw new MusterError("command_failed", `${command} could not start in ${cwd}: ${messageOf(cause)}.`, { cause });
    }
  }

  async #outcomeOf(command: string, child: Child, seconds: number, signal: AbortSignal): Promise<CommandResult> {
    const [stdout, stderr] = [tailOf(child.stdout), tailOf(child.stderr)];
    const closed = new Promise((done) => child.once("close", done));
    try {
      const timedOut = (await within(seconds * 1000, once(child, "exit"), signal)) === undefined;
      if (timedOut) killGroup(child.pid);
      await within(LAST_OUTPUT_MS, closed);
      this.#host.log.info({ command, exitCode: child.exitCode, timedOut }, "node command ended");
      const output = { stdout: stdout.text, stderr: stderr.text, truncated: stdout.isCut || stderr.isCut };
      return { node: this.#node, command, exitCode: child.exitCode, timedOut, ...output };
    } finally {
      if (child.exitCode === null) killGroup(child.pid);
      child.stdout.destroy();
      child.stderr.destroy();
    }
  }
}
