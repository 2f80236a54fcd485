import * as z from "zod";
import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import { lackOf } from "../../toolkit/secrets.ts";
import { configured } from "../arguments.ts";
import { openMedia } from "../media/folder.ts";
import { copyTo, describeSaved } from "../media/save.ts";
import type { Services } from "../services.ts";

export function tts(services: Services): ToolDefinition {
  const { host } = services;
  return defineTool({
    name: "tts",
    description: "Turn text into speech, and save the audio to a file that message can send.",
    input: z.strictObject({
      text: z.string().trim().min(1).max(4096),
      voice: z.string().max(100).optional(),
      instructions: z.string().max(4096).optional().describe("How to speak"),
      format: z.enum(["mp3", "opus", "aac", "flac", "wav"]).default("mp3"),
      copyTo,
    }),
    defer: true,
    needs: ({ speech }) => (speech ? lackOf(speech.apiKey, host.env) : "It needs [speech] in Muster's config.toml."),
    async run(input, context) {
      const { generateSpeech } = await import("../media/openai.ts");
      const save = await openMedia(services, context.caller);
      const bytes = await generateSpeech(configured(host.config().speech), input, { ...context, env: host.env });
      const file = await save("speech", input.format, bytes);
      return describeSaved(services, context, { file, bytes, copyTo: input.copyTo });
    },
  });
}
