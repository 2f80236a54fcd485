import { join } from "node:path";
import { FULL_ACCESS } from "../codex/permissions.ts";
import { profileOf, skippedServersOf, type Settings } from "../codex/settings.ts";
import { someOf } from "../support/text.ts";
import type { Worker } from "./worker.ts";

const NO_SANDBOX =
  "This worker has full access, so no sandbox keeps it from Muster's token, its database and other workers' homes.";

/** What the owner would not expect of a new worker. */
export function hiringWarnings({ record, host }: Worker, settings: Settings): string[] {
  const ownerFile = join(record.options.codexHome, "config.toml");
  const skipped = settings.layers.flatMap((layer) => skippedServersOf(layer, ownerFile));
  const untrusted = `The project is not trusted, so its MCP servers are left out: ${someOf(skipped)}. --trust loads them.`;
  return [
    ...(profileOf(settings) === FULL_ACCESS ? [NO_SANDBOX] : []),
    ...(skipped.length > 0 ? [untrusted] : []),
    ...host.tools.warnings(),
  ];
}

/** Warns of variables that the worker's Codex config names, the caller has, and the gateway lacks. */
export function environmentWarnings({ record, host }: Worker, callerEnv: string[] = []): string[] {
  return record.variables
    .filter((name) => callerEnv.includes(name) && host.env[name] === undefined)
    .map(
      (name) =>
        `${name} is set in this shell but not in the gateway, so ${record.name} does not get it. Run \`muster restart\` from this shell.`,
    );
}
