import * as z from "zod";
import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import { lackOf } from "../../toolkit/secrets.ts";
import { configured } from "../arguments.ts";
import { openMedia } from "../media/folder.ts";
import { copyTo, describeSaved } from "../media/save.ts";
import { IMAGE_HINT, withImage } from "../results.ts";
import type { Services } from "../services.ts";

export function imageGenerate(services: Services): ToolDefinition {
  const { host } = services;
  return defineTool({
    name: "image_generate",
    description: `Generate an image from a prompt, and save it to a file that message can send. ${IMAGE_HINT}`,
    input: z.strictObject({
      prompt: z.string().trim().min(1).max(32_000),
      size: z
        .string()
        .regex(/^(auto|\d{2,4}x\d{2,4})$/)
        .optional()
        .describe("Such as 1024x1024 or 1536x1024"),
      quality: z.string().max(20).optional().describe("Such as low, medium or high"),
      copyTo,
    }),
    defer: true,
    timeoutMs: 300_000,
    needs: ({ images }) => (images ? lackOf(images.apiKey, host.env) : "It needs [images] in Muster's config.toml."),
    async run({ copyTo: copy, ...request }, context) {
      const { generateImage } = await import("../media/openai.ts");
      const save = await openMedia(services, context.caller);
      const access = { env: host.env, signal: context.signal };
      const { bytes, type } = await generateImage(configured(host.config().images), request, access);
      const file = await save("image", type.replace("image/", ""), bytes);
      return withImage(await describeSaved(services, context, { file, bytes, copyTo: copy }), bytes, type);
    },
  });
}
