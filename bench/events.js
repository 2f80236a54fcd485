import { setTimeout as sleep } from "node:timers/promises";
import { addressOf } from "../test/operate/clients.js";
import { gatewayMegabytes, inPieces, tally } from "../test/operate/fan-out.js";
import { Rig } from "../test/support/rig.js";
import { cpuOf } from "./support.js";

/** Codex drops a connection that falls tens of thousands of pieces behind, so more than this takes several runs. */
const PER_RUN = 10_000;

const gatewayCpuSeconds = (rig) => cpuOf(addressOf(rig).pid) / 1000;

async function measure(events, readers, stopped) {
  const rig = await Rig.create({ modelOptions: { capture: false } });
  try {
    await rig.connect();
    await rig.hire();
    await rig.turn();
    const { seq } = await rig.muster.gateway.status();
    const all = await Promise.all(Array.from({ length: readers + stopped }, () => tally(rig, seq)));
    for (const { socket } of all.slice(readers)) socket.pause();
    const before = gatewayMegabytes(rig);
    let peak = before;
    const sampling = setInterval(() => (peak = Math.max(peak, gatewayMegabytes(rig))), 200).unref();

    const [start, cpuBefore] = [performance.now(), gatewayCpuSeconds(rig)];
    for (let left = events; left > 0; left -= PER_RUN) {
      rig.model.script = () => inPieces(Math.min(left, PER_RUN), "word ");
      await rig.muster.agent.wait({ runId: (await rig.muster.agent.send({ worker: "api", text: "Go." })).runId });
    }
    while (all.slice(0, readers).some(({ pieces }) => pieces < events)) await sleep(5);
    const seconds = (performance.now() - start) / 1000;
    clearInterval(sampling);
    peak = Math.max(peak, gatewayMegabytes(rig));
    const faults = all.reduce((sum, { outOfOrder }) => sum + outOfOrder, 0);
    console.log(
      `  ${events} events, ${readers} reading and ${stopped} stopped: ${seconds.toFixed(1)} s, gateway CPU ${(gatewayCpuSeconds(rig) - cpuBefore).toFixed(1)} s, ${faults} out of order, gateway RSS ${before.toFixed(0)} MB, at most ${peak.toFixed(0)} MB`,
    );
    for (const { socket } of all) socket.terminate();
  } finally {
    await rig.close();
  }
}

export async function fanOut() {
  console.log("\nOne streamed answer to WebSocket clients");
  await measure(10_000, 1, 0);
  await measure(10_000, 50, 0);
  await measure(10_000, 1, 49);
  await measure(100_000, 10, 0);
}
