import { mkdir, readdir, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { MusterError } from "../../protocol/errors.ts";
import { newId } from "../../support/ids.ts";
import type { Caller } from "../../toolkit/define.ts";
import type { Services } from "../services.ts";

const MOST_BYTES = 1024 * 1024 * 1024;

export function mediaFolderOf({ host }: Services, { id }: Caller): string {
  return join(host.layout.home, "media", id);
}

/** Makes the caller's media folder and returns how to save a file there. Asked first, so that a full one costs nothing. */
export async function openMedia(
  services: Services,
  caller: Caller,
): Promise<(kind: string, extension: string, bytes: Buffer) => Promise<string>> {
  const folder = mediaFolderOf(services, caller);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const files = await Promise.all((await readdir(folder)).map((name) => stat(join(folder, name))));
  if (files.reduce((sum, { size }) => sum + size, 0) > MOST_BYTES)
    throw new MusterError("limit_reached", `${folder} holds more than 1 GiB. Ask the owner to clear it.`);
  return async (kind, extension, bytes) => {
    const file = join(folder, `${newId(kind)}.${extension}`);
    await writeFile(file, bytes, { flag: "wx" });
    return file;
  };
}
