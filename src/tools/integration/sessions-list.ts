import * as z from "zod";
import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import type { Services } from "../services.ts";

export function sessionsList(services: Services): ToolDefinition {
  return defineTool({
    name: "sessions_list",
    description: "List the workers, each with its state, lead, model and folder.",
    input: z.object({}),
    readOnly: true,
    defer: true,
    async run(_input, context) {
      const { workers } = await services.call("workers.list", {}, context);
      return {
        you: context.caller.name,
        sessions: workers.map(({ name, state, lead, model, cwd, stale }) => ({ name, state, lead, model, cwd, stale })),
      };
    },
  });
}
