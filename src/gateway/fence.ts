import { MusterError } from "../protocol/errors.ts";
import { tableOf, textOf } from "../support/records.ts";
import type { Services } from "../tools/services.ts";
import { requireBelow } from "../tools/sessions/authority.ts";
import type { Dispatch } from "./dispatch.ts";

/** A hire for a lead on another node comes in that lead's name. A refresh has its fence inside, to leave a receipt. */
const OPEN_TO_WORKERS = /^(workers\.(list|hire|refresh)|nodes\.(list|describe|invoke))$/;

/** Checks what a worker may do to another. It runs on the node of the other, which alone knows that one's lead by id. */
export function fenced(services: Services, dispatch: Dispatch): Dispatch {
  const { host, roster } = services;
  return async (operation, input, signal, actor) => {
    if (!actor) return dispatch(operation, input, signal);
    const name = textOf(tableOf(input).worker) ?? "";
    const reading = (what: string): void =>
      requireBelow(services, { caller: { ...actor, cwd: null }, signal }, name, what);
    switch (operation) {
      case "workers.tools":
        reading("tool exposure");
        break;
      case "receipts.list":
        reading("list of receipts");
        break;
      case "agent.history":
        if (host.config().sessions.history === "led") reading("history");
        break;
      case "workers.retire":
        if (roster.find(name)?.record.lead?.id !== actor.id)
          throw new MusterError("forbidden", `You lead no worker named "${name}".`);
        break;
      default:
        if (!OPEN_TO_WORKERS.test(operation)) throw new MusterError("forbidden", `${operation} is for the owner.`);
    }
    return dispatch(operation, input, signal, actor);
  };
}
