import { messageOf } from "../../protocol/errors.ts";
import type { ToolContext } from "../../toolkit/define.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { FilePath } from "../sandbox/text-files.ts";
import type { Services } from "../services.ts";

export const copyTo = FilePath.optional().describe("Also write it to this path. Commands cannot read the media folder");

/** Says where a file is. It has been paid for, so a copy that fails is a remark and not an error. */
export async function describeSaved(
  services: Services,
  context: ToolContext,
  saved: { file: string; bytes: Buffer; copyTo: string | undefined },
): Promise<string> {
  const { file, bytes, copyTo: copy } = saved;
  const result = { path: file, bytes: bytes.length };
  if (copy === undefined) return JSON.stringify(result);
  try {
    const sandbox = new Sandbox(services, context);
    await sandbox.change(() => sandbox.write(copy, bytes));
    return JSON.stringify({ ...result, copy });
  } catch (error) {
    return JSON.stringify({ ...result, copyFailed: messageOf(error) });
  }
}
