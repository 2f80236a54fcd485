import type * as z from "zod";
import type { Config } from "../protocol/config.ts";

export type Content = { type: "text"; text: string } | { type: "image"; data: string; mimeType: string };

export interface ToolResult {
  isError: boolean;
  content: Content[];
}

/** Who is calling, as the gateway knows it from the connection or the credential. */
export interface Caller {
  /** Differs between two workers that had the same name. */
  id: string;
  name: string;
  /** The worker's folder. A guest has none. */
  cwd: string | null;
  /** It was hired with `network: false`. */
  isOffline?: boolean;
}

export interface ToolContext {
  caller: Caller;
  /** Aborted when the call's time is up or its turn has ended. */
  signal: AbortSignal;
}

export interface ToolDefinition<Input extends z.ZodObject = z.ZodObject> {
  name: string;
  description: string;
  input: Input;
  /** It changes nothing, so a call that Codex sends again may simply run again. */
  readOnly?: boolean;
  /** Leaves it out of the request where the model can search for tools. That saves tokens, and proves less. */
  defer?: boolean;
  /** Two minutes, unless set. */
  timeoutMs?: number;
  /** What the owner has to configure first, if anything. Until then the tool is not advertised. */
  needs?(config: Config, caller: Caller): string | undefined;
  /** A string reaches the model as it is, a `RichResult` as its parts, and anything else as JSON. */
  run(input: z.output<Input>, context: ToolContext): unknown;
}

/** A result with images in it. */
export class RichResult {
  readonly content: Content[];

  constructor(content: Content[]) {
    this.content = content;
  }
}

/** One schema gives the tool its declaration, the check of its arguments, and their type. */
export function defineTool<Input extends z.ZodObject>(definition: ToolDefinition<Input>): ToolDefinition<Input> {
  return definition;
}
