import { setTimeout as sleep } from "node:timers/promises";
import type { Muster } from "../client/connect.ts";
import { nodeNamedIn } from "../protocol/address.ts";
import type { MusterEvent } from "../protocol/events.ts";
import { hasEnded } from "../protocol/outcomes.ts";

export type ApprovalChange = Extract<MusterEvent, { stream: "approval" }>["data"];

/** Most runs have their own turn by then, and ask the gateway nothing more. */
const PATIENCE_MS = 250;

/** The approvals of the worker's other runs, which hold up a run that is queued behind them or steers them. */
export async function* blockersOf(muster: Muster, runId: string, signal: AbortSignal): AsyncGenerator<ApprovalChange> {
  await sleep(PATIENCE_MS, undefined, { signal });
  const { worker, turnId, status } = await muster.agent.wait({ runId, timeoutMs: 0 }, { signal });
  if (turnId || hasEnded(status)) return;
  // The position is taken before the list, so that no approval falls between the two.
  const { seq: after } = await muster.gateway.status({ node: nodeNamedIn({ worker }) }, { signal });
  for (const approval of (await muster.approvals.list({}, { signal })).approvals)
    if (approval.worker === worker && approval.runId !== runId) yield { ...approval, state: "pending" };
  for await (const { stream, data } of muster.events.follow({ worker, after }, { signal }))
    if (stream === "approval" && data.runId !== runId) yield data;
}
