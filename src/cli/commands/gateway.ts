import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { connect, type Muster } from "../../client/connect.ts";
import { isAlive } from "../../client/locate.ts";
import type { Output } from "../../protocol/operations.ts";
import { codeOf } from "../../protocol/errors.ts";
import { musterHome } from "../../support/paths.ts";
import { inert } from "../../support/terminal-text.ts";
import { addCommand, show, withGateway } from "../command.ts";

/** A gateway that is embedded in another program stops, and its process stays. */
const EXIT_MS = 1000;

interface Status extends Omit<Output<"gateway.status">, "seq"> {
  /** How many are in each state. */
  workers: Record<string, number>;
  warnings: string[];
}

/** Starts no gateway, and gives `undefined` when none runs. */
async function ifRunning<T>(work: (muster: Muster) => Promise<T>): Promise<T | undefined> {
  try {
    const muster = await connect({ start: false });
    return await work(muster).finally(() => muster.close());
  } catch (error) {
    if (codeOf(error) !== "gateway_not_running") throw error;
    return undefined;
  }
}

async function statusOf(muster: Muster): Promise<Status> {
  const [{ pid, url, home }, list] = await Promise.all([muster.gateway.status(), muster.workers.list()]);
  const workers: Status["workers"] = {};
  for (const state of list.workers.map((worker) => (worker.stale ? "unreachable" : worker.state)))
    workers[state] = (workers[state] ?? 0) + 1;
  return { pid, url, home, workers, warnings: list.warnings ?? [] };
}

async function showStatus(command: Command): Promise<void> {
  const status = await ifRunning(statusOf);
  if (!status)
    return show(command, { running: false, home: musterHome() }, ({ home }) => [
      inert(`No gateway is running for ${home}. Any command that needs one starts it.`),
    ]);
  const counts = Object.entries(status.workers).map(([state, amount]) => `${amount} ${state}`);
  await show(command, { running: true, ...status }, ({ pid, url, home }) => [
    inert(`The gateway of ${home} is running at ${url} (pid ${pid}).`),
    `Workers: ${counts.join(", ") || "none"}.`,
  ]);
}

/** Returns whether there was a gateway to stop. */
async function stopGateway(keepWorkers: boolean): Promise<boolean> {
  const { pid } = (await ifRunning((muster) => muster.gateway.stop({ keepWorkers }))) ?? {};
  if (pid === undefined) return false;
  for (const deadline = Date.now() + EXIT_MS; !keepWorkers && isAlive(pid) && Date.now() < deadline;) await sleep(5);
  return true;
}

async function stopEverything(): Promise<boolean> {
  while (!(await stopGateway(false))) {
    const { stopAbandoned } = await import("../../gateway/abandoned.ts");
    if (await stopAbandoned(musterHome())) return false;
    await sleep(100);
  }
  return true;
}

export function addGatewayCommands(program: Command): void {
  addCommand(program, "status", "Say whether the gateway is running, and count its workers by state", "status").action(
    (_flags: object, command: Command) => showStatus(command),
  );

  addCommand(
    program,
    "serve",
    "Run the gateway in the foreground; other commands start it in the background",
    "serve",
  ).action(async (_flags: object, command: Command) => {
    const [{ startGateway }, { serveUntilStopped }] = await Promise.all([
      import("../../gateway/start.ts"),
      import("../../gateway/foreground.ts"),
    ]);
    const gateway = await startGateway();
    const { url, home } = gateway;
    await show(command, { pid: process.pid, url, home }, () => [
      inert(`Serving ${home} at ${url}. Ctrl-C stops it and its workers' processes.`),
    ]);
    await serveUntilStopped(gateway);
  });

  addCommand(program, "stop", "Stop the gateway and the workers' processes; their threads are kept", "stop").action(
    async (_flags: object, command: Command) => {
      const wasRunning = await stopEverything();
      await show(command, { stopped: true, wasRunning }, () => [
        wasRunning ? "Stopped the gateway and its workers' processes." : "No gateway was running.",
      ]);
    },
  );

  addCommand(
    program,
    "restart",
    "Restart the gateway with this shell's environment; turns keep running",
    "restart",
  ).action(async (_flags: object, command: Command) => {
    await stopGateway(true);
    const status = await withGateway((muster) => muster.gateway.status());
    await show(command, status, ({ pid, url }) => [`The gateway is running at ${url} (pid ${pid}).`]);
  });
}
