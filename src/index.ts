import type { Gateway, GatewayOptions } from "./gateway/options.ts";

export { connect, type CallOptions, type ConnectOptions, type Muster } from "./client/connect.ts";
export type { Gateway, GatewayOptions };
export type { Approval, Receipt, Report, Run, Server, Tool, ToolView, Worker } from "./protocol/entities.ts";
export { MusterError } from "./protocol/errors.ts";
export type { MusterEvent } from "./protocol/events.ts";
export { defineTool, RichResult, type Content, type ToolContext, type ToolDefinition } from "./toolkit/define.ts";

/** Runs the gateway of a home in this process. Programs that only `connect` never load it. */
export async function startGateway(options?: GatewayOptions): Promise<Gateway> {
  return (await import("./gateway/start.ts")).startGateway(options);
}
