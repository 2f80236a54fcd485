import * as z from "zod";
import { MusterError } from "../../protocol/errors.ts";
import { count } from "../../support/text.ts";
import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { FilePath, textOfFile } from "../sandbox/text-files.ts";
import type { Services } from "../services.ts";

const withCrlf = (text: string): string => text.replace(/\r?\n/g, "\r\n");

export function edit(services: Services): ToolDefinition {
  return defineTool({
    name: "edit",
    description: "Replace exact text in a file. oldText must occur once, unless replaceAll is set.",
    input: z.strictObject({
      path: FilePath,
      oldText: z.string().min(1).max(1_000_000),
      newText: z.string().max(1_000_000),
      replaceAll: z.boolean().optional(),
    }),
    run({ path, oldText, newText, replaceAll }, context) {
      const sandbox = new Sandbox(services, context);
      return sandbox.change(async () => {
        const text = textOfFile(path, await sandbox.read(path));
        // `read` shows every line end as LF, and the file keeps its own.
        const isCrlf = text.includes("\r\n") && text.includes(withCrlf(oldText));
        const pieces = text.split(isCrlf ? withCrlf(oldText) : oldText);
        const found = pieces.length - 1;
        if (found === 0) throw new MusterError("no_match", `oldText does not occur in ${path}. Read the file again.`);
        if (found > 1 && !replaceAll)
          throw new MusterError(
            "no_match",
            `oldText occurs ${found} times in ${path}. Add the lines around it, or set replaceAll.`,
          );
        await sandbox.write(path, Buffer.from(pieces.join(isCrlf ? withCrlf(newText) : newText)));
        return `Made ${count(found, "replacement")} in ${path}.`;
      });
    },
  });
}
