import { addAbortListener } from "node:events";
import { dirname, join } from "node:path";
import pLimit, { type LimitFunction } from "p-limit";
import { codexCommand } from "../../codex/binary.ts";
import { Command, type CommandPlan } from "../../codex/commands.ts";
import { ruleAgainst } from "../../codex/rules.ts";
import type { Thread } from "../../codex/thread.ts";
import { MusterError } from "../../protocol/errors.ts";
import { newId } from "../../support/ids.ts";
import { resolvePath } from "../../support/paths.ts";
import { clip } from "../../support/text.ts";
import type { ToolContext } from "../../toolkit/define.ts";
import { ruleCheckFor } from "../../workers/owner-rules.ts";
import type { Worker } from "../../workers/worker.ts";
import { workerOf } from "../arguments.ts";
import type { Services } from "../services.ts";

export const MOST_FILE_BYTES = 25 * 1024 * 1024;
const FILE_MS = 60_000;
/** Each command holds one of the connection's request slots until it ends. */
const MOST_AT_ONCE = 8;

/** The file is only touched once all of its content has arrived. Writing it in place keeps its mode and links. */
const WRITE = `trap 'rm -f "$2"' EXIT; mkdir -p "$3" && cat > "$2" && [ $(wc -c < "$2") -eq "$4" ] && cat "$2" > "$1"`;

const lines = new WeakMap<Worker, { changes: LimitFunction; commands: LimitFunction }>();

/** A worker's files and commands, reached only through its own Codex sandbox. */
export class Sandbox {
  readonly worker: Worker;
  readonly #thread: Thread;
  readonly #signal: AbortSignal;
  readonly #lines: { changes: LimitFunction; commands: LimitFunction };

  constructor(services: Services, { caller, signal }: ToolContext) {
    this.worker = workerOf(services, caller);
    const { session } = this.worker;
    if (!session) throw new MusterError("codex_disconnected", "The worker's process is not connected. Try again.");
    this.#thread = session.thread;
    this.#signal = signal;
    this.#lines = lines.get(this.worker) ?? { changes: pLimit(1), commands: pLimit(MOST_AT_ONCE) };
    lines.set(this.worker, this.#lines);
  }

  get codex(): string {
    const { host } = this.worker;
    return codexCommand(host.config().codex.command, host.layout.home);
  }

  pathOf(path: string): string {
    return resolvePath(this.worker.record.options.cwd, path);
  }

  start(plan: Omit<CommandPlan, "folder">): Command {
    this.#signal.throwIfAborted();
    return new Command(this.#thread, { ...plan, folder: this.worker.record.options.cwd });
  }

  /** Runs a command to its end and returns its output. A failure becomes an error that starts with `failure`. */
  run(failure: string, argv: string[], input?: Buffer): Promise<Buffer> {
    return this.#lines.commands(async () => {
      const output = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
      const command = this.start({
        argv,
        hasStdin: input !== undefined,
        timeoutMs: FILE_MS,
        mostBytes: MOST_FILE_BYTES + 2,
        onOutput: (bytes, stream) => output[stream].push(bytes),
      });
      // A write is left to finish, since half a file is worse than either version. Its failure shows in the exit code.
      if (input) void command.write(input, true).catch(() => {});
      const cancel = addAbortListener(this.#signal, () => void (input || command.terminate()));
      const exitCode = await command.exitCode.finally(() => cancel[Symbol.dispose]());
      if (exitCode === 0) return Buffer.concat(output.stdout);
      const reason = Buffer.concat(output.stderr).toString().trim() || `exit code ${exitCode}`;
      throw new MusterError("file_failed", `${failure}: ${clip(reason, 4000)}`);
    });
  }

  async read(path: string): Promise<Buffer> {
    const script = `if [ -e "$1" ] && [ ! -f "$1" ]; then echo "it is not a regular file" >&2; exit 1; fi; exec head -c ${MOST_FILE_BYTES + 1} "$1"`;
    const bytes = await this.run(`${path} cannot be read`, ["/bin/sh", "-c", script, "sh", this.pathOf(path)]);
    if (bytes.length <= MOST_FILE_BYTES) return bytes;
    throw new MusterError("too_large", `${path} is larger than ${MOST_FILE_BYTES} bytes.`);
  }

  async write(path: string, content: Buffer): Promise<void> {
    const file = this.pathOf(path);
    const spare = join(dirname(file), newId(".muster"));
    const argv = ["/bin/sh", "-c", WRITE, "sh", file, spare, dirname(file), String(content.length)];
    await this.run(`${path} cannot be written in this worker's sandbox`, argv, content);
  }

  /** Changes to files take turns, so that two edits of one file both count. */
  change<T>(work: () => Promise<T>): Promise<T> {
    this.#requireNoApproval();
    return this.#lines.changes(work);
  }

  async requireAllowed(shell: string, script: string): Promise<void> {
    this.#requireNoApproval();
    const objection = await ruleAgainst(shell, script, ruleCheckFor(this.worker, this.#thread.settings, this.#signal));
    if (objection) throw new MusterError("command_refused", objection);
  }

  #requireNoApproval(): void {
    if (this.#thread.approvalPolicy !== "untrusted") return;
    throw new MusterError(
      "command_refused",
      "The owner wants to approve commands and edits. Use Codex's own exec_command and apply_patch, which can ask.",
    );
  }
}
