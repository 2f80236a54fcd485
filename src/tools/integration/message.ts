import pLimit, { type LimitFunction } from "p-limit";
import * as z from "zod";
import { MusterError } from "../../protocol/errors.ts";
import { Id } from "../../protocol/fields.ts";
import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import { required } from "../arguments.ts";
import { FilePath } from "../sandbox/text-files.ts";
import type { Services } from "../services.ts";
import { principalOf } from "../sessions/authority.ts";

export function message(services: Services): ToolDefinition {
  const { host } = services;
  /** The parts of two messages to one target must not mix. */
  const lines = new Map<string, LimitFunction>();

  return defineTool({
    name: "message",
    description:
      'Send text and files to a Slack, Discord, Telegram or webhook target that the owner set up. The action "targets" lists them.',
    input: z.strictObject({
      action: z.enum(["send", "targets"]).default("send"),
      target: z.string().max(256).optional(),
      text: z.string().max(40_000).default(""),
      files: z.array(FilePath).max(10).default([]).describe("Paths in your folder, or that a tool saved for you"),
      replyTo: z
        .string()
        .regex(/^[\d.]{1,32}$/)
        .optional()
        .describe("The id of an earlier message"),
      key: Id.optional().describe("The same key again sends nothing new"),
    }),
    defer: true,
    timeoutMs: 180_000,
    needs: ({ message: { targets } }) =>
      Object.keys(targets).length > 0 ? undefined : "It needs a [message.targets.NAME] table in Muster's config.toml.",
    async run(input, context) {
      const principal = principalOf(services, context.caller);
      const targets = Object.entries(host.config().message.targets).filter(
        ([, { workers }]) => workers?.some((name) => name.normalize() === principal) ?? true,
      );
      if (input.action === "targets")
        return { targets: targets.map(([name, { service, description }]) => ({ name, service, description })) };
      const name = required(input, "target");
      const target = new Map(targets).get(name);
      if (!target) {
        const names = targets.map(([known]) => known).join(", ") || "none";
        throw new MusterError("unknown_target", `"${name}" is not one of your targets, which are: ${names}.`);
      }
      if (!input.text.trim() && input.files.length === 0) throw new MusterError("invalid_input", "Give text or files.");
      const line = lines.get(name) ?? pLimit(1);
      lines.set(name, line);
      return line(async () => {
        const { deliver } = await import("../messaging/deliver.ts");
        return deliver(services, context, target, { ...input, target: name });
      });
    },
  });
}
