import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { calling } from "../test/support/rig.js";
import { workerFoldersOf } from "../test/support/workers.js";
import { turnOf } from "./hosts.js";
import { cpuOf, interleave, median, memoryOf, timed } from "./support.js";

const kilobytesIn = (path) => Number.parseInt(execFileSync("du", ["-sk", path], { encoding: "utf8" }));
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

async function printMedians(title, calls) {
  const samples = await interleave(
    21,
    Object.fromEntries(Object.entries(calls).map(([name, call]) => [name, () => timed(call)])),
  );
  console.log(
    `  ${title}: ${Object.entries(samples)
      .map(([name, values]) => `${name} ${median(values).toFixed(1)} ms`)
      .join(", ")}`,
  );
}

export const growth = {
  async long(rig) {
    await rig.connect();
    await rig.hire();
    const pid = await gatewayPid(rig);
    console.log("\nOne thread of 1,000 turns");
    for (let hundred = 1; hundred <= 10; hundred++) {
      const before = cpuOf(pid);
      for (let turn = 0; turn < 100; turn++) await turnOf(rig.muster, "api");
      await rig.muster.workers.tools({ worker: "api" });
      const trace = kilobytesIn(join(workerFoldersOf(rig)[0], "trace"));
      console.log(
        `  to turn ${hundred * 100}: ${((cpuOf(pid) - before) / 100).toFixed(1)} ms of gateway CPU a turn, ${trace} kB of trace`,
      );
    }
  },

  async parked(rig) {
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
    await printMedians("listing", { library: () => rig.muster.workers.list(), command: () => rig.cli(["workers"]) });
    const [folder] = workerFoldersOf(rig);
    const own =
      kilobytesIn(join(rig.home, "private/muster.db")) / 1000 +
      kilobytesIn(folder) -
      kilobytesIn(join(folder, "home")) +
      kilobytesIn(join(folder, "home/config.toml"));
    console.log(
      `  gateway ${memoryOf(await gatewayPid(rig)).pss.toFixed(0)} MB; disk for each: Muster ${own.toFixed(0)} kB, Codex ${kilobytesIn(join(folder, "home"))} kB`,
    );
  },

  async fifty(rig) {
    await rig.connect();
    for (let index = 0; index < 50; index++) await rig.hire(`w${index}`);
    console.log("\n50 live workers");
    for (let round = 0; round < 3; round++) {
      let receipts;
      const ms = await timed(async () => ({ receipts } = await rig.muster.workers.refresh()));
      console.log(
        `  ${receipts.filter(({ outcome }) => outcome === "catalog-refreshed").length} refreshed in ${ms.toFixed(0)} ms`,
      );
    }
    const pid = await gatewayPid(rig);
    await sleep(15_000);
    const before = cpuOf(pid);
    await sleep(20_000);
    console.log(`  the idle gateway used ${cpuOf(pid) - before} ms of CPU in 20 s`);
  },

  async stored(rig) {
    await rig.connect();
    await rig.hire();
    const { id } = await rig.refresh();
    await rig.turn([["mcp__fleet.message_lead", { text: "A report." }]]);
    rig.model.script = calling();
    const lookUps = {
      receipt: () => rig.muster.receipts.get({ id }),
      "receipt page": () => rig.muster.receipts.list({ limit: 1 }),
      "inbox page": () => rig.muster.reports.inbox({ limit: 1 }),
    };
    console.log("\nReports and receipts (copies of one real record of each)");
    await printMedians("1 of each", lookUps);
    await withDatabase(rig, (db) => {
      for (const table of ["reports", "receipts"]) copyRow(db, table, 100_000, () => ({ id: randomUUID() }));
    });
    await printMedians("100,000 of each", lookUps);
  },
};
