import pTimeout from "p-timeout";
import { failureOf, messageOf, MusterError } from "../protocol/errors.ts";
import { parseInput } from "../protocol/parse.ts";
import type { Table } from "../support/records.ts";
import { clip } from "../support/text.ts";
import { RichResult, type Content, type ToolContext, type ToolDefinition, type ToolResult } from "./define.ts";

const DEFAULT_TIMEOUT_MS = 120_000;
/** Far above what Codex passes on to the model. */
const MOST_RESULT_CHARS = 1024 * 1024;
const MOST_IMAGE_BYTES = 10 * 1024 * 1024;

const schemas = new WeakMap<ToolDefinition["input"], Table>();

export function inputSchemaOf({ input }: Pick<ToolDefinition, "input">): Table {
  const { $schema: _dialect, ...schema } = schemas.get(input) ?? input.toJSONSchema({ io: "input" });
  schemas.set(input, schema);
  return schema;
}

/** A schema that cannot be declared would otherwise fail every hire. */
export function requireDeclarable(tool: ToolDefinition): void {
  try {
    if (inputSchemaOf(tool).type !== "object") throw new Error("it is not a z.object");
  } catch (cause) {
    const problem = `The input of the tool "${tool.name}" cannot be declared as JSON Schema: ${messageOf(cause)}.`;
    throw new MusterError("invalid_tool", problem, { cause });
  }
}

function limited(part: Content): Content {
  if (part.type === "text") return { type: "text", text: clip(part.text, MOST_RESULT_CHARS) };
  if (Buffer.byteLength(part.data, "base64") <= MOST_IMAGE_BYTES) return part;
  return { type: "text", text: `The image is not shown, because it is larger than ${MOST_IMAGE_BYTES} bytes.` };
}

export function contentOf(value: unknown): Content[] {
  if (value instanceof RichResult) return value.content;
  return [{ type: "text", text: typeof value === "string" ? value : (JSON.stringify(value) ?? "Done.") }];
}

/** Runs a tool with checked arguments and a time limit. */
export async function runTool(
  tool: ToolDefinition,
  input: unknown,
  { caller, signal }: ToolContext,
): Promise<RichResult> {
  signal.throwIfAborted();
  const milliseconds = tool.timeoutMs ?? DEFAULT_TIMEOUT_MS;
  const timeUp = new AbortController();
  const fallback = (): never => {
    timeUp.abort();
    throw new MusterError(
      "tool_timeout",
      `${tool.name} did not finish within ${milliseconds / 1000} s. It may have had an effect.`,
    );
  };
  const context = { caller, signal: AbortSignal.any([signal, timeUp.signal]) };
  const running = Promise.resolve(tool.run(parseInput(tool.input, input ?? {}), context));
  return new RichResult(contentOf(await pTimeout(running, { milliseconds, fallback, signal })).map(limited));
}

export function failedResult(error: unknown): ToolResult {
  const { code, message } = failureOf(error);
  return {
    isError: true,
    content: [{ type: "text", text: `${code === "internal" ? "tool_failed" : code}: ${message}` }],
  };
}

/** A failure becomes a result that the model can read. */
export async function resultOf(call: () => Promise<RichResult>): Promise<ToolResult> {
  try {
    return { isError: false, content: (await call()).content };
  } catch (error) {
    return failedResult(error);
  }
}
