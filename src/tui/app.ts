import { setTimeout as sleep } from "node:timers/promises";
import { connect, type Muster } from "../client/connect.ts";
import { codeOf, messageOf } from "../protocol/errors.ts";
import type { Key } from "./editor.ts";
import { Feed, type Store } from "./feed.ts";
import { press } from "./keys.ts";
import type { Request } from "./panes/pane.ts";
import { Screen } from "./screen.ts";
import { fold, initialState, type News, type State } from "./state.ts";
import { span, type Span } from "./text.ts";
import { view } from "./view.ts";

const FRAME_MS = 16;
const RETRY_MS = 500;
const STOPPED = "The gateway is not running. Any command that needs it starts it.";

/** Joins the state to the terminal on one side and the gateway on the other. */
class App implements Store {
  state: State = initialState(process.stdout.columns, process.stdout.rows);
  readonly #muster: Muster;
  readonly #quitting = new AbortController();
  readonly #screen = new Screen(
    (key) => this.#press(key),
    () => this.tell({ type: "resized", columns: process.stdout.columns, rows: process.stdout.rows }),
  );
  #feed: Feed | undefined;
  #isDrawDue = false;
  /** Messages go out one after another, so that they arrive in the order in which they were typed. */
  #sending: Promise<unknown> = Promise.resolve();
  /** Each worker's last message, if sending it failed. It may have arrived all the same, and must not run twice. */
  readonly #unconfirmed = new Map<string, { text: string; key: string }>();
  /** Failed messages, latest first, until none is being sent. Each then goes in front, which restores their order. */
  readonly #unsent: News[] = [];

  constructor(muster: Muster) {
    this.#muster = muster;
  }

  tell(news: News): void {
    this.#become(fold(this.state, news));
  }

  async run(): Promise<void> {
    const { signal } = this.#quitting;
    for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(name, () => this.#quitting.abort());
    while (!signal.aborted) {
      const attempt = new AbortController();
      this.#feed = new Feed(this.#muster, this, AbortSignal.any([signal, attempt.signal]));
      const error: unknown = await this.#feed.run().catch((cause: unknown) => cause);
      attempt.abort();
      const isStopped = ["gateway_not_running", "gateway_stopped"].includes(String(codeOf(error)));
      // Receipts may have settled meanwhile, so they are read anew.
      this.tell({ type: "loaded", data: { outage: isStopped ? STOPPED : messageOf(error), receipts: [] } });
      await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
    }
    this.#screen.close();
    await this.#sending;
  }

  #become(state: State): void {
    if (state.worker !== this.state.worker) this.#feed?.dropTurns();
    if (state.pane !== this.state.pane) this.#feed?.readSoon();
    this.state = state;
    if (this.#isDrawDue) return;
    this.#isDrawDue = true;
    setTimeout(() => {
      this.#isDrawDue = false;
      if (!this.#quitting.signal.aborted) this.#screen.draw(view(this.state));
    }, FRAME_MS);
  }

  #press(key: Key): void {
    const [state, request] = press(this.state, key);
    this.#become(state);
    if (!request) return;
    const done: Promise<void> = (request.type === "send" ? this.#sending : Promise.resolve())
      .then(() => this.#perform(request))
      .catch((error: unknown) => {
        if (request.type === "send")
          this.#unsent.unshift({ type: "unsent", worker: request.worker, text: request.text });
        return span(messageOf(error), "red");
      })
      .then((notice) => {
        if (done === this.#sending) for (const news of this.#unsent.splice(0)) this.tell(news);
        this.tell({ type: "notice", notice });
        this.#feed?.readSoon();
      });
    if (request.type === "send") this.#sending = done;
  }

  /** Returns what to tell the owner, where the screen does not show the result by itself. */
  async #perform(request: Request): Promise<Span | null> {
    const { agent, workers, approvals, reports } = this.#muster;
    switch (request.type) {
      case "send": {
        const { worker, text, steer } = request;
        const earlier = this.#unconfirmed.get(worker);
        const key = earlier?.text === text ? earlier.key : crypto.randomUUID();
        this.#unconfirmed.set(worker, { text, key });
        const { runId, status, reply, error, warnings } = await agent.send({ worker, text, steer, key });
        this.#unconfirmed.delete(worker);
        this.#feed?.showTurn(worker, { runId, text, status, reply, error });
        return warnings.length > 0 ? span(warnings.join(" "), "yellow") : null;
      }
      case "refresh": {
        const { worker } = request;
        this.tell({ type: "notice", notice: span(`Refreshing ${worker}, once it is idle…`, "cyan") });
        const { receipts, warnings } = await workers.refresh({ worker, whenIdle: true });
        this.tell({ type: "receipts", receipts });
        return warnings.length > 0 ? span(warnings.join(" "), "yellow") : null;
      }
      case "interrupt": {
        const { run } = await agent.interrupt({ worker: request.worker });
        return run ? null : span(`${request.worker} has no run in progress.`);
      }
      case "answer": {
        const { summary } = await approvals.answer({ id: request.id, ...request.answer });
        return span(`${request.answer.decision === "accept" ? "Accepted" : "Declined"}: ${summary}`);
      }
      case "acknowledge":
        await reports.acknowledge({ ids: [request.id] });
        return null;
      case "quit":
        this.#quitting.abort();
        return null;
    }
  }
}

export async function runTui(): Promise<void> {
  await (await connect()).close();
  // From here on, a gateway that the owner stops stays stopped.
  const muster = await connect({ start: false });
  await new App(muster).run().finally(() => muster.close());
}
