import { randomUUID } from "node:crypto";
import type { lookup } from "node:dns";
import type { Config } from "../../protocol/config.ts";
import { messageOf } from "../../protocol/errors.ts";
import { proxyFor } from "../remote/http.ts";
import { admit } from "../web/guard.ts";

export interface GuardProxy {
  settings: { server: string; bypass: string; username: string; password: string };
  close(): Promise<void>;
}

/**
 * A browser context's only way out. Unlike a hook on the page's requests, it also sees redirects, workers and
 * WebSockets, and it connects to the very address that it checked.
 */
export async function startGuardProxy(
  web: () => Config["web"],
  onRefusal: (reason: string) => void,
): Promise<GuardProxy> {
  const { RequestError, Server } = await import("proxy-chain");
  const secret = randomUUID();
  const server = new Server({
    host: "127.0.0.1",
    port: 0,
    async prepareRequestFunction({ request, isHttp, password }) {
      // Other users of the machine can reach the port too.
      if (password !== secret) return { requestAuthentication: true };
      try {
        const url = new URL(isHttp ? (request.url ?? "") : `https://${request.url}`);
        const checked = await admit(url, web());
        const upstreamProxyUrl = proxyFor(url);
        return upstreamProxyUrl ? { upstreamProxyUrl } : { dnsLookup: checked as typeof lookup | undefined };
      } catch (error) {
        onRefusal(messageOf(error));
        throw new RequestError(messageOf(error), 403);
      }
    },
  });
  await server.listen();
  return {
    // Unless told, Chromium goes to loopback and link-local addresses directly.
    settings: {
      server: `http://127.0.0.1:${server.port}`,
      bypass: "<-loopback>",
      username: "muster",
      password: secret,
    },
    close: () => server.close(true),
  };
}
