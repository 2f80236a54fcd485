import { readFileSync, statSync } from "node:fs";
import { messageOf, MusterError } from "../protocol/errors.ts";
import { limits } from "../protocol/limits.ts";
import { imageTypeOf } from "../support/image-type.ts";

/** A file is read now, on the caller's machine, so that a queued run sends the image that was meant. */
export function imageUrlOf(image: string): string {
  if (image.startsWith("data:")) return image;
  try {
    if (statSync(image).size > limits.imageBytes) throw new Error(`it is larger than ${limits.imageBytes} bytes`);
    const bytes = readFileSync(image);
    const type = imageTypeOf(bytes);
    if (!type) throw new Error("it is not a PNG, JPEG, GIF or WebP file");
    return `data:${type};base64,${bytes.toString("base64")}`;
  } catch (cause) {
    throw new MusterError("invalid_input", `The image ${image} cannot be sent: ${messageOf(cause)}.`, { cause });
  }
}
