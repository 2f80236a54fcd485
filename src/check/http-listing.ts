import { unescape } from "node:querystring";
import { StreamableHTTPClientTransport, type FetchLike, type JSONRPCMessage } from "@modelcontextprotocol/client";
import pTimeout from "p-timeout";
import { getProxyForUrl } from "proxy-from-env";
import { Agent, fetch, ProxyAgent, type Dispatcher } from "undici";
import { version } from "../../package.json";
import { messageOf } from "../protocol/errors.ts";
import { tableOf, textOf, type Table } from "../support/records.ts";
import type { Transcript } from "./transcript.ts";

/** As in Codex's own `initialize`: a server may list other tools to a client that can do less. */
const HANDSHAKE = {
  protocolVersion: "2025-06-18",
  capabilities: { elicitation: { form: {}, url: {} } },
  clientInfo: { name: "muster-check", version },
};
const MOST_PAGES = 100;

function headersOf(entry: Table, env: NodeJS.ProcessEnv, login: Table | undefined): Record<string, string> {
  const token = env[textOf(entry.bearer_token_env_var) ?? ""] ?? textOf(login?.access_token);
  const fromEnv = Object.entries(tableOf(entry.env_http_headers)).map(([name, key]) => [name, env[String(key)]]);
  const { username, password } = new URL(String(entry.url));
  const basic = (username || password) && Buffer.from(unescape(`${username}:${password}`)).toString("base64");
  const all = [
    ["authorization", basic && `Basic ${basic}`],
    ...Object.entries(tableOf(entry.http_headers)),
    ...fromEnv,
    ["authorization", token && `Bearer ${token}`],
  ];
  return Object.fromEntries(
    all.filter(([, value]) => value).map(([name, value]) => [String(name).toLowerCase(), String(value)]),
  );
}

/** The way that the dry run's Codex takes, which never sends 127.0.0.1 through a proxy. */
function dispatcherFor(url: URL): Dispatcher {
  const proxy = url.hostname === "127.0.0.1" ? "" : getProxyForUrl(url.href);
  return proxy ? new ProxyAgent(proxy) : new Agent();
}

/** Lists an HTTP server's tools in a session of its own, and keeps the replies as they came, valid or not. */
export async function listOverHttp(
  entry: Table,
  env: NodeJS.ProcessEnv,
  login: Table | undefined,
  signal: AbortSignal,
): Promise<Transcript> {
  const transcript: Transcript = { requests: [], replies: [], noise: "", stderr: "" };
  let dispatcher: Dispatcher | undefined;
  let status: number | undefined;
  const post = (async (url: string, init: Parameters<typeof fetch>[1]) => {
    // A redirect would take the headers to a host that the config does not name.
    const response = await fetch(url, { ...init, dispatcher, redirect: "manual" });
    if (init?.method === "POST") status = response.ok ? undefined : response.status;
    return response;
  }) as unknown as FetchLike;
  let transport: StreamableHTTPClientTransport | undefined;
  try {
    // Fetch refuses an address with a password in it. Codex sends that as a header.
    const url = Object.assign(new URL(String(entry.url)), { username: "", password: "" });
    dispatcher = dispatcherFor(url);
    const requestInit = { headers: headersOf(entry, env, login) };
    const session = (transport = new StreamableHTTPClientTransport(url, { fetch: post, requestInit }));
    const ask = async (method: string, params: Table): Promise<Table> => {
      const request = { jsonrpc: "2.0", id: transcript.requests.length + 1, method, params };
      transcript.requests.push(request);
      const answer = new Promise<Table>((resolve, reject) => {
        session.onmessage = (message) => {
          if (!("method" in message)) resolve(message);
        };
        session.send(request as JSONRPCMessage).catch(reject);
      });
      transcript.replies.push(await pTimeout(answer, { milliseconds: Infinity, signal }));
      return tableOf(transcript.replies.at(-1)?.result);
    };
    await session.start();
    const { protocolVersion } = await ask("initialize", HANDSHAKE);
    if (typeof protocolVersion !== "string") return transcript;
    session.setProtocolVersion(protocolVersion);
    const unlessAborted = { milliseconds: Infinity, signal };
    await pTimeout(session.send({ jsonrpc: "2.0", method: "notifications/initialized" }), unlessAborted);
    let cursor: unknown;
    do cursor = (await ask("tools/list", cursor ? { cursor } : {})).nextCursor;
    while (cursor && transcript.requests.length <= MOST_PAGES);
    await pTimeout(session.terminateSession(), unlessAborted).catch(() => {});
  } catch (error) {
    const cause = error instanceof Error && error.cause ? error.cause : error;
    if (!signal.aborted) transcript.http = { problem: messageOf(cause) || messageOf(error), status };
  } finally {
    await transport?.close();
    await dispatcher?.destroy();
  }
  return transcript;
}
