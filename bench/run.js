// npm run bench -- [MEASURE]... [--growth] [--peers] [--model M] [--codex VERSION]
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { PINNED, Rig } from "../test/support/rig.js";
import { check } from "./check.js";
import { nodes, remote } from "./cluster.js";
import { fanOut } from "./events.js";
import { fifty, long, parked, stored } from "./growth.js";
import { memory } from "./memory.js";
import { loadPeers } from "./peers.js";
import { bytes } from "./request-size.js";
import { cold, hire, status } from "./starts.js";
import { refresh, ten, tool, warm } from "./turns.js";

const measures = { warm, tool, hire, cold, ten, remote, bytes, memory, status, refresh, check };
const growth = { long, parked, fifty, stored, events: fanOut, nodes };
/** These read Linux's /proc. */
const LINUX_ONLY = ["memory", "long", "parked", "fifty", "events"];

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    growth: { type: "boolean" },
    peers: { type: "boolean" },
    model: { type: "string", default: "gpt-5.5" },
    codex: { type: "string", default: PINNED },
  },
});
const all = { ...measures, ...growth };
const chosen = positionals.length > 0 ? positionals : Object.keys(values.growth ? growth : measures);
if (!chosen.every((name) => name in all)) throw new Error(`The measures are: ${Object.keys(all).join(", ")}.`);

const peers = values.peers ? await loadPeers() : {};
console.log(
  `Codex ${values.codex}, ${values.model} (scripted), Node ${process.versions.node}, ${availableParallelism()} cores`,
);
for (const name of chosen.filter((each) => process.platform === "linux" || !LINUX_ONLY.includes(each))) {
  const rig = await Rig.create({ codex: values.codex, model: values.model, modelOptions: { capture: false } });
  try {
    await all[name](rig, peers);
  } finally {
    await rig.close();
  }
}
