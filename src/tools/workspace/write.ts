import * as z from "zod";
import { count } from "../../support/text.ts";
import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { FilePath } from "../sandbox/text-files.ts";
import type { Services } from "../services.ts";

export function write(services: Services): ToolDefinition {
  return defineTool({
    name: "write",
    description: "Create or replace a file, with any folders that it needs.",
    input: z.strictObject({ path: FilePath, content: z.string().max(8_000_000) }),
    async run({ path, content }, context) {
      const sandbox = new Sandbox(services, context);
      const bytes = Buffer.from(content);
      await sandbox.change(() => sandbox.write(path, bytes));
      return `Wrote ${count(bytes.length, "byte")} to ${path}.`;
    },
  });
}
