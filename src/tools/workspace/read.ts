import * as z from "zod";
import { MusterError } from "../../protocol/errors.ts";
import { imageTypeOf } from "../../support/image-type.ts";
import { clip, count } from "../../support/text.ts";
import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import { PART_BYTES, withImage } from "../results.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { FilePath, textOfFile } from "../sandbox/text-files.ts";
import type { Services } from "../services.ts";

const LINE_CHARS = 8000;

function linesFrom(text: string, offset: number, limit: number): string {
  const lines = text
    .replace(/^\uFEFF/, "")
    .replace(/\r?\n$/, "")
    .split(/\r?\n/);
  if (offset > lines.length) throw new MusterError("invalid_input", `The file has ${count(lines.length, "line")}.`);
  const shown: string[] = [];
  let bytes = 0;
  for (const line of lines.slice(offset - 1, offset - 1 + limit)) {
    const clipped = clip(line, LINE_CHARS);
    bytes += Buffer.byteLength(clipped) + 1;
    if (bytes > PART_BYTES) break;
    shown.push(clipped);
  }
  const last = offset - 1 + shown.length;
  if (last < lines.length)
    shown.push(`[Lines ${offset} to ${last} of ${lines.length}. Go on with offset ${last + 1}.]`);
  return shown.join("\n") || "[No text.]";
}

export function read(services: Services): ToolDefinition {
  return defineTool({
    name: "read",
    description: "Read a text file or an image.",
    input: z.strictObject({
      path: FilePath,
      offset: z.int().min(1).default(1).describe("The first line"),
      limit: z.int().min(1).default(2000).describe("Lines"),
    }),
    readOnly: true,
    async run({ path, offset, limit }, context) {
      const bytes = await new Sandbox(services, context).read(path);
      const imageType = imageTypeOf(bytes);
      return imageType ? withImage(path, bytes, imageType) : linesFrom(textOfFile(path, bytes), offset, limit);
    },
  });
}
