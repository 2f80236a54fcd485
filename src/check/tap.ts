import { statSync, truncateSync } from "node:fs";
import { readFrom, readText } from "../support/files.ts";
import type { Table } from "../support/records.ts";
import { launchProblemOf, type Program } from "./program.ts";
import { endsOf, exchangesOf, splitStream, type Transcript } from "./transcript.ts";

/** GNU tee writes to its stdout first, and BSD tee to its last argument. */
const FILE_FIRST = process.platform === "darwin" ? '"$0.$$.out"' : '/dev/fd/4 4>&1 >>"$0.$$.out"';

/**
 * Runs "$@" with a copy of its input, output, errors and exit code in the files "$0.PID.*": Codex may start a server
 * twice. The shell then closes its own ends of the pipes, so that Codex sees the server's end at once. Output goes to
 * the file first, because Codex kills the server as soon as it reads a reply that it rejects.
 */
const SCRIPT = `echo $$ >>"$0"
exec 3<&0
command -p tee -a "$0.$$.in" <&3 3<&- |
  { (exec "$@") 2>>"$0.$$.err" 3<&-; echo $? >"$0.$$.exit"; } |
  command -p tee -a ${FILE_FIRST} 3<&- &
exec <&- >&- 3<&-
wait`;

const MOST_OUTPUT_BYTES = 64 * 1024 * 1024;

/** A shell loses variables with names that it could not use itself. */
export function canTap(program: Program): boolean {
  return !launchProblemOf(program) && Object.keys(program.env).every((name) => /^[A-Za-z_]\w*$/.test(name));
}

function transcriptOf(start: string): Transcript {
  const read = (stream: string): string => readFrom(`${start}.${stream}`, 0, MOST_OUTPUT_BYTES).toString();
  const { messages: replies, noise } = splitStream(read("out"));
  const exit = read("exit").trim();
  return {
    requests: splitStream(read("in")).messages,
    replies,
    noise,
    stderr: endsOf(read("err")),
    exitCode: exit ? Number(exit) : undefined,
  };
}

/**
 * Listens in on a stdio server while Codex runs it. Codex reports neither a server's stderr nor a reply that it
 * cannot read, and a second start might go differently.
 */
export class Tap {
  /** What replaces the command in the server's entry. */
  readonly entry: Table;
  readonly #prefix: string;

  constructor(prefix: string, { command, args }: Program) {
    this.#prefix = prefix;
    this.entry = { command: "/bin/sh", args: ["-c", SCRIPT, prefix, command, ...args] };
  }

  /** Keeps a server that prints without end from filling the disk. */
  trim(): void {
    for (const file of this.#starts().flatMap((start) => [`${start}.out`, `${start}.err`])) {
      if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > MOST_OUTPUT_BYTES) truncateSync(file);
    }
  }

  /** The latest start. */
  read(): Transcript | undefined {
    const starts = this.#starts().map(transcriptOf);
    const latest = starts.at(-1);
    const missedDiscovery = starts
      .flatMap(exchangesOf)
      .some(({ method, reply }) => method === "server/discover" && !reply);
    return latest && { ...latest, missedDiscovery };
  }

  #starts(): string[] {
    return (readText(this.#prefix)?.match(/\d+/g) ?? []).map((pid) => `${this.#prefix}.${pid}`);
  }
}
