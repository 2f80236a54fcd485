import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { LANES, Rig } from "../test/support/rig.js";
import { startRaw } from "./raw.js";

/** Nothing is called, so nothing has to listen. */
const apiUrl = "http://127.0.0.1:9";
const musterConfig = {
  message: { targets: { ops: { service: "webhook", url: apiUrl } } },
  images: { apiUrl },
  speech: { apiUrl, model: "speaker" },
  search: { service: "searxng", apiUrl },
  browser: { command: process.execPath },
};

export async function bytes() {
  console.log("\nFirst request in bytes, with every back end configured");
  for (const lane of LANES) {
    const rig = await Rig.create({ ...lane, musterConfig });
    try {
      const raw = await startRaw(rig, { denies: false });
      await (await raw.thread()).turn();
      await raw.close();
      const floor = rig.lastRequest.bytes;
      // A worker lists the bundled skills that the owner's Codex has installed, as raw Codex just did.
      const skills = join(raw.home, "skills");
      if (existsSync(skills)) cpSync(skills, join(rig.codexHome, "skills"), { recursive: true });
      const sizes = [];
      for (const profile of ["native-first", "openclaw-compat"]) {
        rig.configureMuster({ codexDynamicToolsProfile: profile });
        await rig.turn([], { worker: (await rig.hire(profile)).name });
        sizes.push(`${profile} ${rig.lastRequest.bytes} (${(rig.lastRequest.bytes / floor).toFixed(3)}x)`);
      }
      console.log(`  Codex ${lane.codex} ${lane.model.padEnd(15)} raw ${floor}  ${sizes.join("  ")}`);
    } finally {
      await rig.close();
    }
  }
}
