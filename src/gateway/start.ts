import { once } from "node:events";
import { mkdirSync, realpathSync, rmSync } from "node:fs";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { resolve } from "node:path";
import { codeOf, messageOf, MusterError } from "../protocol/errors.ts";
import { tryLock } from "../store/database.ts";
import type { SettingStore } from "../store/settings.ts";
import { openStore } from "../store/store.ts";
import { replaceFile } from "../support/files.ts";
import { layoutOf, musterHome, type Layout } from "../support/paths.ts";
import { within } from "../support/signal.ts";
import { requireDeclarable } from "../toolkit/invoke.ts";
import { addBuiltInTools } from "../tools/built-in.ts";
import type { Services } from "../tools/services.ts";
import { currentConfig } from "./config.ts";
import { Credentials } from "./credentials.ts";
import { dispatchTo, standalone, type Dispatch } from "./dispatch.ts";
import { fenced } from "./fence.ts";
import { handlersFor } from "./handlers.ts";
import { FLEET_PATH, serveRoutes, type Routes } from "./http.ts";
import { openLog } from "./log.ts";
import type { Gateway, GatewayOptions } from "./options.ts";
import { assemble } from "./services.ts";

/** A controller that does not respond must not keep the gateway from serving the others. */
const ADOPTION_MS = 5000;
const LAST_REPLIES_MS = 500;

function prepareHome(home: string): Layout {
  try {
    mkdirSync(layoutOf(home).workers, { recursive: true, mode: 0o700 });
    return layoutOf(realpathSync(home));
  } catch (cause) {
    throw new MusterError(
      "home_unusable",
      `${home} cannot be Muster's home (${messageOf(cause)}). Set MUSTER_HOME to a folder that you can write.`,
      { cause },
    );
  }
}

/** Takes the port of the gateway before, where running workers expect to find `fleet`. */
async function listen(server: Server, settings: SettingStore): Promise<string> {
  const on = (port: number): Promise<unknown> => once(server.listen(port, "127.0.0.1"), "listening");
  await on(Number(settings.get("port") ?? 0)).catch((error: unknown) =>
    codeOf(error) === "EADDRINUSE" ? on(0) : Promise.reject(error),
  );
  const { port } = server.address() as AddressInfo;
  settings.set("port", String(port));
  return `http://127.0.0.1:${port}`;
}

const loadFleet = (): Promise<typeof import("./fleet-endpoint.ts")> => import("./fleet-endpoint.ts");

function fleetRoute(services: Services, credentials: Credentials): Routes["serveFleet"] {
  return async (request, response) => {
    const worker = services.roster.withId(credentials.workerIdOf(request));
    if (!worker) throw new MusterError("unauthorized", "This is not the token of a worker.");
    const { serveFleet } = await loadFleet();
    await serveFleet(services, worker.caller, request, response);
  };
}

export async function startGateway({
  env = process.env,
  home = musterHome(env),
  tools = [],
}: GatewayOptions = {}): Promise<Gateway> {
  const layout = prepareHome(resolve(home));
  const config = currentConfig(layout.config);
  const { cluster: clustered } = config();
  const clusterModule = clustered && (await import("../cluster/index.ts"));
  const unlock = tryLock(layout.lock);
  if (!unlock)
    throw new MusterError(
      "gateway_running",
      `A gateway is running for ${layout.home} already. \`muster stop\` ends it.`,
    );

  const server = createServer({ keepAliveTimeout: 0 });
  const cleanUps: (() => unknown)[] = [unlock, () => server.close()];
  const closing = new AbortController();
  let keepsWorkers = true;
  let stopping: Promise<void> | undefined;

  function stop(keepWorkers: boolean): Promise<void> {
    return (stopping ??= (async () => {
      keepsWorkers = keepWorkers;
      if (keepWorkers) closing.abort(new MusterError("gateway_restarting", "The gateway is restarting."));
      for (const cleanUp of cleanUps.toReversed()) await cleanUp();
    })());
  }

  try {
    const store = openStore(layout.database);
    cleanUps.push(() => store.db.close());
    const credentials = new Credentials(layout.token);
    const log = openLog(layout.log);
    const url = await listen(server, store.settings);
    const fleet = {
      url: url + FLEET_PATH,
      tokenFor: (id: string) => credentials.tokenFor(id),
      prepare: () => void loadFleet().catch(() => {}),
    };
    const services = assemble({ layout, env, config, log, store, fleet }, (...call) => dispatch(...call));
    const builtIn = addBuiltInTools(services);
    tools.forEach(requireDeclarable);
    services.host.tools.add(...tools);
    const local = fenced(services, dispatchTo({ ...handlersFor(services, { url, stop }), ...builtIn.handlers }));
    const cluster = clustered && clusterModule?.clusterAround(services, local, clustered);
    const dispatch: Dispatch = cluster?.dispatch ?? standalone(local);
    serveRoutes(server, {
      credentials,
      dispatch,
      serveFleet: fleetRoute(services, credentials),
      closing: closing.signal,
    });
    cleanUps.push(() => cluster?.close(!keepsWorkers));
    cleanUps.push(async () => {
      // Those who wait for a run hear how the stop ended it before they hear of the stop.
      await Promise.allSettled([services.roster.close(keepsWorkers ? "detach" : "stop"), builtIn.close()]);
      closing.abort(new MusterError("gateway_stopped", "The gateway was stopped."));
      rmSync(layout.address, { force: true });
      log.info({ keepsWorkers }, "gateway stopped");
    });

    const recovery = services.roster.recover();
    for (const worker of services.roster.all()) services.refresher.reconcile(worker);
    await Promise.all([within(ADOPTION_MS, recovery), cluster?.join()]);
    builtIn.start();
    replaceFile(layout.address, `${JSON.stringify({ pid: process.pid, url })}\n`);
    log.info({ pid: process.pid, url }, "gateway started");

    const closed = once(closing.signal, "abort").then(async () => {
      await Promise.resolve();
      await stopping;
      await within(LAST_REPLIES_MS, hangUp(server));
      server.closeAllConnections();
    });
    return {
      url,
      home: layout.home,
      token: credentials.ownerToken,
      closed,
      close: ({ keepWorkers = false } = {}) => stop(keepWorkers).then(() => closed),
    };
  } catch (error) {
    await stop(true);
    throw error;
  }
}

/** Resolves when the last replies have gone out. */
async function hangUp(server: Server): Promise<void> {
  await new Promise(setImmediate);
  server.closeIdleConnections();
  await new Promise((done) => server.close(done));
}
