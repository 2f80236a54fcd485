import type { OperationName, Output } from "../protocol/operations.ts";
import { settle } from "../refresh/journal.ts";
import { Refresher } from "../refresh/refresher.ts";
import { Repairer } from "../refresh/repair.ts";
import { Post } from "../reports/post.ts";
import type { ToolContext } from "../toolkit/define.ts";
import { Registry } from "../toolkit/registry.ts";
import type { Services } from "../tools/services.ts";
import { ApprovalDesk } from "../workers/approvals.ts";
import { Capacity } from "../workers/capacity.ts";
import type { Host } from "../workers/host.ts";
import { RunLedger } from "../workers/ledger.ts";
import { Roster } from "../workers/roster.ts";
import type { Dispatch } from "./dispatch.ts";

export type Foundation = Pick<Host, "layout" | "env" | "config" | "log" | "store" | "fleet">;

/** Wires the gateway's parts together. Nothing is started. */
export function assemble(foundation: Foundation, dispatch: Dispatch): Services {
  const { store, config } = foundation;
  const refresher = new Refresher();
  const repairer = new Repairer(refresher);
  const host: Host = {
    ...foundation,
    runs: new RunLedger(store),
    approvals: new ApprovalDesk(store.events),
    capacity: new Capacity(() => config().workers.maxLive),
    tools: new Registry(config),
    beforeTurn: (worker, thread) => repairer.beforeTurn(worker, thread),
    onObservation: settle,
  };
  const roster = new Roster(host);
  const call = <N extends OperationName>(operation: N, input: unknown, { caller: { id, name }, signal }: ToolContext) =>
    dispatch(operation, input, signal, { id, name }) as Promise<Output<N>>;
  return { host, roster, refresher, post: new Post(host, roster), call };
}
