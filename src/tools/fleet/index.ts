import { MusterError } from "../../protocol/errors.ts";
import type { ToolContext, ToolResult } from "../../toolkit/define.ts";
import { resultOf, runTool } from "../../toolkit/invoke.ts";
import type { Services } from "../services.ts";
import { callTool } from "./call-tool.ts";
import { findTools } from "./find-tools.ts";
import type { FleetTool } from "./fleet-tool.ts";
import { listWorkers } from "./list-workers.ts";
import { messageLead } from "./message-lead.ts";
import { messagePeer } from "./message-peer.ts";
import { messageStatus } from "./message-status.ts";

export const fleetTools: FleetTool[] = [messageLead, messageStatus, messagePeer, listWorkers, findTools, callTool];

export function callFleetTool(
  services: Services,
  name: string,
  input: unknown,
  context: ToolContext,
): Promise<ToolResult> {
  return resultOf(() => {
    const tool = fleetTools.find((candidate) => candidate.name === name);
    if (!tool) throw new MusterError("tool_unavailable", `The fleet server has no tool named ${name}.`);
    return runTool({ ...tool, run: (checked, limited) => tool.run(checked, limited, services) }, input, context);
  });
}
