import * as z from "zod";
import { WorkerName } from "../../protocol/entities.ts";
import { Id } from "../../protocol/fields.ts";
import { parseInput } from "../../protocol/parse.ts";
import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import { workerOf } from "../arguments.ts";
import { letter } from "../fleet/fleet-tool.ts";
import type { Services } from "../services.ts";
import { Spawner } from "../sessions/spawner.ts";

export function sessionsSpawn(services: Services): ToolDefinition {
  const spawner = new Spawner(services);
  return defineTool({
    name: "sessions_spawn",
    description:
      "Hire a worker for a task. It works in your folder with your rights, and you lead it. Its answer comes as a report after your turn has ended, so do not poll.",
    input: z.strictObject({
      task: letter.text.describe("It sees nothing else of your conversation"),
      // Not every provider accepts the Unicode classes in the pattern of a name.
      name: z.string().optional(),
      model: Id.optional().describe("By default yours"),
      readOnly: z.boolean().optional(),
      keep: z.boolean().default(true).describe("With false, it retires when it has answered"),
    }),
    defer: true,
    async run(task, { caller, signal }) {
      parseInput(WorkerName.optional(), task.name);
      const { worker, runId, status } = await spawner.spawn(workerOf(services, caller), task, signal);
      return { worker, runId, status };
    },
  });
}
