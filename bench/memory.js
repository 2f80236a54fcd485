import { setTimeout as sleep } from "node:timers/promises";
import { say } from "../dist/offline.js";
import { AS_WORKER, FLOOR, startMuster, turnAll, warmThreads, workerSetup } from "./hosts.js";
import { startRaw } from "./raw.js";
import { memoryOf, report } from "./support.js";

const TURNS = 10;

/** Reads the memory of these processes while the model holds a turn of each thread. */
async function inFlight(rig, threads, pids) {
  const { script } = rig.model;
  const answers = [];
  rig.model.script = () => new Promise((resolve) => answers.push(resolve));
  const turns = turnAll(threads);
  while (answers.length < threads.length) await sleep(50);
  await sleep(500);
  const readings = pids.map(memoryOf);
  for (const answer of answers) answer([say("Done.")]);
  await turns;
  rig.model.script = script;
  return readings;
}

const total = (readings, kind) => readings.reduce((sum, reading) => sum + reading[kind], 0);

/** One contender at a time: PSS divides the pages of the Codex binary among all that have it mapped. */
export async function memory(rig) {
  const setup = await workerSetup(rig);
  await rig.cli(["stop"]);
  // With its worker parked, the gateway serves `fleet` and maps no Codex.
  await rig.muster.gateway.status();

  async function raw(processes, options) {
    const hosts = await Promise.all(Array.from({ length: processes }, () => startRaw(rig, options)));
    const threads = [];
    for (const host of hosts) threads.push(...(await warmThreads(host, TURNS / processes)));
    const pids = hosts.map(({ pid }) => pid);
    return inFlight(rig, threads, pids).finally(() => Promise.all(hosts.map(async (host) => host.close())));
  }

  const rows = { [FLOOR]: await raw(1), [`${AS_WORKER}, x10`]: await raw(TURNS, { setup }) };
  await rig.cli(["stop"]);
  const threads = await warmThreads(await startMuster(rig), TURNS);
  const controllers = (await rig.muster.workers.list()).workers.flatMap(({ pid }) => pid ?? []);
  rows.muster = await inFlight(rig, threads, [(await rig.muster.gateway.status()).pid, ...controllers]);
  rows["  of which the gateway"] = rows.muster.slice(0, 1);
  for (const [title, kind] of [
    ["Memory (PSS), ten turns in flight", "pss"],
    ["The anonymous part of it", "anonymous"],
  ])
    report(title, "MB", Object.fromEntries(Object.entries(rows).map(([name, row]) => [name, [total(row, kind)]])));
}
