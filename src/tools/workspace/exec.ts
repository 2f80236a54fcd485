import * as z from "zod";
import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { ShellSession } from "../sandbox/shell-session.ts";
import { Argument, FilePath } from "../sandbox/text-files.ts";
import type { Services } from "../services.ts";

export function exec(services: Services): ToolDefinition {
  return defineTool({
    name: "exec",
    description:
      "Run a shell command in your sandbox. One that outlasts yieldMs goes on, under a sessionId for process.",
    input: z.strictObject({
      command: Argument,
      workdir: FilePath.optional(),
      yieldMs: z.int().min(0).max(100_000).default(10_000),
      background: z.boolean().optional().describe("Return at once, and keep its input open"),
      timeout: z.int().min(1).max(86_400).default(1800).describe("Seconds until it is killed"),
      pty: z.boolean().optional(),
    }),
    async run({ yieldMs, ...plan }, context) {
      const session = await ShellSession.start(new Sandbox(services, context), plan);
      try {
        if (!plan.background) await session.wait(yieldMs, context.signal);
      } catch (error) {
        await session.command.terminate();
        throw error;
      }
      return session.news();
    },
  });
}
