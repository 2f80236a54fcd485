import * as z from "zod";
import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { Argument } from "../sandbox/text-files.ts";
import type { Services } from "../services.ts";

export function applyPatch(services: Services): ToolDefinition {
  return defineTool({
    name: "apply_patch",
    description: "Apply a patch in Codex's format, from *** Begin Patch to *** End Patch.",
    input: z.strictObject({ input: Argument }),
    async run({ input }, context) {
      const sandbox = new Sandbox(services, context);
      const argv = [sandbox.codex, "--codex-run-as-apply-patch", input];
      const failure = "The patch failed, and files before the one named here may have been changed";
      return (await sandbox.change(() => sandbox.run(failure, argv, Buffer.alloc(0)))).toString();
    },
  });
}
