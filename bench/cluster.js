// These need nats-server.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { stringify } from "smol-toml";
import { startGateway } from "../dist/index.js";
import { startNats, startProxy } from "../test/cluster/nats.js";
import { Rig } from "../test/support/rig.js";
import { turnOf } from "./hosts.js";
import { interleave, median, report, timed } from "./support.js";

const TURNS = 60;
const NODE_COUNTS = [25, 50, 100];
const WORKERS_PER_NODE = 100;
/** Three heartbeats. */
const TRAFFIC_MS = 15_000;

const show = (label, value) => console.log(`  ${label.padEnd(62)}${value}`);
const cleanUps = [];

async function kept(starting) {
  const started = await starting;
  cleanUps.push(() => started.close());
  return started;
}

/** A gateway in a process of its own, once it has joined. */
async function machine(node, url) {
  const rig = await kept(Rig.create({ musterConfig: { cluster: { url, node } } }));
  await rig.connect();
  while ((await rig.muster.nodes.describe({ node })).problem) await sleep(100);
  return rig;
}

/** Real Codex on both nodes, which use different servers. The model answers at once, so the hop counts in full. */
async function turn() {
  const { urls } = await kept(startNats({ count: 3 }));
  const [a, b] = [await machine("a", urls[0]), await machine("b", urls[1])];
  await Promise.all([a.hire(), b.hire()]);
  const turnOn = (worker) => () => timed(() => turnOf(a.muster, worker));
  const samplers = { local: turnOn("api"), "on another node": turnOn("api@b") };
  await interleave(5, samplers);
  report("Warm turn in a cluster", "ms", await interleave(TURNS, samplers));
}

/** A real gateway in this process, whose workers are parked copies of one record and have no Codex behind them. */
async function simulatedNode(template, node, url) {
  const home = join(template.root, "nodes", node);
  mkdirSync(join(home, "private"), { recursive: true });
  writeFileSync(join(home, "config.toml"), stringify({ cluster: { url, node } }));
  const source = new DatabaseSync(join(template.home, "private/muster.db"));
  source.prepare("VACUUM INTO ?").run(join(home, "private/muster.db"));
  const record = JSON.parse(source.prepare("SELECT body FROM workers").get().body);
  source.close();
  const db = new DatabaseSync(join(home, "private/muster.db"));
  db.exec("BEGIN; DELETE FROM workers; DELETE FROM settings");
  for (let index = 0; index < WORKERS_PER_NODE; index++) {
    const worker = { ...record, id: `w_${node}_${index}`, name: `w${index}`, threadId: crypto.randomUUID() };
    db.prepare("INSERT INTO workers VALUES (?, ?, ?)").run(worker.id, worker.name, JSON.stringify(worker));
  }
  db.exec("COMMIT");
  db.close();
  return kept(startGateway({ home, env: template.env }));
}

async function showListing(label, rig, isStale) {
  const check = ({ workers }) => {
    const listed = workers.filter(({ stale = false }) => stale === isStale).length;
    if (listed !== NODE_COUNTS.at(-1) * WORKERS_PER_NODE) throw new Error(`${listed} workers were listed.`);
  };
  const ways = {
    library: async () => check(await rig.muster.workers.list()),
    "muster workers --json": async () => check((await rig.cli(["workers", "--json"])).json),
    "muster workers": () => rig.cli(["workers"]),
    "muster nodes": () => rig.cli(["nodes"]),
  };
  for (const [way, list] of Object.entries(ways)) {
    const times = [];
    for (let round = 0; round < 5; round++) times.push(await timed(list));
    show(`${label}, ${way}: first, median of 5`, `${times[0].toFixed(0)} ms, ${median(times).toFixed(0)} ms`);
  }
}

async function scale() {
  console.log("\nA cluster of simulated nodes");
  const { urls, servers } = await kept(startNats({ count: 3 }));
  const proxies = await Promise.all(servers.map((server) => kept(startProxy(server))));
  const carried = () => proxies.reduce((sum, { bytes }) => sum + bytes, 0);
  const template = await kept(Rig.create());
  await template.hire();
  await template.gateway.close();
  const viewer = await machine("viewer", urls);

  const gateways = [];
  for (const count of NODE_COUNTS) {
    while (gateways.length < count)
      gateways.push(await simulatedNode(template, `n${gateways.length}`, proxies[gateways.length % 3].url));
    await sleep(1000);
    const before = carried();
    const seconds = (await timed(() => sleep(TRAFFIC_MS))) / 1000;
    const rate = (carried() - before) / seconds;
    show(
      `background traffic of ${count} nodes: all, each`,
      `${(rate / 1000).toFixed(0)} kB/s, ${(rate / count).toFixed(0)} B/s`,
    );
  }
  await showListing("nodes online", viewer, false);
  for (const gateway of gateways) await gateway.close({ keepWorkers: true });
  await showListing("nodes gone", await machine("newcomer", urls), true);
}

const clearingUp = (measure) => async () => {
  try {
    await measure();
  } finally {
    for (const cleanUp of cleanUps.splice(0).toReversed()) await cleanUp();
  }
};

export const remote = clearingUp(turn);
export const nodes = clearingUp(scale);
