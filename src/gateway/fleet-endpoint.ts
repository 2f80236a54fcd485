import type { IncomingMessage, ServerResponse } from "node:http";
import { NodeStreamableHTTPServerTransport } from "@modelcontextprotocol/node";
import { MusterError } from "../protocol/errors.ts";
import type { Caller } from "../toolkit/define.ts";
import { callFleetTool } from "../tools/fleet/index.ts";
import { fleetServer } from "../tools/fleet/server.ts";
import type { Services } from "../tools/services.ts";
import { readJson } from "./http.ts";

/** Serves one MCP request of a hired worker. It keeps no session, so a gateway restart breaks none. */
export async function serveFleet(
  services: Services,
  caller: Caller,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  if (request.method !== "POST") throw new MusterError("method_not_allowed", "The fleet server takes POST only.");
  const server = fleetServer((name, input, signal) => callFleetTool(services, name, input, { caller, signal }));
  const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
  response.on("close", () => void server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response, await readJson(request));
}
