import { readOwnerConfig } from "../codex/owner-config.ts";
import { namedVariables } from "../codex/settings.ts";
import { environmentOf } from "../support/processes.ts";
import { tableOf, type Table } from "../support/records.ts";
import { secretVariables } from "../tools/secrets.ts";
import type { Session } from "./session.ts";
import type { Worker } from "./worker.ts";

/** Records in the process itself whose search it was started with, so that a later gateway knows too. */
const SEARCH_OWNER = "MUSTER_WEB_SEARCH";

const inherited = new WeakMap<Session, Set<string>>();

function searchOwnerOf({ host, caller }: Worker): "muster" | "codex" {
  return host.tools.obstacleTo("web_search", caller) === undefined ? "muster" : "codex";
}

/** A key that the owner's Codex config names too is `shared`: Codex needs it, and its commands do not. */
function serviceKeys({ host, record }: Worker): { removed: string[]; shared: string[] } {
  const names = secretVariables(host.config(), host.env);
  if (names.length === 0) return { removed: [], shared: [] };
  const needed = namedVariables({ values: readOwnerConfig(record.options.codexHome).values, layers: [] });
  return {
    removed: names.filter((name) => !needed.includes(name)),
    shared: names.filter((name) => needed.includes(name)),
  };
}

/** The gateway's environment, less Muster's own secrets. */
export function controllerEnv(worker: Worker): NodeJS.ProcessEnv {
  const { removed } = serviceKeys(worker);
  const kept = Object.entries(worker.host.env).filter(([name]) => !removed.includes(name));
  return {
    ...Object.fromEntries(kept),
    [SEARCH_OWNER]: searchOwnerOf(worker),
    // `muster heavy` cannot read Muster's config from inside the sandbox.
    MUSTER_HEAVY_PERMITS: String(worker.host.config().heavy.permits),
  };
}

/** What Muster's tools change in a worker's derived Codex config. */
export function withToolSettings(worker: Worker, config: Table): Table {
  const { shared } = serviceKeys(worker);
  if (shared.length === 0) return config;
  const policy = tableOf(config.shell_environment_policy);
  const set = { ...tableOf(policy.set), ...Object.fromEntries(shared.map((name) => [name, ""])) };
  return { ...config, shell_environment_policy: { ...policy, set } };
}

/** Set on the thread, because a trusted project's config ranks above the derived one. */
export function threadToolSettings(worker: Worker): Record<string, string> {
  return searchOwnerOf(worker) === "muster" ? { web_search: "disabled" } : {};
}

/** The process was started with another owner of web search, or with a variable that is now a service key. */
export function hasStaleToolSetup(worker: Worker, session: Session): boolean {
  const entries = inherited.get(session) ?? new Set(environmentOf(session.controller.process.pid));
  inherited.set(session, entries);
  const other = searchOwnerOf(worker) === "muster" ? "codex" : "muster";
  if (entries.has(`${SEARCH_OWNER}=${other}`)) return true;
  const { env } = worker.host;
  const isHeld = (name: string): boolean => entries.has(`${name}=${env[name]}`);
  return secretVariables(worker.host.config(), env).some(isHeld) && serviceKeys(worker).removed.some(isHeld);
}
