import { fork } from "node:child_process";
import { once } from "node:events";
import { callTool, say, toolResults } from "../dist/offline.js";
import { FLOOR, hostsFor, startMuster, turnAll, warmed, workerSetup } from "./hosts.js";
import { startRaw } from "./raw.js";
import { interleave, mapValues, report, timed } from "./support.js";

const ROUNDS = 100;

export async function warm(rig, peers) {
  const { threads, close } = await warmed(hostsFor(rig, peers, await workerSetup(rig)), 1);
  const samplers = await mapValues(threads, (opened) => () => timed(opened[0].turn));
  report("Warm turn", "ms", await interleave(ROUNDS, samplers));
  await close();
}

export async function tool(rig) {
  await once(fork(new URL("embedder.js", import.meta.url), { env: rig.env }), "message");
  const { threads, close } = await warmed(hostsFor(rig, {}, await workerSetup(rig)), 1, { hasTool: true });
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
  const samplers = await mapValues(threads, (opened) => () => opened[0].turn().then(() => answeredAt - calledAt));
  report("Host tool round trip, from the model's call to its next request", "ms", await interleave(ROUNDS, samplers));
  await close();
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
