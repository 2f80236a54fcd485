import { statSync } from "node:fs";
import { codexCommand } from "../codex/binary.ts";
import { Connection } from "../codex/connection.ts";
import { startController, type Controller } from "../codex/controller.ts";
import type { HomePlan } from "../codex/derive.ts";
import { DerivedHome } from "../codex/home.ts";
import { resumeThread, startThread, type ThreadPlan } from "../codex/open-thread.ts";
import { fleetUrlOf, namedVariables, readSettings, type Settings } from "../codex/settings.ts";
import type { Thread } from "../codex/thread.ts";
import { codeOf, messageOf, MusterError } from "../protocol/errors.ts";
import { environmentOf } from "../support/processes.ts";
import { advertise } from "./advertise.ts";
import { controllerEnv, threadToolSettings, withCommandEnv } from "./setup.ts";
import type { Worker } from "./worker.ts";

/** A worker's process, and its thread in it. */
export interface Session {
  controller: Controller;
  thread: Thread;
}

type Prepare = (connection: Connection) => void;

export function requireFolder(cwd: string, remedy = "Create it, or give an existing one with --cwd."): void {
  if (statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) return;
  throw new MusterError("folder_not_found", `${cwd} is not a folder. ${remedy}`);
}

/** Codex would run a turn in a folder that has gone, and fail each of its commands. */
export function requireOwnFolder({ name, record }: Worker): void {
  requireFolder(record.options.cwd, `Restore it, or retire ${name} and hire a worker in another.`);
}

export function homePlanOf(worker: Worker): HomePlan {
  const { site, record, host } = worker;
  const { codexHome, cwd, trust, sandbox, network } = record.options;
  return {
    site,
    ownerHome: codexHome,
    cwd,
    trust,
    generations: record.generations,
    confinement: { deny: host.layout.home, sandbox, network },
    fleetUrl: host.fleet.url,
    adjust: (config) => withCommandEnv(worker, config),
  };
}

function threadPlanOf(worker: Worker, settings: Settings): ThreadPlan {
  const { record, host } = worker;
  return {
    settings,
    cwd: record.options.cwd,
    fleetToken: host.fleet.tokenFor(record.id),
    config: threadToolSettings(worker),
  };
}

async function openThread(worker: Worker, connection: Connection, settings: Settings): Promise<Thread> {
  const { threadId, name, options } = worker.record;
  const plan = threadPlanOf(worker, settings);
  if (threadId) return resumeThread(connection, threadId, plan);
  const { specs, instructions, frozen } = await advertise(worker, connection, settings);
  const thread = await startThread(connection, {
    ...plan,
    name,
    model: options.model,
    instructions,
    dynamicTools: specs,
  });
  Object.assign(worker.record, { threadId: thread.id, model: thread.model, dynamicTools: frozen });
  return thread;
}

/** Starts a process from the owner's present config, and starts or resumes the worker's thread in it. */
export async function launchSession(worker: Worker, prepare: Prepare): Promise<Session> {
  const { host, site, record } = worker;
  requireOwnFolder(worker);
  const command = codexCommand(host.config().codex.command, host.layout.home);
  const home = new DerivedHome(homePlanOf(worker));
  home.write();
  home.shareRules();
  setImmediate(() => host.fleet.prepare());
  const { controller, connection } = await startController(
    { command, site, cwd: record.options.cwd, env: controllerEnv(worker) },
    prepare,
  );
  try {
    const [settings] = await Promise.all([
      home.complete(connection),
      home.requireLogin(connection).catch(afterConfig(connection, home)),
    ]);
    record.variables = namedVariables(settings);
    return { controller, thread: await openThread(worker, connection, settings) };
  } catch (cause) {
    connection.close();
    if (codeOf(cause) !== "codex_refused") throw cause;
    throw new MusterError(
      "thread_start_failed",
      `Codex could not open the thread of ${record.name}: ${messageOf(cause)}`,
      { cause },
    );
  }
}

/** A config that Codex rejects also makes it look logged out, and the config is the cause to name. */
function afterConfig(connection: Connection, home: DerivedHome): (error: unknown) => Promise<never> {
  return async (error) => {
    await readSettings(connection, home.plan);
    throw error;
  };
}

/** Connects to a process that an earlier connection left running. */
export async function adoptSession(worker: Worker, controller: Controller, prepare: Prepare): Promise<Session> {
  const connection = await Connection.open(controller.socket, prepare);
  try {
    const settings = await readSettings(connection, homePlanOf(worker)).catch((error: unknown): Settings => {
      // A project's config that was broken meanwhile must not cost the turn in flight.
      if (codeOf(error) === "codex_config_invalid") return { values: {}, layers: [] };
      throw error;
    });
    const knownServers = worker.exposure.record.servers.map(({ name }) => name);
    const thread = await resumeThread(connection, worker.record.threadId, {
      ...threadPlanOf(worker, settings),
      knownServers,
    });
    return { controller, thread };
  } catch (error) {
    connection.close();
    throw error;
  }
}

/** An adopted process keeps the environment and the fleet address of the gateway that started it. */
export function isOutdated(worker: Worker, { controller, thread }: Session): boolean {
  const env = controllerEnv(worker);
  const inherited = new Set(environmentOf(controller.process.pid));
  const isNew = (name: string): boolean => env[name] !== undefined && !inherited.has(`${name}=${env[name]}`);
  return fleetUrlOf(thread.settings) !== worker.host.fleet.url || namedVariables(thread.settings).some(isNew);
}
