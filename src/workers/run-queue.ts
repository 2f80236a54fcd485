import { setImmediate as nextTick, setTimeout as sleep } from "node:timers/promises";
import type { Notification } from "../codex/protocol.ts";
import type { Thread } from "../codex/thread.ts";
import type { Run } from "../protocol/entities.ts";
import type { Failure } from "../protocol/errors.ts";
import type { RunRecord } from "../store/runs.ts";
import { Signal } from "../support/signal.ts";
import { ActiveRun } from "./active-run.ts";
import { drive } from "./drive.ts";
import type { NewRun } from "./ledger.ts";
import { settleSteer } from "./steer.ts";
import type { Closing, Worker } from "./worker.ts";

const RETRY_MS = 1000;
const NO_ANSWER = "The turn ended without an answer.";

/** One worker's runs, one at a time and in order. A turn that someone else starts on the thread is a run too. */
export class RunQueue {
  /** Raised when a run has ended. */
  readonly changed = new Signal();
  readonly #worker: Worker;
  readonly #active = new Map<ActiveRun, Promise<void>>();
  #isDraining = false;

  constructor(worker: Worker) {
    this.#worker = worker;
  }

  get isBusy(): boolean {
    return this.#active.size > 0;
  }

  get isWaiting(): boolean {
    return this.current?.record.run.status === "waiting";
  }

  get hasSentRun(): boolean {
    return this.#sent.length > 0;
  }

  /** The run that has the thread, or else the one that is about to. */
  get current(): ActiveRun | undefined {
    return this.#sent.at(-1) ?? this.#active.keys().next().value;
  }

  get #sent(): ActiveRun[] {
    return [...this.#active.keys()].filter(({ record, end }) => record.sentTo && !end);
  }

  add(run: Omit<NewRun, "worker">): Run {
    this.#worker.closing.throwIfAborted();
    const { run: added } = this.#worker.host.runs.enqueue({ ...run, worker: this.#worker });
    this.drain();
    return added;
  }

  /** Works through the stored runs, unless that is under way. */
  drain(): void {
    if (this.#isDraining) return;
    this.#isDraining = true;
    this.#worker.quietly(async () => {
      try {
        for (let record = this.#next(); record; record = this.#next()) {
          await this.#execute(record);
          // A refresh that waits for an idle moment gets it here.
          await nextTick();
        }
      } finally {
        this.#isDraining = false;
      }
    });
  }

  /** Follows the runs that an earlier gateway had sent, before Codex starts to tell of them. */
  resume(): void {
    const { host, id } = this.#worker;
    const open = host.store.runs.open(id);
    for (const record of open.filter(({ steers }) => steers))
      this.#worker.quietly(() => settleSteer(this.#worker, record));
    const [, ...later] = open.filter(({ steers }) => !steers);
    for (const record of later.filter(({ sentTo }) => sentTo)) void this.#execute(record);
    this.drain();
  }

  hear(notification: Notification): void {
    const { method, params } = notification;
    if (method === "turn/started" && params.threadId === this.#worker.record.threadId) this.#noticeTurn(params.turn.id);
    for (const run of this.#sent) run.hear(notification);
  }

  async noticeTurnInFlight(thread: Thread): Promise<void> {
    if (!thread.isActive || this.hasSentRun) return;
    const [turn] = await thread.recentTurns();
    if (turn?.status === "inProgress") this.#noticeTurn(turn.id);
  }

  /** Halts the current run, and returns it once it has ended. */
  async interrupt(error: Failure = { code: "interrupted", message: "The owner interrupted it." }): Promise<Run | null> {
    const run = this.current;
    run?.requestHalt({ status: "interrupted", error });
    await (run && this.#active.get(run));
    return run?.record.run ?? null;
  }

  async close(how: Closing, { code, message }: Failure): Promise<void> {
    const { host, id } = this.#worker;
    const halt = { status: "interrupted", error: { code, message } } as const;
    const running = [...this.#active];
    for (const [run] of running) run.requestHalt(halt);
    await Promise.all(running.map(([, done]) => done));
    if (how === "detach") return;
    // A stop keeps what was not sent yet for the next gateway.
    const unfinished = host.store.runs.open(id).filter(({ sentTo }) => sentTo || how === "retire");
    this.#worker.quietly(() => {
      for (const record of unfinished) host.runs.update(record, halt);
    });
  }

  #next(): RunRecord | undefined {
    if (this.#worker.closing.aborted) return undefined;
    const taken = [...this.#active.keys()].map(({ id }) => id);
    return this.#worker.host.store.runs.nextInLine(this.#worker.id, taken);
  }

  #noticeTurn(turnId: string): void {
    const { host, session, closing } = this.#worker;
    if (!session || closing.aborted || this.#sent.some((run) => (run.turnId ?? turnId) === turnId)) return;
    const record = host.store.db.transaction(() => {
      const added = host.runs.enqueue({ worker: this.#worker, message: { text: "" } });
      added.sentTo = session.controller.process.started;
      // It starts once Codex has said what the message was.
      host.runs.update(added, { turnId });
      return added;
    });
    void this.#execute(record);
  }

  #execute(record: RunRecord): Promise<void> {
    const run = new ActiveRun(this.#worker, record);
    const done = Promise.resolve().then(() => this.#complete(run));
    this.#active.set(run, done);
    return done;
  }

  async #complete(run: ActiveRun): Promise<void> {
    const { host, closing } = this.#worker;
    // While the disk is full, the run stays open and its waiters hear why.
    for (let isStored = false; !isStored;) {
      try {
        await drive(this.#worker, run);
        this.#store(run);
        isStored = true;
      } catch (error) {
        host.runs.failWaiters(run.id, error);
        if (closing.aborted) break;
        await sleep(RETRY_MS);
      }
    }
    this.#active.delete(run);
    this.changed.raise();
    if (!this.isBusy) this.#worker.rest();
  }

  #store(run: ActiveRun): void {
    const { exposure, host, name } = this.#worker;
    if (!run.end) return;
    this.#worker.placeholders.afterTurn(this.#worker.session?.thread.connection);
    this.#worker.quietly(() => exposure.readAtEndOfRun());
    if (run.end.status === "completed" && run.end.reply === null && !run.record.run.warnings.includes(NO_ANSWER))
      run.warn(NO_ANSWER);
    run.update(run.end);
    if (run.end.status !== "completed")
      host.log.warn(
        { worker: name, runId: run.id, status: run.end.status, code: run.end.error?.code },
        "run did not complete",
      );
  }
}
