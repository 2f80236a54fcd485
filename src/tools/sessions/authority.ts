import { OWNER } from "../../protocol/entities.ts";
import { MusterError } from "../../protocol/errors.ts";
import type { Caller, ToolContext } from "../../toolkit/define.ts";
import type { Worker } from "../../workers/worker.ts";
import type { Services } from "../services.ts";

/** The id of the worker that hired this one, if it was not an owner: that of another node is stored as a lead. */
export function hirerOf({ record: { lead } }: Worker): string | undefined {
  return lead?.id === OWNER ? undefined : lead?.id;
}

/** The name that the owner gave the caller, or the worker at the top above it. Workers choose the names below. */
export function principalOf({ roster }: Services, caller: Caller): string | undefined {
  if (caller.cwd === null) return caller.name;
  let worker = roster.withId(caller.id);
  while (worker && hirerOf(worker)) worker = roster.withId(hirerOf(worker));
  return worker?.name;
}

function isBelow({ roster }: Services, worker: Worker | undefined, callerId: string): boolean {
  for (let below = worker; below; below = roster.withId(below.record.lead?.id)) {
    if (below.id === callerId || below.record.lead?.id === callerId) return true;
  }
  return false;
}

/** Refuses a worker that is neither the caller nor below it. Workers only hire on their own node. */
export function requireBelow(services: Services, { caller }: ToolContext, name: string, what: string): void {
  if (isBelow(services, services.roster.find(name), caller.id)) return;
  throw new MusterError(
    "forbidden",
    `You can read only your own ${what} and that of workers below you, and ${name} is not one.`,
  );
}
