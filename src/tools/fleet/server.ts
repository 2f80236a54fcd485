import { Server, type Tool } from "@modelcontextprotocol/server";
import { version } from "../../../package.json";
import type { ToolResult } from "../../toolkit/define.ts";
import { inputSchemaOf } from "../../toolkit/invoke.ts";
import { fleetTools } from "./index.ts";

export type FleetCall = (name: string, input: unknown, signal: AbortSignal) => Promise<ToolResult>;

const tools: Tool[] = fleetTools.map((tool) => ({
  name: tool.name,
  description: tool.description,
  inputSchema: { ...inputSchemaOf(tool), type: "object" },
  // Codex asks for approval unless a tool says that it is neither destructive nor open to the world.
  annotations: { readOnlyHint: tool.readOnly === true, destructiveHint: false, openWorldHint: false },
}));

/** The `fleet` MCP server, for whichever transport and caller. */
export function fleetServer(call: FleetCall): Server {
  const server = new Server({ name: "fleet", version }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", () => ({ tools }));
  server.setRequestHandler("tools/call", async ({ params }, context) => ({
    ...(await call(params.name, params.arguments, context.mcpReq.signal)),
  }));
  return server;
}
