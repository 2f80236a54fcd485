import type { CatalogTool } from "../exposure/expected.ts";
import { isTable, jsonIn, listOf, tableOf, type Table } from "../support/records.ts";

/** What went between a client and one MCP server. */
export interface Transcript {
  requests: Table[];
  replies: Table[];
  /** The output that was no JSON-RPC message. */
  noise: string;
  stderr: string;
  exitCode?: number;
  /** Codex asked `server/discover`, got no answer, and fell back to the older handshake. */
  missedDiscovery?: boolean;
  /** Why an HTTP request failed, and the status if there was one. */
  http?: { problem: string; status?: number };
}

export interface Exchange {
  method: string;
  reply: Table | undefined;
}

const MARKER = '"jsonrpc"';
const END_CHARS = 128 * 1024;

function messageIn(line: string): Table | undefined {
  const value = jsonIn(line);
  return isTable(value) && value.jsonrpc === "2.0" ? value : undefined;
}

/** Of long output, the start and the end. Both are far longer than what is shown, so no secret is shown cut in two. */
export function endsOf(output: string): string {
  return output.length > 2 * END_CHARS ? `${output.slice(0, END_CHARS)}\n${output.slice(-END_CHARS)}` : output;
}

/** Splits a stdio stream as Codex does: a message is one whole line. Millions of other lines cost next to nothing. */
export function splitStream(stream: string): { messages: Table[]; noise: string } {
  const text = stream.replace(/^\uFEFF/, "");
  const messages: Table[] = [];
  let noise = "";
  let from = 0;
  for (let at = text.indexOf(MARKER), end = 0; at >= 0; at = text.indexOf(MARKER, end)) {
    const start = text.lastIndexOf("\n", at) + 1;
    end = text.indexOf("\n", at) + 1;
    if (end === 0) break;
    const message = messageIn(text.slice(start, end));
    if (!message) continue;
    messages.push(message);
    noise += text.slice(from, start);
    from = end;
  }
  return { messages, noise: endsOf(noise + text.slice(from)) };
}

/** Each request with its reply, in order. */
export function exchangesOf({ requests, replies }: Transcript): Exchange[] {
  const byId = new Map(replies.filter((reply) => !reply.method).map((reply) => [String(reply.id), reply]));
  return requests
    .filter(({ id, method }) => id !== undefined && typeof method === "string")
    .map(({ id, method }) => ({ method: String(method), reply: byId.get(String(id)) }));
}

/** The results of the latest `tools/list` with its further pages. */
export function pagesOf(transcript: Transcript): Table[] {
  let pages: Table[] = [];
  for (const { method, reply } of exchangesOf(transcript)) {
    if (method !== "tools/list" || !isTable(reply?.result)) continue;
    if (!pages.at(-1)?.nextCursor) pages = [];
    pages.push(reply.result);
  }
  return pages;
}

/** The tools that the server itself listed, or `undefined` where no list was seen. */
export function listedIn(transcript: Transcript | undefined): CatalogTool[] | undefined {
  const pages = transcript ? pagesOf(transcript) : [];
  const tools = pages.flatMap((page) => listOf(page.tools)).filter((tool) => typeof tableOf(tool).name === "string");
  return pages.length > 0 ? (tools as CatalogTool[]) : undefined;
}
