import * as z from "zod";
import { inputSchemaOf } from "../../toolkit/invoke.ts";
import { fleetTool } from "./fleet-tool.ts";

export const findTools = fleetTool({
  name: "find_tools",
  description: "List Muster's current tools, for call_tool.",
  input: z.object({ query: z.string().max(1000).optional() }),
  readOnly: true,
  run({ query = "" }, { caller }, { host }) {
    const words = query.toLowerCase().match(/\S+/g) ?? [""];
    const found = host.tools
      .available(caller)
      .filter(({ name, description }) => words.some((word) => `${name} ${description}`.toLowerCase().includes(word)));
    return {
      tools: found.map((tool) => ({
        name: tool.name,
        description: tool.description,
        inputSchema: inputSchemaOf(tool),
      })),
    };
  },
});
