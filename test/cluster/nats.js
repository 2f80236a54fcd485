// Real NATS servers on loopback, and a line to one that can be cut.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";

export const NATS_SERVER = [...process.env.PATH.split(delimiter), "/usr/sbin"]
  .map((folder) => join(folder, "nats-server"))
  .find(existsSync);
export const INSTALL = "nats-server is missing: sudo apt-get install nats-server, or brew install nats-server";

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

async function freePorts(count) {
  const servers = await Promise.all(Array.from({ length: count }, () => listening(createServer())));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

class Server {
  log = "";

  constructor(folder, name, port, settings) {
    Object.assign(this, { name, port, url: `nats://127.0.0.1:${port}`, file: join(folder, `${name}.conf`) });
    this.store = join(folder, name);
    const lines = [`server_name: ${name}`, `listen: "127.0.0.1:${port}"`, `jetstream { store_dir: "${this.store}" }`];
    writeFileSync(this.file, [...lines, settings].join("\n"));
  }

  start() {
    if (!NATS_SERVER) throw new Error(INSTALL);
    this.log = "";
    this.child = spawn(NATS_SERVER, ["-c", this.file], { stdio: ["ignore", "ignore", "pipe"] });
    return new Promise((resolve, reject) => {
      this.child.once("exit", () => reject(new Error(`nats-server ended: ${this.log}`)));
      this.child.stderr.on("data", (text) => (this.log += text).includes("Server is ready") && resolve());
    });
  }

  async kill() {
    if (this.child.kill("SIGKILL")) await once(this.child, "exit");
  }
}

/** One server, or a cluster of them. `settings` is added to each one's config. */
export async function startNats({ count = 1, settings = "" } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "muster-nats-"));
  const ports = await freePorts(2 * count);
  const routes = ports.slice(count).map((port) => `127.0.0.1:${port}`);
  const urls = JSON.stringify(routes.map((route) => `nats://${route}`));
  const servers = routes.map((route, index) => {
    const cluster = count > 1 ? `cluster { name: test, listen: "${route}", routes: ${urls} }` : "";
    return new Server(folder, `n${index}`, ports[index], `${cluster}\n${settings}`);
  });
  await Promise.all(servers.map((server) => server.start()));
  return {
    servers,
    urls: servers.map(({ url }) => url),
    async close() {
      await Promise.all(servers.map((server) => server.kill()));
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** A TCP proxy that counts its bytes. While it is cut, it swallows them and tells neither end, as a dead route does. */
export async function startProxy({ port }) {
  const sockets = new Set();
  let cut;
  const server = await listening(
    createServer({ noDelay: true }, (near) => {
      const far = connect({ port, host: "127.0.0.1", noDelay: true });
      for (const [from, to] of [
        [near, far],
        [far, near],
      ]) {
        sockets.add(from);
        from.on(
          "data",
          (bytes) => cut === "all" || (cut && from === near) || ((proxy.bytes += bytes.length), to.write(bytes)),
        );
        from.on("error", () => {}).on("close", () => sockets.delete(from) && !cut && to.end());
      }
    }),
  );
  const dropAll = () => sockets.forEach((socket) => socket.destroy());
  const proxy = {
    url: `nats://127.0.0.1:${server.address().port}`,
    bytes: 0,
    /** With "replies", the client still hears the server. */
    cut: (what = "all") => (cut = what),
    /** The connections that lost bytes are of no more use. */
    mend() {
      cut = undefined;
      dropAll();
    },
    close() {
      dropAll();
      server.close();
    },
  };
  return proxy;
}
