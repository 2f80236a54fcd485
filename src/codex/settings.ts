import { realpathSync } from "node:fs";
import { join } from "node:path";
import { codeOf, messageOf, MusterError } from "../protocol/errors.ts";
import { ifPresent } from "../support/files.ts";
import { listOf, tableOf, textOf, textsOf, type Table } from "../support/records.ts";
import type { Connection } from "./connection.ts";
import { FLEET_SERVER, fleetTaken, projectRootOf, type HomePlan } from "./derive.ts";
import type { v2 } from "./protocol.ts";

export interface Layer {
  isUser: boolean;
  /** The file to edit: for the user layer the owner's, not the copy. */
  file: string | null;
  values: Table;
  /** Why Codex skips this layer, if it does. */
  skipped: string | null;
}

/** The config as Codex sees it from a worker's folder. */
export interface Settings {
  values: Table;
  /** The highest precedence first. */
  layers: Layer[];
}

function fileOf(source: v2.ConfigLayerSource, plan: HomePlan): string | null {
  if (source.type === "user") return join(plan.ownerHome, "config.toml");
  if (source.type === "project") return join(source.dotCodexFolder, "config.toml");
  return "file" in source ? source.file : null;
}

/** Codex quotes the line or the value that it rejects, and one from a project's file is not known to be a secret. */
function withoutQuotations(complaint: string): string {
  return complaint
    .replace(/(at line \d+, column \d+)\s+\|.*\| *\^+\s*/s, "$1: ")
    .replace(/(invalid (?:type|value): \w[\w ]*?) (["`]).*\2(?=, expected)/gs, "$1");
}

/** Words Codex's complaint about the derived config in terms of the owner's, whose line numbers differ. */
export function inOwnersTerms(text: string, plan: HomePlan): string {
  const [first = "", ...rest] = withoutQuotations(text).split(plan.site.config);
  return [first, ...rest.map((part) => part.replace(/^(:\d+)+/, ""))].join(join(plan.ownerHome, "config.toml"));
}

export async function readSettings(connection: Connection, plan: HomePlan): Promise<Settings> {
  try {
    const { config, layers } = await connection.request("config/read", { cwd: plan.cwd, includeLayers: true });
    return {
      values: config,
      layers: (layers ?? []).map(({ name, config: values, disabledReason }) => ({
        isUser: name.type === "user",
        file: fileOf(name, plan),
        values: tableOf(values),
        skipped: disabledReason ? inOwnersTerms(disabledReason, plan) : null,
      })),
    };
  } catch (cause) {
    if (codeOf(cause) !== "codex_refused") throw cause;
    const complaint = inOwnersTerms(messageOf(cause), plan)
      .trim()
      .replace(/\s*\n\s*/g, " ");
    if (plan.fleetUrl && /is not supported for .*mcp_servers\.fleet\b/.test(complaint)) throw fleetTaken(plan);
    const where = complaint.includes("config.toml")
      ? ""
      : ` in ${join(plan.ownerHome, "config.toml")} or in the project's .codex/config.toml`;
    throw new MusterError(
      "codex_config_invalid",
      `Codex rejects its config: ${complaint}. Correct that setting${where}.`,
      {
        cause,
      },
    );
  }
}

export function serverEntries({ values }: Settings): Map<string, Table> {
  return new Map(Object.entries(tableOf(values.mcp_servers)).map(([name, entry]) => [name, tableOf(entry)]));
}

/** The file that sets `key` for a server, or else the one that defines the server. */
export function fileOfServer({ layers }: Settings, server: string, key: string): string | null {
  const entryIn = (layer: Layer): unknown => (layer.skipped ? undefined : tableOf(layer.values.mcp_servers)[server]);
  return (layers.find((layer) => key in tableOf(entryIn(layer))) ?? layers.find(entryIn))?.file ?? null;
}

/** The servers of a layer that Codex skips because it does not trust the project. */
export function skippedServersOf({ file, values, skipped }: Layer, ownerFile: string): string[] {
  // Seen from the home folder, the owner's own config looks like a project's.
  const [own, owners] = [file ?? "", ownerFile].map((path) => ifPresent(() => realpathSync(path)));
  return skipped && file && own !== owners ? Object.keys(tableOf(values.mcp_servers)) : [];
}

export function fleetUrlOf(settings: Settings): string | undefined {
  return textOf(serverEntries(settings).get(FLEET_SERVER)?.url);
}

/** The permission profile that the derived config chose; a project's layer may name another. */
export function profileOf({ layers }: Settings): string | undefined {
  return textOf(layers.find(({ isUser }) => isUser)?.values.default_permissions);
}

/** The profile is one of Codex's own, apart from Muster's denial, and not one that the owner wrote. */
export function hasStockProfile(settings: Settings): boolean {
  const id = profileOf(settings) ?? "";
  return (textOf(tableOf(tableOf(settings.values.permissions)[id]).extends) ?? id).startsWith(":");
}

/**
 * The approval policy that a new thread would get, for one that has `present`: a resumed thread keeps its old one.
 * Codex also finds a project's trust by ways that are not followed here, so its strictest is never given up unasked.
 */
export function approvalPolicyOf({ values }: Settings, cwd: string, present: v2.AskForApproval): v2.AskForApproval {
  if (values.approval_policy) return values.approval_policy as v2.AskForApproval;
  const [trust] = [cwd, projectRootOf(cwd)].flatMap(
    (folder) => tableOf(tableOf(values.projects)[folder]).trust_level ?? [],
  );
  return trust === "untrusted" || (trust === undefined && present === "untrusted") ? "untrusted" : "on-request";
}

/** The folders besides its own that a worker's profile makes writable. */
export function extraRootsOf(settings: Settings): string[] {
  const profile = tableOf(settings.values.permissions)[profileOf(settings) ?? ""];
  return Object.keys(tableOf(tableOf(profile).workspace_roots));
}

export function hasPrefixedNames({ values }: Settings): boolean {
  return tableOf(values.features).non_prefixed_mcp_tool_names !== true;
}

/** The environment variables that the provider and the MCP servers are configured to read. */
export function namedVariables(settings: Settings): string[] {
  const { model_provider: provider, model_providers: providers } = settings.values;
  const entries = [tableOf(tableOf(providers)[textOf(provider) ?? ""]), ...serverEntries(settings).values()];
  const names = entries.flatMap((entry) => [
    entry.env_key,
    entry.bearer_token_env_var,
    ...Object.values(tableOf(entry.env_http_headers)),
    ...listOf(entry.env_vars).map((variable) => textOf(variable) ?? tableOf(variable).name),
  ]);
  return [...new Set(textsOf(names))];
}
