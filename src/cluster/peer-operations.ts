import * as z from "zod";
import { Receipt, Report } from "../protocol/entities.ts";
import { limits } from "../protocol/limits.ts";
import { CommandResult } from "../protocol/nodes.ts";
import type { Page } from "../store/page.ts";
import type { Services } from "../tools/services.ts";
import { CommandRunner } from "./commands.ts";
import { Snapshot, snapshotOf } from "./self.ts";

const Ids = z.array(z.string()).max(limits.pageSize);
const PageInput = z.object({ limit: z.int().min(1).max(limits.pageSize), before: z.string().optional() });

/** Newest first, each with the position that a later page can start below. */
const rowsOf = <Item extends z.ZodType>(item: Item) =>
  z.object({ rows: z.array(z.object({ seq: z.int(), item })), hasMore: z.boolean() });

/** What nodes ask of each other, beside the operations that any client may call. */
export const peerOperations = {
  "node.get": { input: z.object({ knownDigest: z.string().optional() }), output: Snapshot.partial({ workers: true }) },
  "worker.get": { input: z.object({ name: z.string() }), output: z.object({ id: z.string(), worker: z.string() }) },
  "command.run": { input: z.object({ command: z.string() }), output: CommandResult },
  "held.list": { input: z.object({ ids: Ids }), output: z.object({ ids: Ids }) },
  "report.get": { input: z.object({ id: z.string() }), output: Report },
  "inbox-rows.list": { input: PageInput, output: rowsOf(Report) },
  "inbox-rows.mark": { input: z.object({ ids: Ids }), output: z.object({}) },
  "receipt-rows.list": { input: PageInput, output: rowsOf(Receipt) },
};

export type PeerOperation = keyof typeof peerOperations;
export type PeerInput<N extends PeerOperation> = z.output<(typeof peerOperations)[N]["input"]>;
export type PeerOutput<N extends PeerOperation> = z.output<(typeof peerOperations)[N]["output"]>;
export type PeerHandlers = {
  [N in PeerOperation]: (input: PeerInput<N>, signal: AbortSignal) => PeerOutput<N> | Promise<PeerOutput<N>>;
};

export function peerHandlersFor(services: Services, node: string): PeerHandlers {
  const { roster, post, host } = services;
  const { db, runs, receipts, reports, jobs } = host.store;
  const commands = new CommandRunner(node, host);
  const holds = (id: string): boolean =>
    Boolean(runs.get(id) ?? receipts.get(id) ?? jobs.get(id)) ||
    reports.isHeldHere(id) ||
    host.approvals.list().some((approval) => approval.id === id);
  const positioned = <Item extends { id: string }>(
    table: "reports" | "receipts",
    items: Item[],
    next: string | null,
  ) => {
    const seqOf = (id: string): number =>
      db.all<{ seq: number }>(`SELECT seq FROM ${table} WHERE id = ?`, id)[0]?.seq ?? 0;
    return { rows: items.map((item) => ({ seq: seqOf(item.id), item })), hasMore: next !== null };
  };

  return {
    async "node.get"({ knownDigest }) {
      const snapshot = await snapshotOf(services);
      return snapshot.digest === knownDigest ? { ...snapshot, workers: undefined } : snapshot;
    },
    "worker.get"({ name }) {
      const worker = roster.get(name);
      return { id: worker.id, worker: worker.name };
    },
    "command.run": ({ command }, signal) => commands.run(command, signal),
    "held.list": ({ ids }) => ({ ids: ids.filter(holds) }),
    "report.get": ({ id }) => post.get(id),
    "inbox-rows.list"(page: Page) {
      const { reports: items, next } = reports.inbox(page);
      return positioned("reports", items, next);
    },
    "inbox-rows.mark"({ ids }) {
      post.markDelivered(ids.map((id) => post.get(id)));
      return {};
    },
    "receipt-rows.list"(page: Page) {
      for (const worker of roster.all()) worker.exposure.read();
      const { receipts: items, next } = receipts.list(undefined, page);
      return positioned("receipts", items, next);
    },
  };
}
