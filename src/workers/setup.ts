import { readOwnerConfig } from "../codex/owner-config.ts";
import { namedVariables } from "../codex/settings.ts";
import { environmentOf } from "../support/processes.ts";
import { tableOf, type Table } from "../support/records.ts";
import { secretVariables } from "../toolkit/secrets.ts";
import type { Session } from "./session.ts";
import type { Worker } from "./worker.ts";

/** Records in the process itself whose search it was started with, so that a later gateway knows too. */
const SEARCH_OWNER = "MUSTER_WEB_SEARCH";

/** Codex's allocator keeps a cache for each of some thirty threads. Smaller ones save 3 to 5 MB, and cost no time. */
const ALLOCATOR = "_RJEM_MALLOC_CONF";
const SMALL_CACHES = "tcache_max:1024,tcache_nslots_small_max:20";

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
    [ALLOCATOR]: SMALL_CACHES,
    ...Object.fromEntries(kept),
    [SEARCH_OWNER]: searchOwnerOf(worker),
    // `muster heavy` cannot read Muster's config from inside the sandbox.
    MUSTER_HEAVY_PERMITS: String(worker.host.config().heavy.permits),
  };
}

/** Blanks the variables that are meant for Codex and not for its commands. */
export function withCommandEnv(worker: Worker, config: Table): Table {
  const blanked = Object.fromEntries(serviceKeys(worker).shared.map((name) => [name, ""]));
  const policy = tableOf(config.shell_environment_policy);
  const allocator = worker.host.env[ALLOCATOR] === undefined && { [ALLOCATOR]: "" };
  return {
    ...config,
    shell_environment_policy: { ...policy, set: { ...allocator, ...tableOf(policy.set), ...blanked } },
  };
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
