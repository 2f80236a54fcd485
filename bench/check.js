// `muster check` against its floor, and with 2,000 tools.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { CLI } from "../test/support/rig.js";
import { startRaw } from "./raw.js";
import { interleave, median, memoryOf, report, timed } from "./support.js";

const MODELS = ["gpt-6-sol", "gpt-5.5", "unlisted-model"];

function serverWith(rig, toolCount) {
  const field = (name) => [name, { type: "string", description: `The ${name} of the record.` }];
  const properties = Object.fromEntries(["id", "title", "body", "owner"].map(field));
  const tools = Array.from({ length: toolCount }, (_, n) => ({
    name: `tool_${n}`,
    description: `Works on records of kind ${n}. `.repeat(6),
    inputSchema: { type: "object", properties },
  }));
  return rig.serverEntry(`with-${toolCount}`, { tools });
}

/** A cold start and one turn of Codex with no server, and then the server's start and listing. */
async function floor(rig, model, { command, args }) {
  rig.configureCodex({ model, mcp_servers: {} });
  let raw, server;
  const ms = await timed(async () => {
    await (await (raw = await startRaw(rig, { denies: false })).thread()).turn();
    server = spawn(command, args, { env: {}, stdio: ["pipe", "pipe", "ignore"] });
    const replies = createInterface({ input: server.stdout });
    for (const [id, method] of ["initialize", "tools/list"].entries()) {
      server.stdin.write(`${JSON.stringify({ id: id + 1, method, params: {} })}\n`);
      await once(replies, "line");
    }
  });
  server.kill();
  await raw.close();
  return ms;
}

/** The PSS of a process, alone and with its descendants. Any of them may end meanwhile. */
function familyMemoryOf(pid) {
  try {
    const own = memoryOf(pid).pss;
    const children = readdirSync(`/proc/${pid}/task`).flatMap(
      (task) => readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").match(/\d+/g) ?? [],
    );
    return { own, all: children.reduce((sum, child) => sum + familyMemoryOf(child).all, own) };
  } catch {
    return { own: 0, all: 0 };
  }
}

async function runCheck(rig, model, server, toolCount, watchMemory) {
  rig.configureCodex({ model, mcp_servers: { bench: server } });
  const began = performance.now();
  const child = spawn(process.execPath, [CLI, "check", "--json"], { env: rig.env, cwd: rig.project });
  const peak = { own: 0, all: 0 };
  const sample = () => {
    for (const [key, megabytes] of Object.entries(familyMemoryOf(child.pid)))
      peak[key] = Math.max(peak[key], megabytes);
  };
  const sampler = watchMemory ? setInterval(sample, 15) : undefined;
  const [output] = await Promise.all([text(child.stdout), once(child, "exit")]);
  const ms = performance.now() - began;
  clearInterval(sampler);
  if (JSON.parse(output).models?.[0].servers[0]?.reachableCount !== toolCount) throw new Error(output.slice(0, 500));
  return { ms, ...peak };
}

export async function check(rig) {
  const [quick, large] = [serverWith(rig, 2), serverWith(rig, 2000)];
  for (const model of MODELS) {
    const samples = await interleave(9, {
      "raw turn, and the server": () => floor(rig, model, quick),
      "muster check": async () => (await runCheck(rig, model, quick, 2)).ms,
    });
    report(`Check of one quick server on ${model}`, "ms", samples);
    const times = [];
    while (times.length < 3) times.push((await runCheck(rig, model, large, 2000)).ms);
    const { own, all } = await runCheck(rig, model, large, 2000, true);
    console.log(
      `  with 2,000 tools: ${median(times).toFixed(0)} ms; peak PSS ${own.toFixed(0)} MB, or ${all.toFixed(0)} MB with Codex and the server`,
    );
  }
}
