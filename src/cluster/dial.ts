import { readFileSync, realpathSync } from "node:fs";
import { connect, credsAuthenticator, type NatsConnection } from "@nats-io/transport-node";
import { serversOf, type ClusterConfig } from "../protocol/cluster.ts";
import { messageOf, MusterError } from "../protocol/errors.ts";
import { isInside, resolvePath } from "../support/paths.ts";
import { reveal } from "../toolkit/secrets.ts";

const CONNECT_MS = 2000;
/** Two that go unanswered end the connection, which is how a line that drops everything is noticed. */
const PING_MS = 3000;

/** Reads the files that the config names. They are read again for each connection, since certificates rotate. */
function filesOf(
  { credsFile, tls }: ClusterConfig,
  home: string,
): Partial<Record<"creds" | "ca" | "cert" | "key", string>> {
  const read = (key: string, path: string | undefined, isSecret = false): string | undefined => {
    if (path === undefined) return undefined;
    try {
      const file = realpathSync(resolvePath(home, path));
      if (isSecret && !isInside(home, file)) throw new Error(`workers can read ${file}. Move it into ${home}`);
      // The parser of .creds files knows only LF.
      return readFileSync(file, "utf8").replaceAll("\r\n", "\n");
    } catch (cause) {
      throw new MusterError("config_invalid", `[cluster] ${key} cannot be used: ${messageOf(cause)}.`, { cause });
    }
  };
  return {
    creds: read("credsFile", credsFile, true),
    ca: read("tls.caFile", tls?.caFile),
    cert: read("tls.certFile", tls?.certFile),
    key: read("tls.keyFile", tls?.keyFile, true),
  };
}

/** Connects to one of the configured servers, and never to another that they tell of. */
export async function dial(config: ClusterConfig, home: string, env: NodeJS.ProcessEnv): Promise<NatsConnection> {
  const [token, pass] = [config.token, config.password].map((secret) => secret && reveal(secret, env));
  const { creds, ...certificates } = filesOf(config, home);
  const servers = serversOf(config).filter((server) => server !== null);
  const first = Math.floor(Math.random() * servers.length);
  const failures: string[] = [];
  for (const server of [...servers.slice(first), ...servers.slice(0, first)]) {
    // Without `host`, the certificate of a server that is named by its IP address is checked against "localhost".
    const tls = { ...certificates, host: server.hostname.replace(/^\[|\]$/g, "") };
    try {
      return await connect({
        servers: server.host,
        name: `${config.name}/${config.node}`,
        token,
        user: config.user,
        pass,
        authenticator: creds === undefined ? undefined : credsAuthenticator(Buffer.from(creds)),
        tls: config.tls || server.protocol === "tls:" ? tls : undefined,
        timeout: CONNECT_MS,
        pingInterval: PING_MS,
        ignoreClusterUpdates: true,
        noAsyncTraces: true,
        // A node has to make sure of its name before it serves on a new connection.
        reconnect: false,
      });
    } catch (error) {
      failures.push(`${server.host}: ${messageOf(error)}`);
    }
  }
  throw new MusterError("nats_unreachable", `No NATS server took the connection (${failures.sort().join("; ")}).`);
}
