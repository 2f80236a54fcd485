import { fork } from "node:child_process";
import { once } from "node:events";
import { callTool, say, toolResults } from "../dist/offline.js";
import { FLOOR, hostsFor, startMuster, turnAll, warmed, workerSetup } from "./hosts.js";
import { startRaw } from "./raw.js";
import { interleave, mapValues, report, timed } from "./support.js";

const BATCHES = 8;
const ROUNDS = 20;

/** Each batch has new processes and threads: two processes of one kind differ by a few per cent for all their life. */
async function inBatches(starters, options, sample) {
  const all = await mapValues(starters, () => []);
  for (let batch = 0; batch < BATCHES; batch++) {
    const { threads, close } = await warmed(starters, 1, options);
    const samples = await interleave(ROUNDS, await mapValues(threads, (opened) => () => sample(opened[0])));
    for (const [name, values] of Object.entries(samples)) all[name].push(...values);
    await close();
  }
  return all;
}

export async function warm(rig, peers) {
  const starters = hostsFor(rig, peers, await workerSetup(rig));
  report("Warm turn", "ms", await inBatches(starters, {}, ({ turn }) => timed(turn)));
}

/** Like the floor's thread, its workers declare one dynamic tool. Codex pays for each declaration in every request. */
async function withOnlyNoop(rig, { thread: { dynamicTools } }) {
  const host = await startMuster(rig);
  const others = dynamicTools[0].tools.map(({ name }) => name).filter((name) => name !== "noop");
  async function thread() {
    rig.configureMuster({ codexDynamicToolsExclude: others });
    return host.thread().finally(() => rig.configureMuster({ codexDynamicToolsExclude: [] }));
  }
  return { ...host, thread };
}

export async function tool(rig) {
  await once(fork(new URL("embedder.js", import.meta.url), { env: rig.env }), "message");
  const setup = await workerSetup(rig);
  const starters = { ...hostsFor(rig, {}, setup), "muster, that tool alone": () => withOnlyNoop(rig, setup) };
  let [calledAt, answeredAt] = [0, 0];
  rig.model.script = (request) => {
    const now = performance.now();
    const [result] = toolResults(request);
    if (result === undefined) {
      calledAt = now;
      return [callTool(request, "muster.noop")];
    }
    if (!result.endsWith("ok")) throw new Error(result);
    answeredAt = now;
    return [say(result)];
  };
  const samples = await inBatches(starters, { hasTool: true }, ({ turn }) => turn().then(() => answeredAt - calledAt));
  report("Host tool round trip, from the model's call to its next request", "ms", samples);
}

export async function ten(rig, peers) {
  const { threads, close } = await warmed(hostsFor(rig, peers), 10);
  const samplers = await mapValues(threads, (opened) => () => timed(() => turnAll(opened)));
  report("Ten turns at once", "ms", await interleave(12, samplers));
  await close();
}

export async function refresh(rig) {
  rig.server("notes", { tools: ["find", "add"] });
  const { hosts, threads, close } = await warmed({ [FLOOR]: () => startRaw(rig), muster: () => startMuster(rig) }, 1);
  const { request } = hosts[FLOOR];
  async function raw() {
    await request("config/value/write", {
      keyPath: "mcp_servers.notes.env.GENERATION",
      value: crypto.randomUUID(),
      mergeStrategy: "upsert",
    });
    await request("config/mcpServer/reload");
    await request("mcpServerStatus/list", {
      threadId: threads[FLOOR][0].threadId,
      serverName: "notes",
      detail: "toolsAndAuthOnly",
    });
  }
  const muster = () => rig.muster.workers.refresh({ servers: ["notes"] });
  report(
    "Refresh one worker's stdio server",
    "ms",
    await interleave(20, { "raw write, reload, list": () => timed(raw), muster: () => timed(muster) }),
  );
  await close();
}
