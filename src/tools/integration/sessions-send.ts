import * as z from "zod";
import { Id } from "../../protocol/fields.ts";
import { within } from "../../support/signal.ts";
import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import { letter } from "../fleet/fleet-tool.ts";
import type { Services } from "../services.ts";

const MOST_WAIT_SECONDS = 300;

export function sessionsSend({ host, roster, post }: Services): ToolDefinition {
  return defineTool({
    name: "sessions_send",
    description: "Queue a message for another worker, and optionally wait for its answer.",
    input: z.strictObject({
      worker: Id,
      ...letter,
      waitSeconds: z.int().min(0).max(MOST_WAIT_SECONDS).default(0),
    }),
    defer: true,
    timeoutMs: (MOST_WAIT_SECONDS + 30) * 1000,
    async run({ worker, waitSeconds, ...message }, { caller, signal }) {
      const posted = await post.toPeer(caller, worker, message);
      if (waitSeconds === 0) return posted;
      const recipient = roster.find(worker);
      const queued = recipient && host.store.runs.open(recipient.id).find(({ reportId }) => reportId === posted.id);
      if (!queued)
        return { ...posted, note: "Its answer cannot be waited for: it was given earlier, or on another node." };
      const { runId } = queued.run;
      const done = new AbortController();
      await within(waitSeconds * 1000, host.runs.wait(runId, done.signal), signal).finally(() => done.abort());
      const { status, reply, error } = host.runs.get(runId);
      return { id: posted.id, runId, status, reply, error };
    },
  });
}
