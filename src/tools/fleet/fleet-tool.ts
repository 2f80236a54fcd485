import * as z from "zod";
import { Id } from "../../protocol/fields.ts";
import { limits } from "../../protocol/limits.ts";
import type { ToolContext, ToolDefinition } from "../../toolkit/define.ts";
import type { Services } from "../services.ts";

/** Declared apart from any gateway, so that the stdio bridge can list it while there is none. */
export interface FleetTool<Input extends z.ZodObject = z.ZodObject> extends Omit<ToolDefinition<Input>, "run"> {
  run(input: z.output<Input>, context: ToolContext, services: Services): unknown;
}

export function fleetTool<Input extends z.ZodObject>(tool: FleetTool<Input>): FleetTool<Input> {
  return tool;
}

export const letter = {
  text: z.string().min(1).max(limits.reportChars),
  key: Id.optional().describe("Sending the same key again stores nothing new"),
};
