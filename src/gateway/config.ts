import { statSync } from "node:fs";
import type * as z from "zod";
import { Config } from "../protocol/config.ts";
import { MusterError } from "../protocol/errors.ts";
import { describeIssues } from "../protocol/parse.ts";
import { tableOf, type Table } from "../support/records.ts";
import { readToml } from "../support/toml.ts";

/** Both files are called config.toml, and these are the keys of Codex's that are most often set. */
const CODEX_KEY = /^(model(_\w+)?|mcp_servers|approval_policy|sandbox_mode|sandbox_workspace_write|features|projects)$/;

/** Where an unknown key does belong, if that is plain. */
function placeOf(key: string, value: unknown): string | undefined {
  if (CODEX_KEY.test(key)) return `"${key}" belongs in the Codex config (config.toml in CODEX_HOME, or in ~/.codex)`;
  if (Config.safeParse({ [key]: value }).success) return `"${key}" is a top-level key. Move it above the first table`;
  return undefined;
}

function explained(issue: z.core.$ZodIssue, table: Table): string {
  const value = issue.path.reduce<unknown>((outer, key) => (outer as Table | undefined)?.[String(key)], table);
  if (value === undefined) return issue.code === "invalid_type" ? "is required" : `is required (${issue.message})`;
  if (issue.code !== "unrecognized_keys") return issue.message;
  const places = issue.keys.flatMap((key) => placeOf(key, tableOf(value)[key]) ?? []);
  return [...(places.length < issue.keys.length ? [issue.message] : []), ...places].join(". ");
}

export function readConfig(file: string): Config {
  const table = readToml(file, "config_invalid");
  const result = Config.safeParse(table);
  if (result.success) return result.data;
  const issues = result.error.issues.map((issue) => ({ path: issue.path, message: explained(issue, table) }));
  throw new MusterError("config_invalid", `${file}: ${describeIssues({ issues })}.`);
}

/** The config as it is on disk at each call; it is only parsed again after a change. */
export function currentConfig(file: string): () => Config {
  let cached: { stamp: string; config: Config } | undefined;
  return () => {
    const stats = statSync(file, { throwIfNoEntry: false });
    const stamp = `${stats?.ino}/${stats?.size}/${stats?.ctimeMs}`;
    if (cached?.stamp !== stamp) cached = { stamp, config: readConfig(file) };
    return cached.config;
  };
}
