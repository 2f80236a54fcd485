import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { workerFoldersOf } from "../test/support/workers.js";
import { AS_WORKER, turnOf, workerSetup } from "./hosts.js";
import { interfacesOf } from "./interfaces.js";
import { startRaw } from "./raw.js";
import { cpuOf, interleave, mapValues, median, memoryOf, report, timed } from "./support.js";

const kilobytesIn = (path) => Number.parseInt(spawnSync("du", ["-sk", path], { encoding: "utf8" }).stdout);
const gatewayPid = async (rig) => (await rig.muster.gateway.status()).pid;

/** Changes the stopped gateway's database. Growing it by real calls would take hours. */
async function withDatabase(rig, change) {
  await rig.cli(["stop"]);
  const db = new DatabaseSync(join(rig.home, "private/muster.db"));
  db.exec("BEGIN");
  change(db);
  db.exec("COMMIT");
  db.close();
}

/** Copies a table's first row, with the columns that `changes` gives. */
function copyRow(db, table, copies, changes) {
  const { seq: _seq, ...row } = db.prepare(`SELECT * FROM ${table} LIMIT 1`).get();
  const insert = db.prepare(
    `INSERT INTO ${table} (${Object.keys(row).join()}) VALUES (${Object.keys(row).fill("?").join()})`,
  );
  for (let index = 0; index < copies; index++) insert.run(...Object.values({ ...row, ...changes(index, row) }));
}

/** Times one operation through each interface, and prints the medians. */
async function timeEach(rig, title, operation, input) {
  const samplers = await mapValues(await interfacesOf(rig), (call) => () => timed(() => call(operation, input)));
  const medians = await mapValues(await interleave(21, samplers), (values) => `${median(values).toFixed(1)} ms`);
  console.log(
    `  ${title}: ${Object.entries(medians)
      .map((entry) => entry.join(" "))
      .join(", ")}`,
  );
}

/** Beside a raw thread of the same length, since Codex itself gets slower with each turn. */
export async function long(rig) {
  const raw = await startRaw(rig, { setup: await workerSetup(rig) });
  const floor = await raw.thread();
  const [{ name: worker }] = (await rig.muster.workers.list()).workers;
  const [pid, calls] = [await gatewayPid(rig), await interfacesOf(rig)];
  const samplers = await mapValues(calls, (call) => () => timed(() => call("turn", { worker, text: "Go on." })));
  const perRound = Object.keys(samplers).length;
  let [turns, mostTrace] = [0, 0];
  for (const from of [10, 1000]) {
    for (; turns < from; turns++) {
      await Promise.all([floor.turn(), turnOf(rig.muster, worker)]);
      mostTrace = Math.max(mostTrace, kilobytesIn(join(workerFoldersOf(rig)[0], "trace")));
    }
    async function rawTurns() {
      const times = [];
      while (times.length < perRound) times.push(await timed(floor.turn));
      return times[0];
    }
    const before = cpuOf(pid);
    report(`One thread, from turn ${from}`, "ms", await interleave(15, { [AS_WORKER]: rawTurns, ...samplers }));
    turns += 15 * perRound;
    const cpu = (cpuOf(pid) - before) / (15 * perRound);
    console.log(`  gateway CPU ${cpu.toFixed(1)} ms a turn; the trace has been at most ${mostTrace} kB`);
  }
  await raw.close();
}

export async function parked(rig) {
  await rig.connect();
  await rig.hire();
  await rig.turn();
  await withDatabase(rig, (db) => {
    copyRow(db, "workers", 999, (index, { body }) => ({
      id: `w${index}`,
      name: `w${index}`,
      body: JSON.stringify({ ...JSON.parse(body), id: `w${index}`, name: `w${index}` }),
    }));
    copyRow(db, "exposure", 999, (index) => ({ worker_id: `w${index}` }));
  });
  console.log("\n1,000 parked workers (999 are copies of one real record)");
  await timeEach(rig, "listing", "workers.list");
  const [folder] = workerFoldersOf(rig);
  const own =
    kilobytesIn(join(rig.home, "private/muster.db")) / 1000 +
    kilobytesIn(folder) -
    kilobytesIn(join(folder, "home")) +
    kilobytesIn(join(folder, "home/config.toml"));
  const { pss } = memoryOf(await gatewayPid(rig));
  const codex = kilobytesIn(join(folder, "home"));
  console.log(`  gateway ${pss.toFixed(0)} MB; disk for each: Muster ${own.toFixed(0)} kB, Codex ${codex} kB`);
}

export async function fifty(rig) {
  await rig.connect();
  for (let index = 0; index < 50; index++) await rig.hire(`w${index}`);
  console.log("\n50 live workers");
  for (const [name, call] of Object.entries(await interfacesOf(rig))) {
    let receipts;
    const ms = await timed(async () => ({ receipts } = await call("workers.refresh")));
    const refreshed = receipts.filter(({ outcome }) => outcome === "catalog-refreshed");
    console.log(`  ${name}: ${refreshed.length} refreshed in ${ms.toFixed(0)} ms`);
  }
  const pid = await gatewayPid(rig);
  await sleep(15_000);
  const before = cpuOf(pid);
  await sleep(20_000);
  console.log(`  the idle gateway used ${cpuOf(pid) - before} ms of CPU in 20 s`);
}

export async function stored(rig) {
  await rig.connect();
  await rig.hire();
  const { id } = await rig.refresh();
  await rig.turn([["mcp__fleet.message_lead", { text: "A report." }]]);
  let had = 1;
  // The smaller size fills a page too.
  for (const size of [1000, 100_000]) {
    await withDatabase(rig, (db) => {
      for (const table of ["reports", "receipts"]) copyRow(db, table, size - had, () => ({ id: randomUUID() }));
    });
    had = size;
    console.log(`\n${size} reports and as many receipts (copies of one real record of each)`);
    await timeEach(rig, "one receipt", "receipts.get", { id });
    await timeEach(rig, "30 receipts", "receipts.list", { limit: 30 });
    await timeEach(rig, "1,000 reports", "reports.inbox");
  }
}
