import { readFile, realpath } from "node:fs/promises";
import { basename } from "node:path";
import mime from "mime";
import { MusterError } from "../../protocol/errors.ts";
import { isInside, resolvePath } from "../../support/paths.ts";
import type { ToolContext } from "../../toolkit/define.ts";
import { mediaFolderOf } from "../media/folder.ts";
import { MOST_FILE_BYTES, Sandbox } from "../sandbox/sandbox.ts";
import type { Services } from "../services.ts";
import type { Attachment } from "./parts.ts";

async function bytesOf(services: Services, context: ToolContext, path: string): Promise<Buffer> {
  const { cwd } = context.caller;
  const media = mediaFolderOf(services, context.caller);
  const file = await realpath(resolvePath(cwd ?? media, path)).catch(() => undefined);
  if (file && isInside(await realpath(media).catch(() => media), file)) return readFile(file);
  // The folder may hold Muster's home, and files that the owner's profile denies. Its sandbox knows which.
  if (file && cwd && isInside(cwd, file) && !isInside(services.host.layout.home, file))
    return new Sandbox(services, context).read(file);
  throw new MusterError(
    "file_refused",
    `${path} is not a file in your folder or your media folder, once links are followed. Nothing was sent.`,
  );
}

/** Reads every file before anything is sent. */
export async function attachmentsOf(services: Services, context: ToolContext, paths: string[]): Promise<Attachment[]> {
  const files: Attachment[] = [];
  let size = 0;
  for (const path of paths) {
    const bytes = await bytesOf(services, context, path);
    size += bytes.length;
    if (bytes.length === 0) throw new MusterError("file_refused", `${path} is empty. Nothing was sent.`);
    if (size > MOST_FILE_BYTES)
      throw new MusterError(
        "too_large",
        `The files of one message may hold ${MOST_FILE_BYTES} bytes. Nothing was sent.`,
      );
    files.push({ name: basename(path), type: mime.getType(path) ?? "application/octet-stream", bytes });
  }
  return files;
}
