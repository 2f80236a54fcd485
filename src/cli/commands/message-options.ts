import { fstatSync, readFileSync } from "node:fs";
import type { Command } from "commander";
import { messageOf, MusterError } from "../../protocol/errors.ts";
import type { Table } from "../../support/records.ts";
import { warn } from "../../views/output.ts";
import { collect } from "../command.ts";

export interface MessageFlags {
  image?: string[];
  outputSchema?: string;
}

/** The flags that `send` and `run` share. */
export function withMessageOptions(command: Command): Command {
  return command
    .option("--image <file>", "attach an image (repeatable)", collect)
    .option("--output-schema <file>", "a JSON Schema that the answer has to follow");
}

const decode = (bytes: Buffer): string => new TextDecoder("utf-8", { fatal: true }).decode(bytes);

function readSchema(file: string): Table {
  try {
    return JSON.parse(decode(readFileSync(file))) as Table;
  } catch (cause) {
    throw new MusterError("invalid_input", `${file} cannot be read as a UTF-8 JSON Schema: ${messageOf(cause)}`, {
      cause,
    });
  }
}

async function readInput(): Promise<string> {
  const bytes = await (await import("node:stream/consumers")).buffer(process.stdin);
  try {
    return decode(bytes);
  } catch (cause) {
    throw new MusterError("invalid_input", "The message on standard input is not UTF-8 text.", { cause });
  }
}

/** As a shell's `|` or `<` leaves it. Node gives its children a socket. Nothing is read: the input may be another's. */
function hasRedirectedInput(): boolean {
  const input = fstatSync(0);
  return input.isFIFO() || (input.isFile() && input.size > 0);
}

export async function messageFrom(
  text: string,
  { image, outputSchema }: MessageFlags,
): Promise<{ text: string; images?: string[]; outputSchema?: Table }> {
  if (text !== "-" && hasRedirectedInput()) warn(["Standard input is not sent. To send it, give `-` as the message."]);
  return {
    text: text === "-" ? await readInput() : text,
    images: image,
    outputSchema: outputSchema === undefined ? undefined : readSchema(outputSchema),
  };
}
