import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, messageOf, MusterError } from "../protocol/errors.ts";
import { ifPresent, readFrom } from "../support/files.ts";
import { endProcesses, familyOf, identify, isRunning, sessionOf, type ProcessId } from "../support/processes.ts";
import { Connection } from "./connection.ts";
import { MARK_VARIABLE, type Site } from "./site.ts";

/** A running app-server, described so that a later gateway can tell it from any other. */
export interface Controller {
  process: ProcessId;
  /** The socket itself; the site holds a link to it, whose own path may be too long to connect to. */
  socket: string;
  socketId: string;
}

export interface Launch {
  command: string;
  site: Site;
  cwd: string;
  env: NodeJS.ProcessEnv;
  isTraced?: boolean;
}

const START_MS = 30_000;
/** An idle Codex has saved its history. With stdio servers, 0.177.4 would linger for two seconds more. */
const DRAIN_MS = 250;
const KILL_MS = 5000;

function socketIdOf(path: string): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats && `${stats.dev}/${stats.ino}/${stats.mtimeMs}`;
}

function environmentFor({ site, env, isTraced = true }: Launch): NodeJS.ProcessEnv {
  // Through a proxy, the fleet server would be out of reach and its token in a stranger's hands.
  const isProxied = Object.keys(env).some((name) => /^(http|all)_proxy$/i.test(name));
  const direct = [env.NO_PROXY ?? env.no_proxy, "127.0.0.1"].filter(Boolean).join(",");
  return {
    ...env,
    ...(isProxied && { NO_PROXY: direct, no_proxy: direct }),
    CODEX_HOME: site.home,
    CODEX_SQLITE_HOME: undefined,
    CODEX_ROLLOUT_TRACE_ROOT: isTraced ? site.trace : undefined,
    [MARK_VARIABLE]: site.id,
  };
}

/**
 * Codex keeps links to itself under `tmp` in its home, and adds one to each sandbox. Inside a denied folder that fails
 * every approved command. With a file in the folder's place, Codex uses its own path, as it does in any temporary home.
 */
function preventHelperLinks({ home }: Site): void {
  rmSync(join(home, "tmp"), { recursive: true, force: true });
  writeFileSync(join(home, "tmp"), "");
}

async function spawnAppServer(launch: Launch): Promise<ChildProcess> {
  const { command, site, cwd } = launch;
  rmSync(site.socket, { force: true });
  preventHelperLinks(site);
  const log = openSync(site.log, "a", 0o600);
  try {
    const args = ["app-server", "--listen", `unix://${site.socket}`];
    // In a session of its own, it outlives the gateway and its terminal.
    const child = spawn(command, args, {
      cwd,
      env: environmentFor(launch),
      detached: true,
      stdio: ["ignore", log, log],
    });
    await once(child, "spawn");
    child.unref();
    return child;
  } catch (cause) {
    const problem = codeOf(cause) === "ENOENT" ? "does not exist" : `cannot be run (${messageOf(cause)})`;
    throw new MusterError(
      "codex_not_found",
      `The Codex binary ${command} ${problem}. Correct [codex] command in Muster's config.toml, or remove it to use the Codex that comes with Muster.`,
      { cause },
    );
  } finally {
    closeSync(log);
  }
}

/** Starts an app-server and connects to it. On failure, `stopController` clears away what is left. */
export async function startController(
  launch: Launch,
  prepare?: (connection: Connection) => void,
): Promise<{ controller: Controller; connection: Connection }> {
  const logStart = statSync(launch.site.log, { throwIfNoEntry: false })?.size ?? 0;
  const child = await spawnAppServer(launch);
  const process = identify(child.pid ?? 0);
  const deadline = Date.now() + START_MS;
  while (process && child.exitCode === null && child.signalCode === null && Date.now() < deadline) {
    const socket = ifPresent(() => realpathSync(launch.site.socket));
    if (socket) {
      const connection = await Connection.open(socket, prepare);
      return { controller: { process, socket, socketId: socketIdOf(socket) ?? "" }, connection };
    }
    await sleep(2);
  }
  const output = readFrom(launch.site.log, logStart, 2000).toString().trim();
  throw new MusterError(
    "codex_start_failed",
    `\`${launch.command} app-server\` did not start listening. Muster needs Codex 0.161.0 or later. ${output ? `It printed: ${output}` : "It printed nothing."}`,
  );
}

/** Whether both the process and the socket are still the ones that were started. */
export function isOriginal({ process, socket, socketId }: Controller, site: Site): boolean {
  return isRunning(process) && ifPresent(() => realpathSync(site.socket)) === socket && socketIdOf(socket) === socketId;
}

/** Kills every process that was started from these sites, also those that have left their parents. */
export async function sweep(sites: Site[]): Promise<void> {
  const marks = new Set(sites.map(({ id }) => `${MARK_VARIABLE}=${id}`));
  await endProcesses(familyOf(undefined, marks), "SIGKILL", KILL_MS);
}

/** Ends an app-server with its descendants. One that is gone already, or was never confirmed, is swept up after. */
export async function stopController(site: Site, controller: Controller | undefined): Promise<void> {
  const socket = controller?.socket ?? ifPresent(() => realpathSync(site.socket));
  if (controller && isRunning(controller.process)) {
    const family = familyOf(controller.process);
    await endProcesses(family, "SIGTERM", DRAIN_MS);
    await endProcesses([...family, ...familyOf(controller.process)], "SIGKILL", KILL_MS);
    // A sandbox that lost its parent while it was being set up waits for ever, and carries no mark.
    await endProcesses(sessionOf(controller.process), "SIGKILL", KILL_MS);
  } else {
    await sweep([site]);
  }
  // Codex keeps the socket and its lock in a temporary folder, named after the site, and leaves them there.
  for (const leftover of socket ? [socket, `${socket}.lock`] : []) rmSync(leftover, { force: true });
}
