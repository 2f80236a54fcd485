import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { stringify } from "smol-toml";
import { connect, type Muster } from "../client/connect.ts";
import type { GatewayOptions } from "../gateway/options.ts";
import { startGateway } from "../gateway/start.ts";
import { offlineConfig } from "../offline/config.ts";
import { startScriptedModel, type ScriptedModel } from "../offline/scripted-model.ts";
import { newId } from "../support/ids.ts";
import { endProcesses, familyOf } from "../support/processes.ts";
import type { Table } from "../support/records.ts";
import type { Scratch } from "../support/scratch.ts";

export interface Stage {
  muster: Muster;
  model: ScriptedModel;
  project: string;
  /** Defines or changes an MCP server in the stage's Codex config. `settings` go into its entry. */
  serve: (name: string, tools: string[], settings: Table) => void;
}

interface StagePlan extends Pick<GatewayOptions, "tools"> {
  codexConfig: Table;
  musterConfig?: Table;
}

const KILL_MS = 1500;

/** A gateway, a Codex home and a project in the scratch folder, with none of the user's settings, skills or proxies. */
export async function openStage({ folder, atEnd }: Scratch, plan: StagePlan): Promise<Stage> {
  const made = (name: string): string => {
    mkdirSync(join(folder, name));
    return join(folder, name);
  };
  const project = made("project");
  const env = {
    PATH: process.env.PATH,
    TMPDIR: made("tmp"),
    HOME: folder,
    CODEX_HOME: made("codex"),
    MUSTER_HOME: made("muster"),
    MUSTER_STAGE: newId("stage"),
  };
  writeFileSync(join(env.MUSTER_HOME, "config.toml"), stringify(plan.musterConfig ?? {}));
  const model = await startScriptedModel();
  atEnd(() => model.close());
  const gateway = await startGateway({ env, tools: plan.tools });
  atEnd(async () => {
    const closed = gateway.close();
    // A Codex that hangs would hold up the gateway's own stop.
    await endProcesses(familyOf(undefined, new Set([`MUSTER_STAGE=${env.MUSTER_STAGE}`])), "SIGKILL", KILL_MS);
    await closed;
  });
  const muster = await connect({ env, start: false });
  atEnd(() => muster.close());

  const script = fileURLToPath(new URL("notes-server.cjs", import.meta.url));
  const servers: Table = {};
  const serve: Stage["serve"] = (name, tools, settings) => {
    const toolFile = join(folder, `${name}.txt`);
    writeFileSync(toolFile, tools.join(" "));
    servers[name] = { command: process.execPath, args: [script, toolFile], ...settings };
    const config = { ...plan.codexConfig, ...offlineConfig(model.url), mcp_servers: servers };
    writeFileSync(join(env.CODEX_HOME, "config.toml"), stringify(config));
  };
  return { muster, model, project, serve };
}
