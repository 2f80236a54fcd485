import { statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { readFrom, readText, replaceFile } from "../../support/files.ts";
import { jsonIn, tableOf, textOf, type Table } from "../../support/records.ts";
import type { Descriptions } from "../code-mode.ts";
import { fold, type Observation } from "../declarations.ts";
import { FilePayloads } from "./file-payloads.ts";
import type { Payloads } from "./payloads.ts";
import { ShardPayloads } from "./shard-payloads.ts";

const SCHEMAS = new Map<unknown, typeof FilePayloads | typeof ShardPayloads>([
  [1, FilePayloads],
  [3, ShardPayloads],
]);
const TRUNCATE_AFTER_BYTES = 256 * 1024;
const NEWLINE = 0x0a;

/** Where reading stands. It is saved beside the trace, and the next gateway reads again from there. */
interface Position {
  offset: number;
  /** The offset at which the log was last truncated. */
  truncatedAt: number;
  /** Truncated, and nothing written since. */
  emptied: boolean;
  /** The request that the model has not answered yet. */
  pending?: { callId: unknown; since: number; observation: Observation };
}

/** The trace of one thread from one start or resume. Its sub-agents write to it too, and are left out. */
export class Bundle {
  readonly #log: string;
  readonly #checkpoint: string;
  readonly #threadId: string;
  readonly #position: Position;
  #payloads: Payloads | undefined;

  constructor(folder: string, threadId: string, schema: unknown, descriptions: () => Descriptions) {
    this.#log = join(folder, "trace.jsonl");
    this.#checkpoint = join(folder, "muster.json");
    this.#threadId = threadId;
    const saved = tableOf(jsonIn(readText(this.#checkpoint)));
    this.#position = (saved.position as Position | undefined) ?? { offset: 0, truncatedAt: 0, emptied: false };
    const Store = SCHEMAS.get(schema);
    this.#payloads = Store && new Store(join(folder, "payloads"), descriptions, saved.payloads);
  }

  /** When the model was first asked what it has not answered yet. A retry does not move this. */
  get awaitingModelSince(): number | undefined {
    return this.#position.pending?.since;
  }

  get isDueForTruncation(): boolean {
    return this.#position.offset - this.#position.truncatedAt > TRUNCATE_AFTER_BYTES;
  }

  /** The requests that were answered since the last call. */
  read(): Observation[] {
    const bytes = this.#newLines();
    if (bytes.length === 0) return [];
    this.#position.offset += bytes.length;
    try {
      const payloads = this.#payloads;
      if (payloads)
        return bytes
          .toString()
          .trimEnd()
          .split("\n")
          .flatMap((line) => this.#apply(JSON.parse(line), payloads));
    } catch {
      // After one fault nothing later can be trusted: declarations build on each other.
      this.#payloads = undefined;
    }
    return [{ turnId: null, model: null, sentAt: statSync(this.#log).mtimeMs, declarations: null }];
  }

  /** Frees what has been read. The event log is only truncated while Codex has nothing to write to it. */
  release(isIdle: boolean, savesPosition: boolean): void {
    const position = this.#position;
    const truncates = isIdle && this.isDueForTruncation && statSync(this.#log).size === position.offset;
    if (truncates) {
      truncateSync(this.#log);
      Object.assign(position, { truncatedAt: position.offset, emptied: true });
    }
    if (savesPosition || truncates || this.#payloads?.hasSpentFiles)
      replaceFile(this.#checkpoint, JSON.stringify({ position, payloads: this.#payloads?.memory() }));
    this.#payloads?.release();
  }

  #newLines(): Buffer {
    const position = this.#position;
    if (position.emptied) {
      // After a truncation some versions of Codex append at the start, and others go on at their old offset.
      const [first] = readFrom(this.#log, 0, 1);
      if (first === undefined) return Buffer.alloc(0);
      Object.assign(position, { emptied: false }, first !== 0 && { offset: 0, truncatedAt: 0 });
    }
    const bytes = readFrom(this.#log, position.offset);
    return bytes.subarray(0, bytes.lastIndexOf(NEWLINE) + 1);
  }

  #apply(line: Table, payloads: Payloads): Observation[] {
    const event = tableOf(line.payload);
    const { pending } = this.#position;
    const isOurs = line.thread_id === this.#threadId;
    if (isOurs && event.type === "inference_started") {
      const observation: Observation = {
        turnId: textOf(event.codex_turn_id) ?? null,
        model: textOf(event.model) ?? null,
        sentAt: Number(line.wall_time_unix_ms),
        declarations: fold(payloads.changesOf(event)),
      };
      this.#position.pending = {
        callId: event.inference_call_id,
        since: pending?.since ?? observation.sentAt,
        observation,
      };
    }
    payloads.note(event);
    const isAnswered = event.type === "inference_completed" && event.inference_call_id === pending?.callId;
    if (isAnswered || (isOurs && event.type === "codex_turn_ended")) this.#position.pending = undefined;
    return isAnswered && pending ? [pending.observation] : [];
  }
}
