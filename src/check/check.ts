import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { stringify } from "smol-toml";
import { codexCommand } from "../codex/binary.ts";
import { readOwnerConfig } from "../codex/owner-config.ts";
import { codeOf, messageOf, MusterError } from "../protocol/errors.ts";
import { readText } from "../support/files.ts";
import { codexHome, layoutOf, musterHome } from "../support/paths.ts";
import { textOf, type Table } from "../support/records.ts";
import { withScratch } from "../support/scratch.ts";
import { assess, unmet } from "./assess.ts";
import { dryRun, type RunPlan } from "./dry-run.ts";
import { configFindings } from "./findings/config.ts";
import type { Context } from "./findings/context.ts";
import { kindOf } from "./program.ts";
import { bySeverity, finding, type CheckReport, type ModelReport } from "./report.ts";
import { Secrets } from "./secrets.ts";

export interface CheckOptions {
  /** With none, the model that the config names. */
  models: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** By default the Codex that workers get. */
  codex?: string;
  required?: string[];
  /** Entries of servers to check in place of the owner's config. */
  servers?: Table;
  signal: AbortSignal;
  onStarting?: (servers: string[]) => void;
}

async function commandOf({ codex, env }: CheckOptions): Promise<string> {
  const { config, home } = layoutOf(musterHome(env));
  if (codex !== undefined || !existsSync(config)) return codexCommand(codex, process.cwd());
  const { readConfig } = await import("../gateway/config.ts");
  return codexCommand(readConfig(config).codex.command, home);
}

function rejectedConfig(plan: RunPlan, complaint: string, ownerModel: unknown): ModelReport {
  const [message = "", advice = ""] = plan.secrets.hide(complaint).split(/ (?=Correct that setting)/);
  const file = /(\/[^:]*config\.toml)/.exec(message)?.[1] ?? join(plan.ownerHome, "config.toml");
  const fix = !message.includes(file) && advice.includes(file) ? advice : `Correct that setting in ${file}.`;
  const findings = [finding("config_rejected", { file }, message, fix)];
  return {
    model: plan.model ?? textOf(ownerModel) ?? "default",
    tools: [],
    nativeTools: [],
    servers: [],
    requestBytes: 0,
    findings,
  };
}

async function checkModel(options: CheckOptions, plan: RunPlan): Promise<ModelReport> {
  const context: Context = plan;
  const owner = readOwnerConfig(plan.ownerHome);
  try {
    const facts = await withScratch(options.signal, (scratch) => dryRun(scratch, plan));
    for (const server of facts.servers)
      if (server.status === "failed" && server.tools.length === 0) plan.failed.set(server.name, server);
    const report = assess(context, facts);
    const ofConfig = options.servers ? [] : configFindings(context, facts, join(plan.ownerHome, "config.toml"));
    return { ...report, findings: [...ofConfig, ...report.findings] };
  } catch (error) {
    if (codeOf(error) === "codex_config_invalid") return rejectedConfig(plan, messageOf(error), owner.values.model);
    if (!(error instanceof MusterError)) throw error;
    const isFlagWrong = error.code === "codex_not_found" && options.codex !== undefined;
    const message = isFlagWrong
      ? error.message.replace(/Correct \[codex\].*/, "Give the path of a Codex binary.")
      : error.message;
    throw new MusterError(error.code, plan.secrets.hide(message));
  }
}

async function checkHome(options: CheckOptions, ownerHome: string): Promise<CheckReport> {
  const { cwd, required = [], onStarting = () => {} } = options;
  // Codex adds the variables of its home's .env file to its own.
  const env = { ...options.env, ...parseEnv(readText(join(ownerHome, ".env")) ?? "") };
  let codex = "";
  const onVersion = (version: string): void => void (codex = version);
  const plan = {
    command: await commandOf(options),
    ownerHome,
    cwd,
    env,
    secrets: new Secrets(env),
    failed: new Map(),
    onVersion,
    onStarting,
  };
  const models: ModelReport[] = [];
  // One after the other: two copies of a server may fight over a port or a lock.
  for (const model of options.models.length > 0 ? new Set(options.models) : [undefined]) {
    const report = await checkModel(options, { ...plan, model });
    models.push({ ...report, findings: [...report.findings, ...unmet(report, required)].toSorted(bySeverity) });
  }
  return { ok: models.every(({ findings }) => findings.every(({ severity }) => severity !== "error")), codex, models };
}

/** Finds out which MCP tools each model would get, and why not the others. */
export async function check(options: CheckOptions): Promise<CheckReport> {
  const { cwd, servers, env } = options;
  if (kindOf(cwd) !== "folder")
    throw new MusterError("folder_not_found", `${cwd} is not a folder. Give an existing one with --cwd.`);
  if (!servers) return checkHome(options, codexHome(env));
  // The outer folder must outlast the dry runs, so it is they that heed the signal.
  return withScratch(new AbortController().signal, async ({ folder }) => {
    const file = join(folder, "config.toml");
    writeFileSync(file, stringify({ mcp_servers: servers }));
    const report = await checkHome(options, folder);
    // The file is gone by the time anyone reads the report.
    const renamed = (_: string, value: unknown): unknown =>
      value === file ? null : (textOf(value)?.replaceAll(file, "the Codex config") ?? value);
    return JSON.parse(JSON.stringify(report, renamed)) as CheckReport;
  });
}
