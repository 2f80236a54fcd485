import * as z from "zod";
import { Id } from "../../protocol/fields.ts";
import { clip } from "../../support/text.ts";
import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import { PART_BYTES } from "../results.ts";
import type { Services } from "../services.ts";

export function sessionsHistory(services: Services): ToolDefinition {
  return defineTool({
    name: "sessions_history",
    description: "Read the latest messages to a worker and its answers. With a lower limit, each is cut less.",
    input: z.strictObject({
      worker: Id,
      limit: z.int().min(1).max(50).default(10),
      before: Id.optional().describe("The next of an earlier call, for older ones"),
    }),
    readOnly: true,
    defer: true,
    async run(input, context) {
      const { history, next } = await services.call("agent.history", input, context);
      const share = Math.floor(PART_BYTES / history.length / 2);
      return {
        history: history.map(({ text, reply, ...rest }) => ({
          ...rest,
          text: clip(text, share),
          reply: reply && clip(reply, 2 * share - Math.min(share, text.length)),
        })),
        next,
      };
    },
  });
}
