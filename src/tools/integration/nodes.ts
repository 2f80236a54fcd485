import * as z from "zod";
import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import { required } from "../arguments.ts";
import type { Services } from "../services.ts";

export function nodes(services: Services): ToolDefinition {
  return defineTool({
    name: "nodes",
    description:
      "List the fleet's machines with their load, describe one, or invoke one of the commands that its owner offers by name.",
    input: z.strictObject({
      action: z.enum(["list", "describe", "invoke"]),
      node: z.string().optional().describe("For describe and invoke"),
      command: z.string().optional().describe("For invoke: a name from the node's commands"),
    }),
    defer: true,
    // A command has a limit of its own.
    timeoutMs: Infinity,
    needs: ({ cluster }) => (cluster ? undefined : "It needs [cluster] url and node in Muster's config.toml."),
    run(input, context) {
      if (input.action === "list") return services.call("nodes.list", {}, context);
      const node = required(input, "node");
      if (input.action === "describe") return services.call("nodes.describe", { node }, context);
      return services.call("nodes.invoke", { node, command: required(input, "command") }, context);
    },
  });
}
