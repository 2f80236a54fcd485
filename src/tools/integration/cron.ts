import * as z from "zod";
import { jobFields } from "../../protocol/tool-operations.ts";
import { clip } from "../../support/text.ts";
import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import { required, workerOf } from "../arguments.ts";
import type { Scheduler } from "../cron/scheduler.ts";
import type { Services } from "../services.ts";

export function cron(services: Services, scheduler: Scheduler): ToolDefinition {
  return defineTool({
    name: "cron",
    description:
      "Schedule messages to yourself: reminders and recurring work. add takes text and one of at, inSeconds, everySeconds or cron. A due job starts a turn.",
    input: z.strictObject({
      action: z.enum(["add", "list", "update", "remove", "run"]),
      id: z.string().max(256).optional().describe("For update, remove and run"),
      ...jobFields,
    }),
    defer: true,
    run(input, { caller }) {
      const worker = workerOf(services, caller);
      switch (input.action) {
        case "add":
          return scheduler.add(worker, { ...input, text: required(input, "text") }, "worker");
        case "list":
          return {
            now: new Date().toISOString(),
            jobs: scheduler.list(worker).map((job) => ({ ...job, text: clip(job.text, 500) })),
          };
        case "update":
          return scheduler.update(required(input, "id"), input, worker);
        case "remove":
          return { removed: scheduler.remove(required(input, "id"), worker).id };
        case "run":
          return { runId: scheduler.run(required(input, "id"), worker).runId, status: "queued" };
      }
    },
  });
}
