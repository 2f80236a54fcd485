import { inputOf, type Dispatch } from "../gateway/dispatch.ts";
import { nodeNamedIn, parseAddress } from "../protocol/address.ts";
import { NodeName } from "../protocol/cluster.ts";
import { OWNER } from "../protocol/entities.ts";
import { codeOf, MusterError } from "../protocol/errors.ts";
import type { Actor, OperationName, Output, ParsedInput } from "../protocol/operations.ts";
import { parseInput } from "../protocol/parse.ts";
import { tableOf, textOf, type Table } from "../support/records.ts";
import { readdress } from "./addresses.ts";
import { followAllNodes } from "./all-events.ts";
import type { Directory } from "./directory.ts";
import type { Locator } from "./locator.ts";
import type { Overview } from "./overview.ts";
import type { PeerOutput } from "./peer-operations.ts";
import type { Context, Peers } from "./peers.ts";

export interface RouterParts {
  peers: Peers;
  directory: Directory;
  locator: Locator;
  overview: Overview;
}

/** A route that gives nothing leaves the operation to the rule for all. */
type Routes = { [N in OperationName]?: (input: ParsedInput<N>, context: Context) => Promise<unknown> | undefined };

/**
 * Sends each operation where it belongs. The rule for all: to the node that its `worker` or `node` names, else to
 * the one that holds its `runId`, else to this one.
 */
export function routeBy({ peers, directory, locator, overview }: RouterParts): Dispatch {
  const { self } = peers;
  const placeOf = (address: string): { name: string; node: string } => {
    const { name, node = self } = parseAddress(address);
    return { name, node: parseInput(NodeName, node) };
  };

  async function runOn(node: string, operation: string, input: Table, context: Context): Promise<unknown> {
    try {
      const reply = await peers.run(node, operation, input, context);
      const runId = textOf(tableOf(reply).runId);
      if (runId) locator.remember(runId, node);
      return reply;
    } catch (error) {
      // It may be a slip in the node's name.
      if (codeOf(error) === "node_unreachable") await directory.requireKnown(node);
      throw error;
    }
  }

  /** A worker of another node reports to the owner at the node where the owner hired it. */
  async function leadOf(address: string, workerNode: string, signal: AbortSignal): Promise<Actor | undefined> {
    const { name, node } = placeOf(address);
    if (name !== OWNER) {
      const { id, worker } = (await runOn(node, "worker.get", { name }, { signal })) as PeerOutput<"worker.get">;
      return { id, name: worker };
    }
    if (node === workerNode) return undefined;
    await directory.requireKnown(node);
    return { id: OWNER, name: readdress(OWNER, node, self) };
  }

  const byId = (operation: string) => async (input: { id: string }, context: Context) =>
    runOn(await locator.nodeOf(input.id), operation, input, context);

  const routes: Routes = {
    "nodes.list": () => overview.nodes(),
    "nodes.describe": async ({ node }) => directory.describe(await directory.find(node)),
    "nodes.invoke": (input, context) => runOn(input.node, "command.run", input, context),
    "nodes.forget": ({ node }) => directory.forget(node).then(() => ({ name: node })),

    "workers.list": () => overview.workers(),
    async "workers.hire"({ lead = OWNER, ...input }, { signal, actor }) {
      const { name, node } = placeOf(input.name);
      const context = { signal, actor: actor ?? (await leadOf(lead, node, signal)) };
      const hired = await runOn(node, "workers.hire", { ...input, name }, context);
      await directory.look(node);
      return { ...tableOf(hired), node };
    },
    async "workers.retire"({ worker }, context) {
      const { name, node } = placeOf(worker);
      const retired = (await runOn(node, "workers.retire", { worker: name }, context)) as Output<"workers.retire">;
      await directory.look(node);
      return { ...retired, name: readdress(retired.name, node, self) };
    },
    "workers.wake"({ worker }) {
      const { node } = placeOf(worker);
      if (node === self) return undefined;
      throw new MusterError("remote_worker", `${worker} has its process on node ${node}. Attach to it there.`);
    },
    "workers.refresh": (input, context) => (input.worker === undefined ? overview.refresh(input, context) : undefined),

    "approvals.list": (_input, context) => overview.approvals(context),
    "approvals.answer": byId("approvals.answer"),
    "receipts.get": byId("receipts.get"),
    "receipts.list": ({ worker, ...page }) => (worker === undefined ? overview.receipts(page) : undefined),

    "cron.list": ({ worker }, context) => (worker === undefined ? overview.jobs(context) : undefined),
    "cron.update": byId("cron.update"),
    "cron.remove": byId("cron.remove"),
    "cron.run": byId("cron.run"),

    "reports.inbox": (page) => overview.inbox(page),
    async "reports.acknowledge"({ ids }, context) {
      const homes = await locator.nodesOf(ids);
      const unknown = ids.find((id) => !homes.has(id));
      if (unknown) throw new MusterError("unknown_report", `There is no report "${unknown}".`);
      const parts = [...new Set(homes.values())].map((node) =>
        peers.call(node, "reports.acknowledge", { ids: ids.filter((id) => homes.get(id) === node) }, context),
      );
      const reports = new Map((await Promise.all(parts)).flatMap((part) => part.reports.map((one) => [one.id, one])));
      return { reports: ids.flatMap((id) => reports.get(id) ?? []) } satisfies Output<"reports.acknowledge">;
    },

    "events.follow"({ allNodes, ...input }, { signal }) {
      const isNarrowed = (input.runId ?? input.worker ?? input.node) !== undefined;
      return allNodes && !isNarrowed ? followAllNodes(peers, directory, input, signal) : undefined;
    },
  };

  return async (operation, given, signal, actor) => {
    const input = inputOf(operation, given);
    const route = routes[operation as OperationName] as ((input: Table, context: Context) => unknown) | undefined;
    const routed = route?.(input, { signal, actor });
    if (routed) return routed;
    const [worker, runId, named] = [textOf(input.worker), textOf(input.runId), nodeNamedIn(input)];
    const node = named === undefined ? (runId ? await locator.nodeOf(runId) : self) : parseInput(NodeName, named);
    if (worker !== undefined) input.worker = parseAddress(worker).name;
    // With a position, a stream that is cut off before its first event still misses none.
    if (operation === "events.follow" && node !== self && !runId)
      input.after ??= tableOf(await runOn(node, "gateway.status", {}, { signal })).seq;
    return runOn(node, operation, input, { signal, actor });
  };
}
