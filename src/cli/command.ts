import type { Command } from "commander";
import { connect, type Muster } from "../client/connect.ts";
import { print, printJson, warn } from "../views/output.ts";

export function addCommand(parent: Command, usage: string, description: string, ...examples: string[]): Command {
  const help = examples.map((example) => `  muster ${example}`).join("\n");
  return parent.command(usage).description(description).addHelpText("after", `\nExample:\n${help}`);
}

export function wantsJson(command: Command): boolean {
  return command.optsWithGlobals().json === true;
}

/** For an option that may be given more than once. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export async function withGateway<T>(work: (muster: Muster) => Promise<T>): Promise<T> {
  const muster = await connect();
  try {
    return await work(muster);
  } finally {
    await muster.close();
  }
}

/** Prints a result as JSON or for people. Its warnings go to stderr either way. */
export async function show<T extends object>(
  command: Command,
  result: T,
  view: (result: T) => string[] | Promise<string[]>,
): Promise<void> {
  if (wantsJson(command)) printJson(result);
  else print(...(await view(result)));
  if ("warnings" in result) warn(result.warnings as string[]);
}
