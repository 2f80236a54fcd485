// The contenders. Each starts as a host, which opens threads, which take turns.
import { setupOfWorker, startRaw } from "./raw.js";
import { mapValues } from "./support.js";

export const FLOOR = "raw, worker's profile";
export const AS_WORKER = "raw, set up as a worker";

export async function turnOf(muster, worker) {
  const { runId } = await muster.agent.send({ worker, text: "Go on." });
  const { status, error } = await muster.agent.wait({ runId });
  if (status !== "completed") throw new Error(error?.message ?? status);
}

let hired = 0;

export async function startMuster(rig) {
  const muster = rig.muster ?? (await rig.connect());
  const names = [];
  async function thread() {
    const { name } = await rig.hire(`w${hired++}`);
    names.push(name);
    return { turn: () => turnOf(muster, name) };
  }
  return { thread, close: () => Promise.all(names.map((worker) => muster.workers.retire({ worker }))) };
}

/** Hires the worker whose setup raw Codex is given. It stays, so that its token is good at `fleet`. */
export async function workerSetup(rig) {
  await (await (await startMuster(rig)).thread()).turn();
  return setupOfWorker(rig);
}

export const hostsFor = (rig, peers, setup) => ({
  [FLOOR]: () => startRaw(rig),
  "raw, plain": () => startRaw(rig, { denies: false }),
  ...(setup && { [AS_WORKER]: () => startRaw(rig, { setup }) }),
  muster: () => startMuster(rig),
  ...Object.fromEntries(Object.entries(peers).map(([name, start]) => [name, () => start(rig)])),
});

/** Opens `count` threads on a host, each with three turns behind it. */
export async function warmThreads(host, count, options) {
  const opened = [];
  for (let index = 0; index < count; index++) {
    opened.push(await host.thread(options));
    for (let turn = 0; turn < 3; turn++) await opened[index].turn();
  }
  return opened;
}

export async function warmed(starters, count, options) {
  const hosts = await mapValues(starters, (start) => start());
  const threads = {};
  for (const [name, host] of Object.entries(hosts)) threads[name] = await warmThreads(host, count, options);
  return { hosts, threads, close: () => mapValues(hosts, (host) => host.close()) };
}

export const turnAll = (threads) => Promise.all(threads.map((thread) => thread.turn()));
