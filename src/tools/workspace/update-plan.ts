import * as z from "zod";
import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import { workerOf } from "../arguments.ts";
import type { Services } from "../services.ts";

const Step = z.strictObject({
  step: z.string().min(1).max(1000),
  status: z.enum(["pending", "in_progress", "completed"]),
});

export function updatePlan(services: Services): ToolDefinition {
  return defineTool({
    name: "update_plan",
    description: "Replace your plan, which the owner can follow.",
    input: z.strictObject({
      plan: z
        .array(Step)
        .max(100)
        .refine(
          (steps) => steps.filter(({ status }) => status === "in_progress").length <= 1,
          "at most one step can be in_progress",
        ),
      explanation: z.string().max(4000).optional(),
    }),
    run({ plan }, { caller }) {
      // Spelled as in the events of Codex's own plans.
      const steps = plan.map(({ step, status }) => ({
        step,
        status: status === "in_progress" ? "inProgress" : status,
      }));
      workerOf(services, caller).emit({ stream: "item", data: { kind: "plan", steps } });
      return "Plan updated.";
    },
  });
}
