import { dirname, join } from "node:path";
import { serverEntries, skippedServersOf, type Layer } from "../../codex/settings.ts";
import { tableNameOf } from "../../exposure/causes.ts";
import { readText } from "../../support/files.ts";
import { listOf, tableOf, textOf, type Table } from "../../support/records.ts";
import { someOf } from "../../support/text.ts";
import type { Facts } from "../dry-run.ts";
import { isServerEntry } from "../program.ts";
import { finding, type Finding } from "../report.ts";
import { quote, type Context } from "./context.ts";

/** The server entries at or below `path`, each as its path. */
function straysIn(value: unknown, path: string[]): string[][] {
  if (isServerEntry(value)) return [path];
  const named = listOf(value).map((item) => [textOf(tableOf(item).name) ?? "NAME", item] as const);
  return [...named, ...Object.entries(tableOf(value))].flatMap(([key, child]) => straysIn(child, [...path, key]));
}

function wrongTables(values: Table, file: string | null, effective: Table): Finding[] {
  const isSuspect = (key: string): boolean => key !== "mcp_servers" && !(key in effective);
  const nested = ["profiles", "projects"].flatMap((key) =>
    Object.entries(tableOf(values[key])).map(([name, table]) =>
      straysIn(tableOf(table).mcp_servers, [key, name, "mcp_servers"]),
    ),
  );
  const strays = Object.entries(values).map(([key, value]) => (isSuspect(key) ? straysIn(value, [key]) : []));
  return [...strays, ...nested].flat().map((path) => {
    const server = path.at(-1) ?? "";
    const message = `Codex reads no servers from [${path.join(".")}], so ${server} is never started.`;
    return finding(
      "config_wrong_table",
      { server, file },
      message,
      `Rename the table to ${tableNameOf(server)} in ${file}.`,
    );
  });
}

/** Settings of a server that Codex reads, and may leave out when it reports its config. */
const UNREPORTED = new Set(
  `name args env env_vars http_headers env_http_headers http_headers_helper startup_timeout_ms startup_readiness
  required supports_parallel_tool_calls tools auth oauth oauth_resource scopes omit_tools_from`.split(/\s+/),
);

const MEANT: [RegExp, string][] = [
  [/^(headers|header)$/, "http_headers"],
  [/^(environment|envs)$/, "env"],
  [/^(arguments|arg)$/, "args"],
  [/^disabled$/, "enabled = false"],
  [/^(allow|include|enable)/i, "enabled_tools"],
  [/^(deny|block|exclude|disable)/i, "disabled_tools"],
  [/timeout/i, "startup_timeout_sec or tool_timeout_sec"],
  [/approv/i, "default_tools_approval_mode"],
];

/** Codex's own notice of these names only the first three. */
function unknownSettings({ file, values, skipped }: Layer, effective: Map<string, Table>): Finding[] {
  const written = Object.entries(skipped ? {} : tableOf(values.mcp_servers));
  return written.flatMap(([server, entry]) => {
    const isUnknown = (key: string): boolean => !UNREPORTED.has(key) && !(key in tableOf(effective.get(server)));
    return Object.keys(tableOf(entry))
      .filter(isUnknown)
      .map((key) => {
        const meant = MEANT.find(([pattern]) => pattern.test(key))?.[1];
        const fix = `${meant ? `Use ${meant} in its place` : "Correct, move or remove it"} in ${file}.`;
        return finding(
          "config_unknown_setting",
          { server, file },
          `Codex ignores ${key} in ${tableNameOf(server)}.`,
          fix,
        );
      });
  });
}

function untrusted(context: Context, layer: Layer, ownerFile: string): Finding[] {
  const { file, skipped } = layer;
  const servers = skippedServersOf(layer, ownerFile);
  if (!skipped || !file || servers.length === 0) return [];
  const project =
    /add (.+) as a trusted project|^(\/.+) is marked as untrusted/.exec(skipped)?.slice(1).find(Boolean) ??
    dirname(dirname(file));
  const fix = `If you trust it, set trust_level = "trusted" under [projects.${JSON.stringify(project)}] in ${ownerFile}.`;
  return servers.map((server) => {
    const message = `Codex skips ${file}, and with it the settings of server ${server}, because it does not trust the project ${quote(context, project)}.`;
    return finding("project_untrusted", { server, file }, message, fix);
  });
}

function jsonServersIn(file: string): string[] {
  try {
    const { mcpServers, mcp_servers: snake, servers } = tableOf(JSON.parse(readText(file)?.trim() ?? "{}"));
    return Object.keys(tableOf(mcpServers ?? snake ?? servers));
  } catch {
    return [];
  }
}

/** The files in which other MCP clients keep their servers. */
function otherFiles({ cwd }: Context, { settings }: Facts, ownerFile: string): Finding[] {
  const known = serverEntries(settings);
  const inProject = [".mcp.json", ".codex/mcp.json"].map((name) => join(cwd, name));
  const inHome = ["config.json", "mcp.json"].map((name) => join(dirname(ownerFile), name));
  return [...new Set([...inProject, ...inHome])].flatMap((file) => {
    const missing = jsonServersIn(file).filter((name) => !known.has(name));
    if (missing.length === 0) return [];
    const fix = `For each that Codex should have, add a table such as ${tableNameOf(missing[0] ?? "")} to ${ownerFile}.`;
    return [
      finding("config_other_file", { file }, `Codex does not read ${file}, which defines ${someOf(missing)}.`, fix),
    ];
  });
}

/** Servers and settings that are written down, and that Codex does not read. */
export function configFindings(context: Context, facts: Facts, ownerFile: string): Finding[] {
  const { settings, ownerValues, servers } = facts;
  const findings = [
    ...settings.layers.flatMap((layer) => [
      ...wrongTables(layer.values, layer.file, settings.values),
      ...unknownSettings(layer, serverEntries(settings)),
      ...untrusted(context, layer, ownerFile),
    ]),
    ...otherFiles(context, facts, ownerFile),
  ];
  const plugins = Object.entries(tableOf(ownerValues.plugins)).filter(
    ([, plugin]) => tableOf(plugin).enabled !== false,
  );
  if (plugins.length > 0) {
    const message = `Plugins go online when loaded, so any servers of ${someOf(plugins.map(([name]) => name))} are not checked.`;
    findings.push(finding("plugins_not_checked", { file: ownerFile }, message));
  }
  if (servers.length === 0 && findings.length === 0) {
    const fix = `Add an [mcp_servers.NAME] table to ${ownerFile}, or check one server with \`muster check -- COMMAND\`.`;
    findings.push(finding("no_servers", { file: ownerFile }, "No MCP server is configured.", fix));
  }
  return findings;
}
