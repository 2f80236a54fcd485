import type { Receipt, Report, Worker } from "../protocol/entities.ts";
import { failureOf, type Failure } from "../protocol/errors.ts";
import type { OperationName, Output, ParsedInput } from "../protocol/operations.ts";
import type { Page } from "../store/page.ts";
import type { Store } from "../store/store.ts";
import { newId } from "../support/ids.ts";
import type { Directory, Sighting } from "./directory.ts";
import { mergePage, positionsIn, type Positions, type Shelf } from "./pages.ts";
import type { Context, Peers } from "./peers.ts";

const workersOf = ({ node, snapshot, failure }: Sighting): Worker[] =>
  (snapshot?.workers ?? []).map((worker) => ({ ...worker, node, ...(failure && { stale: true }) }));

/** The operations that cover every node. A node that does not answer is named in `warnings`. */
export class Overview {
  readonly #peers: Peers;
  readonly #directory: Directory;
  readonly #store: Store;

  constructor(peers: Peers, directory: Directory, store: Store) {
    this.#peers = peers;
    this.#directory = directory;
    this.#store = store;
  }

  async nodes(): Promise<Output<"nodes.list">> {
    const { sightings, warnings } = await this.#survey();
    return { nodes: sightings.map((sighting) => this.#directory.describe(sighting)), warnings };
  }

  async workers(): Promise<Output<"workers.list">> {
    const { sightings, warnings } = await this.#survey();
    for (const { failure, snapshot } of sightings)
      if (failure)
        warnings.push(failure.message + (snapshot ? ` Its workers are as of ${snapshot.facts.lastSeen}.` : ""));
    return { workers: sightings.flatMap(workersOf), warnings };
  }

  async approvals(context: Context): Promise<Output<"approvals.list">> {
    const { lists, warnings } = await this.#gather("approvals.list", context);
    return { approvals: lists.flatMap(({ approvals }) => approvals), warnings };
  }

  async jobs(context: Context): Promise<Output<"cron.list"> & { warnings: string[] }> {
    const { lists, warnings } = await this.#gather("cron.list", context);
    return { jobs: lists.flatMap(({ jobs }) => jobs), warnings };
  }

  async receipts(page: Page): Promise<Output<"receipts.list">> {
    const { items, next, warnings } = await this.#page<Receipt>(page, (node, own) =>
      this.#peers.poll(node, "receipt-rows.list", own),
    );
    return { receipts: items, next, warnings };
  }

  /** Only the reports that made it onto the page are marked as delivered. */
  async inbox({ peek, ...page }: ParsedInput<"reports.inbox">): Promise<Output<"reports.inbox">> {
    const { items, taken, next, warnings } = await this.#page<Report>(page, (node, own) =>
      this.#peers.poll(node, "inbox-rows.list", own),
    );
    await this.#askEach(peek ? [] : [...taken.keys()], warnings, async (node) => {
      const ids = (taken.get(node) ?? []).filter(({ state }) => state === "stored").map(({ id }) => id);
      if (ids.length > 0) await this.#peers.poll(node, "inbox-rows.mark", { ids: ids.toReversed() });
    });
    return { reports: items.toReversed(), next, warnings };
  }

  /** Each node refreshes its own workers, and keeps their receipts. */
  async refresh(input: ParsedInput<"workers.refresh">, context: Context): Promise<Output<"workers.refresh">> {
    const { nodes, warnings } = await this.#directory.nodes();
    const results = await Promise.all(
      nodes.map((node) =>
        this.#peers.call(node, "workers.refresh", input, context).catch(async (error: unknown) => {
          if (node === this.#peers.self || context.signal.aborted) throw error;
          const workers = workersOf(await this.#directory.recall(node, error));
          const led = workers.filter(({ lead }) => !context.actor || lead === context.actor.name);
          const failure = failureOf(error);
          return { receipts: this.#failedReceipts(led, failure, input.revision), warnings: [failure.message] };
        }),
      ),
    );
    return {
      receipts: results.flatMap(({ receipts }) => receipts),
      warnings: [...warnings, ...results.flatMap((result) => result.warnings)],
    };
  }

  /** Kept on this node, so that a refresh which missed a node does not pass for a success. */
  #failedReceipts(workers: Worker[], { code, message }: Failure, revision: string | undefined): Receipt[] {
    const { db, receipts } = this.#store;
    return db.transaction(() =>
      workers.map(({ name, threadId }) => {
        const receipt: Receipt = {
          id: newId("rcpt"),
          worker: name,
          threadId,
          outcome: "failed",
          reason: code,
          summary: message,
          next: "Refresh again once `muster nodes` shows its node online.",
          tools: [],
          servers: [],
          turnId: null,
          revision: revision ?? null,
          trigger: "request",
          uncertain: code === "uncertain",
          createdAt: new Date().toISOString(),
        };
        const untouched = { chosen: [], controller: null, reloadedAt: null, expected: [] };
        receipts.save({ receipt, workerId: name, step: "closed", ...untouched });
        return receipt;
      }),
    );
  }

  async #survey(): Promise<{ sightings: Sighting[]; warnings: string[] }> {
    const { nodes, warnings } = await this.#directory.nodes();
    return { sightings: await Promise.all(nodes.map((node) => this.#directory.look(node))), warnings };
  }

  async #gather<N extends OperationName>(
    operation: N,
    context: Context,
  ): Promise<{ lists: Output<N>[]; warnings: string[] }> {
    const { nodes, warnings } = await this.#directory.nodes();
    const lists = await this.#askEach(nodes, warnings, (node) =>
      this.#peers.briefly(node, this.#peers.call(node, operation, {}, context)),
    );
    return { lists: [...lists.values()], warnings };
  }

  async #page<T extends Receipt | Report>(
    { limit, before }: Page,
    read: (node: string, page: Page) => Promise<Shelf<T>>,
  ): Promise<ReturnType<typeof mergePage<T>> & { warnings: string[] }> {
    const { nodes, warnings } = await this.#directory.nodes();
    const positions: Positions =
      before === undefined ? new Map(nodes.map((node) => [node, undefined])) : positionsIn(before);
    const shelves = await this.#askEach([...positions.keys()], warnings, (node) =>
      read(node, { limit, before: positions.get(node) }),
    );
    return { ...mergePage(positions, shelves, limit), warnings };
  }

  /** Adds a warning for each other node that fails. */
  async #askEach<T>(nodes: string[], warnings: string[], ask: (node: string) => Promise<T>): Promise<Map<string, T>> {
    const results = await Promise.allSettled(nodes.map(ask));
    const answers = new Map<string, T>();
    for (const [index, result] of results.entries()) {
      const node = nodes[index] as string;
      if (result.status === "fulfilled") answers.set(node, result.value);
      else if (node === this.#peers.self) throw result.reason;
      else warnings.push(failureOf(result.reason).message);
    }
    return answers;
  }
}
