import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Muster } from "../client/connect.ts";
import type { Exchange, Tool } from "../protocol/entities.ts";
import { codeOf, messageOf } from "../protocol/errors.ts";
import type { MusterEvent } from "../protocol/events.ts";
import { hasEnded } from "../protocol/outcomes.ts";
import { matrixWorkers } from "./panes/tools.ts";
import { chosenWorker, KEPT_ROWS, type News, type State } from "./state.ts";
import { span } from "./text.ts";

export interface Store {
  readonly state: State;
  tell(news: News): void;
}

/** Hiring, parking and retiring have no events, so the fleet is also read this often. */
const POLL_MS = 1000;
/** Lets a burst of events, or a key that is held down, cause one read. */
const SETTLE_MS = 40;
const HISTORY = 50;
/** The latest turns are shown with their tool calls, and older ones as message and answer. */
const REPLAYED = 10;

/** The conversation that is being followed. A later worker of the same name has another thread. */
interface Watch {
  worker: string;
  threadId: string;
  runs: Set<string>;
  ending: AbortController;
  /** Settles once its history has been read. */
  loaded?: Promise<void>;
}

/** Keeps the state in step with the gateway, until `signal` or the first failure to reach it. */
export class Feed {
  readonly #muster: Muster;
  readonly #store: Store;
  readonly #options: { signal: AbortSignal };
  #watched: Watch | undefined;
  #isDue = true;

  constructor(muster: Muster, store: Store, signal: AbortSignal) {
    this.#muster = muster;
    this.#store = store;
    this.#options = { signal };
    setMaxListeners(0, signal);
    signal.addEventListener("abort", () => this.#unwatch());
  }

  async run(): Promise<void> {
    const { seq } = await this.#muster.gateway.status({}, this.#options);
    await Promise.all([this.#follow(seq), this.#poll(), this.#loadReceipts()]);
  }

  readSoon(): void {
    this.#isDue = true;
  }

  /** Choosing another worker empties the conversation, even if the choice comes back before the next read. */
  dropTurns(): void {
    this.#unwatch();
    this.readSoon();
  }

  /** It waits for the history, which it comes after. */
  showTurn(worker: string, exchange: Exchange): void {
    const watched = this.#watched;
    if (watched?.worker !== worker) return;
    void watched.loaded?.then(() => this.#show(watched, { type: "turn", exchange }, [exchange]));
  }

  async #follow(after: number): Promise<void> {
    const { reports } = await this.#muster.reports.inbox({ limit: KEPT_ROWS, peek: true }, this.#options);
    const unseen = reports.filter(({ state }) => state === "stored").map(({ id }) => id);
    this.#store.tell({ type: "loaded", data: { unseen } });
    for await (const event of this.#muster.events.follow({ after, allNodes: true }, this.#options)) this.#hear(event);
  }

  #hear(event: MusterEvent): void {
    const { stream, data, worker, runId } = event;
    if (stream === "assistant" || stream === "item" || stream === "hook") return;
    this.#store.tell({ type: "event", event });
    this.readSoon();
    if (stream === "lifecycle" && data.phase === "start" && worker && runId)
      this.showTurn(worker, { runId, text: data.text, status: "running", reply: null, error: null });
  }

  async #loadReceipts(): Promise<void> {
    const { receipts } = await this.#muster.receipts.list({ limit: HISTORY }, this.#options);
    this.#store.tell({ type: "receipts", receipts });
  }

  async #poll(): Promise<void> {
    for (let due = 0; ; await sleep(SETTLE_MS, undefined, this.#options)) {
      if (!this.#isDue && Date.now() < due) continue;
      const hasNews = this.#isDue;
      this.#isDue = false;
      // Before the read too, which a node that is slow to answer can hold up.
      this.#watch();
      const [{ workers }, { approvals }] = await Promise.all([
        this.#muster.workers.list({}, this.#options),
        this.#muster.approvals.list({}, this.#options),
      ]);
      this.#store.tell({ type: "loaded", data: { workers, approvals, outage: null } });
      this.#watch();
      if (this.#store.state.pane === "tools") await this.#loadTools();
      // Reading the inbox marks its reports as delivered, so it is only read while the owner looks at it.
      if (this.#store.state.pane === "inbox" && hasNews) await this.#loadInbox();
      due = Date.now() + POLL_MS;
    }
  }

  async #loadTools(): Promise<void> {
    const reads = matrixWorkers(this.#store.state).map(async ({ name, stale }): Promise<[string, Tool[]][]> => {
      // A worker that was just retired, or whose node has gone, keeps an empty column.
      const view = stale
        ? undefined
        : await this.#muster.workers.tools({ worker: name }, this.#options).catch(() => {});
      return view ? [[name, view.tools]] : [];
    });
    this.#store.tell({ type: "loaded", data: { tools: new Map((await Promise.all(reads)).flat()) } });
  }

  async #loadInbox(): Promise<void> {
    const { reports } = await this.#muster.reports.inbox({ limit: KEPT_ROWS }, this.#options);
    this.#store.tell({ type: "loaded", data: { reports: reports.toReversed() } });
  }

  #watch(): void {
    const chosen = chosenWorker(this.#store.state);
    // Its conversation is read anew when its node is back.
    if (chosen?.stale || chosen?.threadId !== this.#watched?.threadId) this.#unwatch();
    if (!chosen || chosen.stale || this.#watched) return;
    const { name: worker, threadId } = chosen;
    const watched: Watch = (this.#watched = { worker, threadId, runs: new Set(), ending: new AbortController() });
    setMaxListeners(0, watched.ending.signal);
    watched.loaded = this.#whileWatched(watched, async (signal) => {
      const { history } = await this.#muster.agent.history({ worker, limit: HISTORY }, { signal });
      this.#show(watched, { type: "history", history }, history);
    });
  }

  /** Each turn on the screen is filled from its own run's events, so that none is missed or out of order. */
  #show(watched: Watch, news: News, exchanges: Exchange[]): void {
    if (watched !== this.#watched) return;
    this.#store.tell(news);
    const started = exchanges.filter(({ status }) => status !== "queued");
    for (const [index, { runId, status }] of started.entries()) {
      if (watched.runs.has(runId) || (hasEnded(status) && index < started.length - REPLAYED)) continue;
      watched.runs.add(runId);
      void this.#whileWatched(watched, async (signal) => {
        for await (const event of this.#muster.events.follow({ runId }, { signal }))
          this.#store.tell({ type: "turn-event", event });
      });
    }
  }

  #unwatch(): void {
    this.#watched?.ending.abort();
    this.#watched = undefined;
  }

  #whileWatched({ ending: { signal } }: Watch, work: (signal: AbortSignal) => Promise<void>): Promise<void> {
    return work(signal).catch((error: unknown) => {
      if (signal.aborted) return;
      // The screen tells of an outage, of this gateway or of a node, by itself. The next read starts over.
      if (/^(gateway_|node_unreachable)/.test(String(codeOf(error)))) this.#unwatch();
      else this.#store.tell({ type: "notice", notice: span(messageOf(error), "red") });
    });
  }
}
