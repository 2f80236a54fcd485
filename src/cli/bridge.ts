import { randomUUID } from "node:crypto";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { connect, type Muster } from "../client/connect.ts";
import { WorkerName } from "../protocol/entities.ts";
import { codeOf } from "../protocol/errors.ts";
import { parseInput } from "../protocol/parse.ts";
import { tableOf } from "../support/records.ts";
import type { ToolResult } from "../toolkit/define.ts";
import { failedResult } from "../toolkit/invoke.ts";
import { fleetTools } from "../tools/fleet/index.ts";
import { fleetServer } from "../tools/fleet/server.ts";

/** Lists the tools without a gateway, and looks for one at each call, so it rides out restarts. */
export function serveBridge(guest: string): void {
  const name = parseInput(WorkerName, guest);

  async function forward(muster: Muster, tool: string, given: unknown, signal: AbortSignal): Promise<ToolResult> {
    const definition = fleetTools.find((candidate) => candidate.name === tool);
    const takesKey = definition !== undefined && "key" in definition.input.shape;
    // With a key, a report that was cut off can be sent again and is stored once.
    const input = takesKey ? { key: randomUUID(), ...tableOf(given) } : given;
    const call = (): Promise<ToolResult> => muster.guests.call({ name, tool, arguments: input ?? {} }, { signal });
    return call().catch((error: unknown) =>
      codeOf(error) === "gateway_disconnected" && (takesKey || definition?.readOnly) ? call() : Promise.reject(error),
    );
  }

  serveStdio(() =>
    fleetServer(async (tool, input, signal) => {
      try {
        const muster = await connect();
        return await forward(muster, tool, input, signal).finally(() => muster.close());
      } catch (error) {
        return failedResult(error);
      }
    }),
  );
}
