import { rmSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import type { Thread } from "../codex/thread.ts";
import { summaryOf } from "../exposure/catalog.ts";
import type { Observation } from "../exposure/declarations.ts";
import { TraceReader } from "../exposure/trace/reader.ts";
import type { Tool, ToolView } from "../protocol/entities.ts";
import type { ExposureRecord } from "../store/workers.ts";
import { within } from "../support/signal.ts";
import { toolsOf, viewOf } from "./tool-view.ts";
import type { Worker } from "./worker.ts";

/** Reading the trace can wait for a moment, so that it is off the path of a turn. */
const READ_DELAY_MS = 250;
const CATALOG_MS = 2000;
const NOTHING_KNOWN: ExposureRecord = { servers: [], expected: [], loadedAt: 0, late: [], observation: null };

const keyOf = ({ server, name }: Tool): string => `${server}/${name}`;

/** Keeps one worker's catalog and latest model request side by side. */
export class ExposureTracker {
  readonly #worker: Worker;
  /** Only a live worker's record is held in memory. */
  #live: { thread: Thread; reader: TraceReader; record: ExposureRecord; told: Tool[] } | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(worker: Worker) {
    this.#worker = worker;
  }

  get record(): ExposureRecord {
    return this.#live?.record ?? this.#worker.host.store.workers.exposure(this.#worker.id) ?? NOTHING_KNOWN;
  }

  /** No request has been seen since the servers were loaded, so the next one is news. */
  get awaitsEvidence(): boolean {
    const { observation, loadedAt } = this.record;
    return !observation || observation.sentAt < loadedAt;
  }

  get awaitingModelSince(): number | undefined {
    this.read();
    return this.#live?.reader.awaitingModelSince;
  }

  /** `loadedAt` is left out for a thread that was loaded before. */
  attach(thread: Thread, loadedAt?: number): void {
    const record = { ...this.record, ...(loadedAt && { loadedAt }) };
    const reader = new TraceReader(this.#worker.site.trace, thread.id, () => thread.catalog.expectation.descriptions);
    this.#live = { thread, reader, record, told: record.observation ? toolsOf(this.#worker, record) : [] };
    thread.catalog.onChange = () => this.readSoon();
  }

  detach(): void {
    this.#worker.quietly(() => {
      this.read();
      this.#save();
    });
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#live = undefined;
  }

  /** The trace holds prompts, and is of no use once its controller has gone. */
  deleteTrace(): void {
    rmSync(this.#worker.site.trace, { recursive: true, force: true });
  }

  note(changes: Partial<Pick<ExposureRecord, "loadedAt" | "late">>): void {
    if (!this.#live) return;
    Object.assign(this.#live.record, changes);
    if (changes.loadedAt) this.#save();
  }

  readSoon(): void {
    if (!this.#live) return;
    // News has to be read before its run ends, and that is best done while Codex is still at work.
    const delay = this.awaitsEvidence ? 0 : READ_DELAY_MS;
    this.#timer ??= setTimeout(() => this.#worker.quietly(() => this.read()), delay).unref();
  }

  /** News of the tools belongs to the run that brought it, and a worker with a queue is idle at no other time. */
  readAtEndOfRun(): void {
    if (this.awaitsEvidence || this.#live?.reader.isDueForTruncation) this.read();
  }

  /** Brings the record up to date with the catalog and the trace. */
  read(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (!this.#live) return;
    const { thread, reader, record } = this.#live;
    const { tools: expected } = thread.catalog.expectation;
    const isNewCatalog = record.expected !== expected;
    if (isNewCatalog) Object.assign(record, { expected, servers: thread.catalog.servers.map(summaryOf) });
    const observations = reader.read();
    const isNews = observations.map((observation) => this.#observe(record, observation)).includes(true);
    if (isNewCatalog || isNews) this.#save();
    if (isNews) this.#tellChanges();
    // It does no harm if the next gateway reads requests again that told nothing new.
    reader.release(thread.isQuiet && !this.#worker.runs.hasSentRun, isNews);
  }

  view(): ToolView {
    this.read();
    return viewOf(this.#worker, this.record);
  }

  /** Like `view`, after asking Codex whether the servers are still alive and giving those that start a moment. */
  async freshView(): Promise<ToolView> {
    const catalog = this.#live?.thread.catalog;
    if (catalog) await within(CATALOG_MS, Promise.all([catalog.recheck(), catalog.settled()]));
    return this.view();
  }

  #observe(record: ExposureRecord, observation: Observation): boolean {
    const isNews =
      this.awaitsEvidence || !isDeepStrictEqual(record.observation?.declarations, observation.declarations);
    record.observation = observation;
    this.#worker.host.onObservation(this.#worker, observation);
    return isNews;
  }

  #tellChanges(): void {
    if (!this.#live) return;
    const { record, told } = this.#live;
    const tools = toolsOf(this.#worker, record);
    const before = new Map(told.map((tool) => [keyOf(tool), tool]));
    const changed = tools.filter((tool) => before.get(keyOf(tool))?.exposure !== tool.exposure);
    for (const tool of tools) before.delete(keyOf(tool));
    this.#live.told = tools;
    if (changed.length + before.size === 0) return;
    this.#worker.emit({
      stream: "exposure",
      data: { turnId: record.observation?.turnId ?? null, changed, removed: [...before.values()] },
    });
  }

  #save(): void {
    if (this.#live) this.#worker.host.store.workers.saveExposure(this.#worker.id, this.#live.record);
  }
}
