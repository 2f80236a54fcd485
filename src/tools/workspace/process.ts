import * as z from "zod";
import { MusterError } from "../../protocol/errors.ts";
import { clip } from "../../support/text.ts";
import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import { required, workerOf } from "../arguments.ts";
import { sessionsOf } from "../sandbox/shell-session.ts";
import type { Services } from "../services.ts";

const KILL_MS = 10_000;

export function processTool(services: Services): ToolDefinition {
  return defineTool({
    name: "process",
    description: "Manage commands that exec started: list them, poll for new output, read the log, write input, kill.",
    input: z.strictObject({
      action: z.enum(["list", "poll", "log", "write", "kill"]),
      sessionId: z.string().max(64).optional(),
      data: z.string().max(1_000_000).default("").describe("For write"),
      eof: z.boolean().default(false).describe("For write: close the input"),
      offset: z.int().min(0).optional().describe("For log: the first character"),
      waitMs: z.int().min(0).max(100_000).default(250).describe("For poll and write: how long to wait for its end"),
    }),
    async run(input, { caller, signal }) {
      const sessions = sessionsOf(workerOf(services, caller));
      const { action } = input;
      if (action === "list") {
        const rows = [...sessions].map(([sessionId, { script, status }]) => ({
          sessionId,
          command: clip(script, 200),
          status,
        }));
        return { sessions: rows };
      }
      const session = sessions.get(required(input, "sessionId"));
      if (!session)
        throw new MusterError("unknown_process", "There is no such session. A restart of the gateway ends them all.");
      if (action === "log") return session.log(input.offset);
      if (action === "write") {
        if (!session.isRunning) throw new MusterError("process_ended", `Nothing was written. ${session.news()}`);
        if (!session.takesInput)
          throw new MusterError(
            "invalid_input",
            "Its input is closed. Start it with background or pty to write to it.",
          );
        await session.command.write(Buffer.from(input.data), input.eof);
      }
      if (action === "kill") await session.command.terminate();
      await session.wait(action === "kill" ? KILL_MS : input.waitMs, signal);
      return session.news();
    },
  });
}
