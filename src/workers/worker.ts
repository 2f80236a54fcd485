import { rmSync, statSync, truncateSync } from "node:fs";
import pLimit from "p-limit";
import type { Connection } from "../codex/connection.ts";
import { isOriginal, stopController } from "../codex/controller.ts";
import { Placeholders } from "../codex/placeholders.ts";
import type { Notification } from "../codex/protocol.ts";
import { siteIn, type Site } from "../codex/site.ts";
import type * as entities from "../protocol/entities.ts";
import { OWNER } from "../protocol/entities.ts";
import { codeOf, failureOf, MusterError } from "../protocol/errors.ts";
import type { EventBody } from "../protocol/events.ts";
import { limits } from "../protocol/limits.ts";
import type { WorkerRecord } from "../store/workers.ts";
import { within } from "../support/signal.ts";
import type { Caller } from "../toolkit/define.ts";
import { ExposureTracker } from "./exposure.ts";
import type { Host } from "./host.ts";
import { RequestHandler } from "./requests.ts";
import { RunQueue } from "./run-queue.ts";
import { adoptSession, isOutdated, launchSession, type Session } from "./session.ts";
import { hasStaleToolSetup } from "./setup.ts";

/** `detach` leaves the process and its turn to the next gateway. */
export type Closing = "detach" | "stop" | "retire";

const ADOPTION_CATALOG_MS = 1000;
const TRACE_HAS_GROWN = ["turn/started", "thread/tokenUsage/updated", "turn/completed"];

/** A name, a folder and one Codex thread, with a process while it is needed. */
export class Worker {
  readonly host: Host;
  readonly record: WorkerRecord;
  readonly site: Site;
  readonly exposure = new ExposureTracker(this);
  readonly placeholders = new Placeholders();
  readonly runs = new RunQueue(this);
  /** Starting, stopping and reloading the process take turns. */
  readonly exclusive = pLimit(1);
  readonly #requests = new RequestHandler(this);
  readonly #closing = new AbortController();
  #session: Session | undefined;
  #isOutdated = false;
  #restedAt = Date.now();
  #parkTimer: NodeJS.Timeout | undefined;

  constructor(host: Host, record: WorkerRecord) {
    this.host = host;
    this.record = record;
    this.site = siteIn(host.layout.workers, record.id);
  }

  get id(): string {
    return this.record.id;
  }

  get name(): string {
    return this.record.name;
  }

  get caller(): Caller {
    const { cwd, network } = this.record.options;
    return { id: this.id, name: this.name, cwd, isOffline: network === false };
  }

  get session(): Session | undefined {
    return this.#session;
  }

  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  get idleSince(): number | undefined {
    return this.#session && !this.runs.isBusy ? this.#restedAt : undefined;
  }

  describe(): entities.Worker {
    const { name, threadId, model, options, lead, verbose } = this.record;
    const controller = this.#session?.controller;
    const working = this.runs.isWaiting ? "waiting" : this.runs.isBusy ? "busy" : "idle";
    return {
      name,
      threadId,
      state: controller ? working : this.record.controller ? "starting" : "parked",
      pid: controller?.process.pid ?? null,
      endpoint: controller ? `unix://${controller.socket}` : null,
      cwd: options.cwd,
      model,
      lead: lead?.name ?? OWNER,
      verbose,
    };
  }

  save(changes: Partial<WorkerRecord>): void {
    // A worker is only stored once it has a thread. Until then, a crash leaves a folder for the next gateway to clear.
    const isRetired = codeOf(this.closing.reason) === "worker_retired";
    if (this.record.threadId && !isRetired) this.host.store.workers.save({ ...this.record, ...changes });
    Object.assign(this.record, changes);
  }

  /** Adds an event to the run in progress, if there is one. */
  emit(event: EventBody): void {
    this.host.store.events.append({ worker: this.name, runId: this.runs.current?.id ?? null }, event);
  }

  /** For work that nobody waits for: a failure is logged. */
  quietly(work: () => unknown): void {
    (async () => work())().catch((error: unknown) => {
      if (!this.closing.aborted)
        this.host.log.error({ worker: this.name, ...failureOf(error) }, "background work failed");
    });
  }

  /** The session, which is adopted or started if need be. */
  wake(abort: AbortSignal = this.closing): Promise<Session> {
    return this.exclusive(async () => {
      abort.throwIfAborted();
      return (await this.#adopt()) ?? this.#launch(abort);
    });
  }

  /** Takes over the recorded process if it still runs, and otherwise clears up after it. */
  async recover(): Promise<void> {
    await this.exclusive(() => this.#adopt());
    this.rest();
  }

  /** Called when the worker has nothing to do. */
  rest(): void {
    this.#restedAt = Date.now();
    this.host.capacity.changed.raise();
    this.#parkLater(this.#isOutdated ? 0 : undefined);
  }

  /** Stops the process, unless it has work of any kind. */
  async park(): Promise<void> {
    if (this.idleSince === undefined) return;
    await this.exclusive(async () => {
      if ((await this.#hasBackgroundWork()) || this.runs.isBusy) this.#parkLater();
      else await this.#stop();
    });
  }

  /** Before a run: stops a process that was set up for another gateway, sandbox or tools, so that the run gets a new one. */
  async renew(): Promise<void> {
    await this.exclusive(async () => {
      const session = await this.#adopt();
      if (!session || !(this.#isOutdated || session.thread.keepsOldDenial || hasStaleToolSetup(this, session))) return;
      if (!(await this.#hasBackgroundWork())) await this.#stop();
    });
  }

  /** Stops a process that no longer responds, unless it has been replaced already. */
  async abandon(session: Session): Promise<void> {
    session.thread.connection.close();
    await this.exclusive(() => (this.record.controller === session.controller ? this.#stop() : undefined));
  }

  async close(how: Closing): Promise<void> {
    clearTimeout(this.#parkTimer);
    const reason =
      how === "retire"
        ? new MusterError("worker_retired", `${this.name} was retired.`)
        : new MusterError("gateway_stopped", "The gateway was stopped.");
    this.#closing.abort(reason);
    if (how === "detach") this.#disconnect();
    this.#requests.cancelCalls(reason);
    await this.runs.close(how, reason);
    if (how !== "detach") this.#disconnect();
    await this.exclusive(() => (how === "detach" ? this.#disconnect() : this.#stop()));
    if (how === "retire") rmSync(this.site.folder, { recursive: true, force: true, maxRetries: 3 });
  }

  async #hasBackgroundWork(): Promise<boolean> {
    // One that does not answer has nothing left to protect.
    return (
      this.#session?.thread.hasBackgroundWork().catch((error: unknown) => codeOf(error) === "codex_refused") ?? true
    );
  }

  async #adopt(): Promise<Session | undefined> {
    if (this.#session?.thread.connection.isOpen) return this.#session;
    this.#disconnect();
    const { controller } = this.record;
    if (controller && controller !== "launching" && isOriginal(controller, this.site)) {
      try {
        const session = await adoptSession(this, controller, (connection) => this.#listenTo(connection));
        // The trace is read against the catalog's descriptions.
        await within(ADOPTION_CATALOG_MS, session.thread.catalog.settled());
        this.host.capacity.count(this);
        this.#isOutdated = isOutdated(this, session);
        this.#connect(session);
        this.quietly(() => this.runs.noticeTurnInFlight(session.thread));
        return session;
      } catch (error) {
        this.host.log.warn({ worker: this.name, ...failureOf(error) }, "controller could not be adopted");
      }
    }
    await this.#stop();
    return undefined;
  }

  async #launch(abort: AbortSignal): Promise<Session> {
    await this.host.capacity.admit(this, abort);
    const loadedAt = Date.now();
    try {
      this.save({ controller: "launching" });
      this.placeholders.expectIn([this.record.options.cwd]);
      const session = await launchSession(this, (connection) => {
        this.#listenTo(connection);
        // Opening a thread can take as long as its slowest required server.
        const cancel = (): void => {
          if (this.record.controller === "launching") connection.close();
        };
        if (this.closing.aborted) cancel();
        this.closing.addEventListener("abort", cancel);
        connection.once("close", () => this.closing.removeEventListener("abort", cancel));
      });
      this.save({ controller: session.controller });
      this.#isOutdated = false;
      this.#connect(session, loadedAt);
      this.placeholders.afterTurn(session.thread.connection);
      return session;
    } catch (error) {
      await this.#stop();
      throw error;
    }
  }

  #listenTo(connection: Connection): void {
    connection.onRequest = (request) => this.#requests.answer(request, connection);
    connection.on("notification", (notification) => this.quietly(() => this.#hear(notification)));
    connection.on("fault", (error) => this.quietly(() => Promise.reject(error)));
    connection.on("close", () => {
      if (this.#session?.thread.connection !== connection || this.closing.aborted) return;
      this.host.log.warn({ worker: this.name }, "connection to controller lost");
      this.#disconnect();
      this.quietly(() => this.recover());
    });
  }

  #hear(notification: Notification): void {
    this.runs.hear(notification);
    this.#requests.hear(notification);
    // An attached Codex TUI can change the thread's model.
    if (notification.method === "thread/settings/updated" && notification.params.threadId === this.record.threadId) {
      const { model } = notification.params.threadSettings;
      if (model !== this.record.model) this.save({ model });
    }
    if (TRACE_HAS_GROWN.includes(notification.method)) this.exposure.readSoon();
    if (
      notification.method === "turn/completed" &&
      (statSync(this.site.log, { throwIfNoEntry: false })?.size ?? 0) > limits.logBytes
    ) {
      truncateSync(this.site.log);
    }
  }

  #connect(session: Session, loadedAt?: number): void {
    this.#session = session;
    this.exposure.attach(session.thread, loadedAt);
    this.host.log.info(
      { worker: this.name, pid: session.controller.process.pid },
      loadedAt ? "controller started" : "controller adopted",
    );
  }

  #disconnect(): void {
    const session = this.#session;
    if (!session) return;
    this.exposure.detach();
    this.#session = undefined;
    this.host.approvals.forget(this.name);
    session.thread.connection.close();
  }

  async #stop(): Promise<void> {
    this.#disconnect();
    const { controller } = this.record;
    try {
      if (!controller) return;
      this.#requests.processEnded();
      await stopController(this.site, controller === "launching" ? undefined : controller);
      this.exposure.deleteTrace();
      this.placeholders.remove();
      this.record.controller = null;
      // The next gateway finds the process gone in any case.
      this.quietly(() => this.save({}));
      this.host.log.info({ worker: this.name }, "controller stopped");
    } finally {
      this.host.capacity.release(this);
    }
  }

  #parkLater(ms?: number): void {
    clearTimeout(this.#parkTimer);
    if (!this.#session || this.closing.aborted) return;
    this.quietly(() => {
      this.#parkTimer = setTimeout(
        () => this.quietly(() => this.park()),
        ms ?? this.host.config().workers.parkSeconds * 1000,
      ).unref();
    });
  }
}
