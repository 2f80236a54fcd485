import type { Notification, v2 } from "../codex/protocol.ts";
import type { Turn } from "../codex/thread.ts";
import { eventOfItem, eventOfNotification } from "../codex/turn-events.ts";
import type { Run, Usage } from "../protocol/entities.ts";
import type { EventBody } from "../protocol/events.ts";
import { hasEnded } from "../protocol/outcomes.ts";
import type { Halt, RunRecord } from "../store/runs.ts";
import { Signal } from "../support/signal.ts";
import type { RunEnd } from "./ledger.ts";
import type { Worker } from "./worker.ts";

/** Retries and the chatter of background commands say nothing about whether the turn is getting anywhere. */
const PROGRESS = /^(turn\/|hook\/|thread\/tokenUsage|item\/(?!commandExecution\/outputDelta))/;

const wordsOf = ({ message, additionalDetails }: v2.TurnError): string =>
  [message, additionalDetails].filter(Boolean).join(": ");

function markOf({ stream, data }: EventBody): string | undefined {
  if (stream === "assistant") return data.text === undefined ? undefined : `${data.id}:end`;
  return stream === "item" && "id" in data ? `${data.id}:${data.phase}` : undefined;
}

/** Follows one run's turn, live or from history, and turns it into events. */
export class ActiveRun {
  readonly record: RunRecord;
  readonly changed = new Signal();
  /** Every command of this run, and what is in progress of any kind. */
  readonly commands = new Set<string>();
  readonly working = new Set<string>();
  /** How the turn ended, once it has. */
  end: RunEnd | undefined;
  /** Why Muster is ending it, if it is. */
  halt: Halt | undefined;
  progressAt = Date.now();
  lastRetry: string | undefined;
  readonly #worker: Worker;
  readonly #halting = new AbortController();
  readonly #told = new Set<string | undefined>();
  readonly #patches = new Map<string, v2.FileUpdateChange[]>();
  #reply: { text: string; isFinal: boolean } | undefined;
  #usage: Usage | null = null;

  constructor(worker: Worker, record: RunRecord) {
    this.#worker = worker;
    this.record = record;
    if (record.halt) this.requestHalt(record.halt);
    if (record.sentTo) for (const event of worker.host.store.events.ofRun(this.id)) this.#told.add(markOf(event));
  }

  get id(): string {
    return this.record.run.runId;
  }

  get turnId(): string | null {
    return this.record.run.turnId;
  }

  get halting(): AbortSignal {
    return this.#halting.signal;
  }

  get hasApprovals(): boolean {
    return this.#worker.host.approvals.list().some(({ runId }) => runId === this.id);
  }

  update(changes: Partial<Run>): void {
    if (!hasEnded(this.record.run.status)) this.#worker.host.runs.update(this.record, changes);
  }

  warn(...warnings: string[]): void {
    if (warnings.length > 0) this.update({ warnings: [...this.record.run.warnings, ...warnings] });
  }

  requestHalt(halt: Halt): void {
    this.halt ??= halt;
    this.#halting.abort();
    this.changed.raise();
  }

  changesOf(itemId: string): v2.FileUpdateChange[] {
    return this.#patches.get(itemId) ?? [];
  }

  noteApprovals(): void {
    const status = this.hasApprovals ? "waiting" : "running";
    this.progressAt = Date.now();
    const before = this.record.run.status;
    if (before !== "queued" && before !== status) this.update({ status });
  }

  noteTurn(turnId: string): void {
    if (this.turnId) return;
    this.record.run.turnId = turnId;
    this.changed.raise();
    this.#worker.quietly(() => this.update({}));
  }

  hear(notification: Notification): void {
    const { method, params } = notification;
    if (PROGRESS.test(method)) this.progressAt = Date.now();
    // A sub-agent's work counts as progress, but its words are not this run's.
    if (!("threadId" in params) || params.threadId !== this.#worker.record.threadId) return;
    if (method === "turn/started") this.noteTurn(params.turn.id);
    else if (method === "turn/completed" && params.turn.id === this.turnId) this.replay(params.turn);
    else if (!("turnId" in params) || params.turnId !== this.turnId) return;
    else if (method === "item/started" || method === "item/completed")
      this.#noteItem(params.item, method === "item/started" ? "start" : "end");
    else if (method === "thread/tokenUsage/updated") this.#addUsage(params.tokenUsage.last);
    else if (method === "error") this.#noteTrouble(params);
    else this.#tell(eventOfNotification(notification));
  }

  /** Catches up with a turn as history has it. Nothing is told twice. */
  replay(turn: Turn): void {
    this.noteTurn(turn.id);
    for (const item of turn.items) {
      this.#noteItem(item, "start");
      if (!("status" in item && item.status === "inProgress")) this.#noteItem(item, "end");
    }
    if (turn.status === "inProgress") return;
    const error = turn.error && { code: "turn_failed", message: wordsOf(turn.error) };
    this.finish(turn.status === "interrupted" && this.halt ? this.halt : { status: turn.status, error });
  }

  finish({ status, error }: Pick<RunEnd, "status" | "error">): void {
    this.end = { status, error, reply: this.#reply?.text ?? null, usage: this.#usage };
    this.changed.raise();
  }

  #noteItem(item: v2.ThreadItem, phase: "start" | "end"): void {
    if (this.record.run.status === "queued") this.#startAsForeign(item);
    if (item.type === "fileChange") this.#patches.set(item.id, item.changes);
    if (item.type === "commandExecution") this.commands.add(item.id);
    if (item.type === "agentMessage" && phase === "end" && /\S/.test(item.text)) {
      const isFinal = item.phase !== "commentary";
      if (isFinal || !this.#reply?.isFinal) this.#reply = { text: item.text, isFinal };
    }
    const event = eventOfItem(item, phase);
    if (event?.stream === "item" && phase === "start" && !this.#told.has(`${item.id}:end`)) this.working.add(item.id);
    else this.working.delete(item.id);
    this.#tell(event);
  }

  /** The first item of a turn that another client started is its message, if it has one. */
  #startAsForeign(item: v2.ThreadItem): void {
    const parts = item.type === "userMessage" ? item.content : [];
    const text = parts.map((part) => (part.type === "text" ? part.text : `[${part.type}]`)).join("\n");
    this.#worker.quietly(() => {
      this.#worker.host.store.runs.setMessage(this.id, { text });
      this.update({ status: "running" });
    });
  }

  /** Codex retries a refused connection for ever, so its first notice is passed on. */
  #noteTrouble({ error, willRetry }: v2.ErrorNotification): void {
    const isFirst = this.lastRetry === undefined;
    this.lastRetry = wordsOf(error);
    if (isFirst && willRetry) this.warn(`A request to the model failed, and Codex is retrying. ${this.lastRetry}`);
  }

  #addUsage({ inputTokens, cachedInputTokens, outputTokens }: v2.TokenUsageBreakdown): void {
    this.#usage = {
      inputTokens: inputTokens + (this.#usage?.inputTokens ?? 0),
      cachedInputTokens: cachedInputTokens + (this.#usage?.cachedInputTokens ?? 0),
      outputTokens: outputTokens + (this.#usage?.outputTokens ?? 0),
    };
  }

  #tell(event: EventBody | undefined): void {
    const mark = event && markOf(event);
    if (!event || this.record.run.status === "queued" || (mark && this.#told.has(mark))) return;
    this.#told.add(mark);
    this.#worker.quietly(() => this.#worker.host.store.events.append(this.record.run, event));
  }
}
