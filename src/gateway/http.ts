import { once, setMaxListeners } from "node:events";
import { STATUS_CODES, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import getRawBody from "raw-body";
import { failureOf, messageOf, MusterError, type Failure } from "../protocol/errors.ts";
import { limits } from "../protocol/limits.ts";
import { OPENAPI_PATH, operationAt, SOCKET_PATH } from "../protocol/paths.ts";
import { tableOf } from "../support/records.ts";
import type { Credentials } from "./credentials.ts";
import { isStream, type Dispatch } from "./dispatch.ts";
import { acceptSocket } from "./socket.ts";

export const FLEET_PATH = "/fleet/mcp";

export interface Routes {
  credentials: Credentials;
  dispatch: Dispatch;
  serveFleet(request: IncomingMessage, response: ServerResponse): Promise<void>;
  /** Aborted, with the error that callers should get, when the gateway closes. */
  closing: AbortSignal;
}

const STATUS_OF_CODE: [RegExp, number][] = [
  [/^unauthorized$/, 401],
  [/^forbidden$/, 403],
  [/^unknown_/, 404],
  [/^method_not_allowed$/, 405],
  [/_exists$/, 409],
  [/^too_large$/, 413],
  [/^queue_full$/, 429],
  [/^(internal|database_|storage_)/, 500],
  [/^(gateway_|node_unreachable$|uncertain$)/, 503],
];

const CLOSED = { code: "gateway_closed", message: "The gateway is closing, and did not take the request." };

const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/;

/** A web page can reach loopback too, by its address or by rebinding a name to it. */
function requireLocalCaller({ headers: { host = "", origin } }: IncomingMessage): void {
  if (LOOPBACK.test(host) && (origin === undefined || origin === `http://${host}`)) return;
  throw new MusterError("forbidden", "Requests with a foreign Host or Origin are refused.");
}

export async function readJson(request: IncomingMessage): Promise<unknown> {
  try {
    const bytes = await getRawBody(request, { limit: limits.requestBytes, length: request.headers["content-length"] });
    return JSON.parse(new TextDecoder().decode(bytes) || "{}");
  } catch (cause) {
    if (tableOf(cause).status === 413)
      throw new MusterError("too_large", `A request may hold at most ${limits.requestBytes} bytes.`);
    throw new MusterError("invalid_input", `The request's body is not JSON: ${messageOf(cause)}`, { cause });
  }
}

const statusOf = ({ code }: Failure): number => STATUS_OF_CODE.find(([pattern]) => pattern.test(code))?.[1] ?? 400;

function sendJson(response: ServerResponse, status: number, value: unknown): void {
  if (!response.headersSent) response.writeHead(status, { "content-type": "application/json" });
  response.end(`${JSON.stringify(value)}\n`);
}

function sendFailure(response: ServerResponse, error: Failure): void {
  sendJson(response, statusOf(error), { error });
}

function requireOwner({ credentials }: Routes, request: IncomingMessage): void {
  if (credentials.isOwner(request)) return;
  throw new MusterError(
    "unauthorized",
    "Send the owner's token, from private/token in MUSTER_HOME, as `Authorization: Bearer TOKEN`.",
  );
}

async function serveOperation(
  routes: Routes,
  request: IncomingMessage,
  response: ServerResponse,
  signal: AbortSignal,
): Promise<void> {
  requireOwner(routes, request);
  if (request.method === "GET" && request.url === OPENAPI_PATH) {
    const { openApiDocument } = await import("../protocol/openapi.ts");
    return sendJson(response, 200, openApiDocument(`http://${request.headers.host}`));
  }
  if (request.method !== "POST") {
    response.setHeader("allow", "POST");
    throw new MusterError("method_not_allowed", `Operations take POST with a JSON body. ${OPENAPI_PATH} lists them.`);
  }
  const reply = await routes.dispatch(operationAt(request.url ?? ""), await readJson(request), signal);
  if (!isStream(reply)) return sendJson(response, 200, reply);
  response.writeHead(200, { "content-type": "application/x-ndjson" }).flushHeaders();
  for await (const value of reply) {
    if (!response.write(`${JSON.stringify(value)}\n`)) await once(response, "drain", { signal });
  }
  response.end();
}

function serveUpgrade(routes: Routes, request: IncomingMessage, socket: Duplex, head: Buffer): void {
  try {
    requireLocalCaller(request);
    requireOwner(routes, request);
    if (request.url !== SOCKET_PATH) throw new MusterError("unknown_path", `The WebSocket is at ${SOCKET_PATH}.`);
    if (routes.closing.aborted) throw new MusterError(CLOSED.code, CLOSED.message);
    acceptSocket(routes, request, socket, head);
  } catch (cause) {
    const error = failureOf(cause);
    const status = statusOf(error);
    const header = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\ncontent-type: application/json`;
    socket.on("error", () => {}).end(`${header}\r\n\r\n${JSON.stringify({ error })}\n`, () => socket.destroy());
  }
}

/** Java's client and `curl --http2` offer HTTP/2 as an upgrade. Their request goes back to the server without it. */
function declineUpgrade(server: Server, request: IncomingMessage, socket: Duplex, head: Buffer): void {
  const { method, url, headers } = request;
  const { upgrade, ...kept } = headers;
  const fields = Object.entries(kept).map(([name, value]) => `${name}: ${String(value)}\r\n`);
  socket.unshift(Buffer.concat([Buffer.from(`${method} ${url} HTTP/1.1\r\n${fields.join("")}\r\n`, "latin1"), head]));
  server.emit("connection", socket);
}

export function serveRoutes(server: Server, routes: Routes): void {
  const inFlight = new Set<AbortController>();
  routes.closing.addEventListener("abort", () => {
    for (const call of inFlight) call.abort(routes.closing.reason);
  });

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const call = new AbortController();
    inFlight.add(call);
    response.on("close", () => {
      inFlight.delete(call);
      call.abort(null);
    });
    try {
      requireLocalCaller(request);
      if (routes.closing.aborted) return sendFailure(response, CLOSED);
      await (request.url === FLEET_PATH
        ? routes.serveFleet(request, response)
        : serveOperation(routes, request, response, call.signal));
    } catch (error) {
      sendFailure(response, failureOf(routes.closing.aborted ? routes.closing.reason : error));
    }
  }

  server.on("request", (request, response) => void serve(request, response));
  // Each WebSocket listens for the gateway's end.
  setMaxListeners(0, routes.closing);
  server.on("upgrade", (request, socket, head) =>
    request.headers.upgrade?.toLowerCase() === "websocket"
      ? serveUpgrade(routes, request, socket, head)
      : declineUpgrade(server, request, socket, head),
  );
}
