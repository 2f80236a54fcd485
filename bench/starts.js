import { spawnSync } from "node:child_process";
import { CLI } from "../test/support/rig.js";
import { hostsFor, startMuster, workerSetup } from "./hosts.js";
import { interleave, mapValues, report, timed } from "./support.js";

const ROUNDS = 21;

async function firstReply(start) {
  let host;
  const ms = await timed(async () => (await (host = await start()).thread()).turn());
  await host.close();
  return ms;
}

const firstReplies = (starters) => mapValues(starters, (start) => () => firstReply(start));

export async function hire(rig, peers) {
  const samplers = await firstReplies(hostsFor(rig, peers, await workerSetup(rig)));
  report("New worker to first reply, gateway running", "ms", await interleave(ROUNDS, samplers));
}

export async function cold(rig, peers) {
  async function muster() {
    const ms = await firstReply(() => startMuster(rig));
    await rig.muster.close();
    rig.muster = undefined;
    await rig.cli(["stop"]);
    return ms;
  }
  async function command() {
    let result;
    const ms = await timed(async () => (result = await rig.cli(["run", "Go on."])));
    if (result.code !== 0) throw new Error(result.stderr);
    await rig.cli(["stop"]);
    return ms;
  }
  const others = await firstReplies(hostsFor(rig, peers));
  report("Cold start to first reply", "ms", await interleave(ROUNDS, { ...others, muster, "muster run": command }));
}

export async function status(rig) {
  await rig.connect();
  await rig.hire();
  const run = (args) => () => timed(() => spawnSync(process.execPath, args, { env: rig.env }));
  const samplers = { "node -e 0": run(["-e", "0"]), "muster workers": run([CLI, "workers"]) };
  report("Status command", "ms", await interleave(60, samplers));
}
