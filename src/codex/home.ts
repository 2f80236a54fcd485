import { existsSync, lstatSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { MusterError } from "../protocol/errors.ts";
import { readText, replaceFile } from "../support/files.ts";
import { isTable, tableOf, type Table } from "../support/records.ts";
import { shareRules } from "./allow-rules.ts";
import type { Connection } from "./connection.ts";
import { deriveConfig, type HomePlan, type OtherLayers } from "./derive.ts";
import { readOwnerConfig, type OwnerConfig } from "./owner-config.ts";
import { FULL_ACCESS, permissionsFor } from "./permissions.ts";
import { readSettings, type Layer, type Settings } from "./settings.ts";

/** Linked and never copied: tokens rotate, and the owner's later edits should apply. */
const SHARED = [
  "auth.json",
  "auth.lock",
  ".credentials.json",
  ".env",
  "AGENTS.md",
  "AGENTS.override.md",
  "agents",
  "hooks",
  "hooks.json",
  "plugins",
  ".tmp",
  "prompts",
];

const NO_OTHER_LAYERS: OtherLayers = { above: [], below: [] };

/**
 * A Codex home derived from the owner's. Which project layers count is for Codex to say, so it is written in two
 * steps: `write` from the owner's config alone, then `complete` once an app-server can be asked.
 */
export class DerivedHome {
  readonly plan: HomePlan;
  readonly owner: OwnerConfig;
  #written = "";

  /** Reads the owner's config, and writes nothing yet. */
  constructor(plan: HomePlan) {
    this.plan = plan;
    this.owner = readOwnerConfig(plan.ownerHome);
  }

  /** Whether the config on disk is still the one that this object wrote. */
  get isAsWritten(): boolean {
    return readText(this.plan.site.config) === this.#written;
  }

  write(shared = SHARED): void {
    const { home, trace } = this.plan.site;
    // Without `skills`, Codex watches for it in the home, and wakes at each write to its own databases there.
    for (const folder of [join(home, "skills"), trace]) mkdirSync(folder, { recursive: true, mode: 0o700 });
    for (const name of shared) {
      const [source, link] = [join(this.owner.home, name), join(home, name)];
      if (existsSync(source) && !lstatSync(link, { throwIfNoEntry: false })) symlinkSync(source, link);
    }
    this.#writeConfig(NO_OTHER_LAYERS);
  }

  /** Codex reads them when a thread opens. Where it never asks, a rule that allows still spares a command its refusal. */
  shareRules(): void {
    const { confinement, site } = this.plan;
    const { values, home } = this.owner;
    const isConfined = confinement !== undefined && permissionsFor([values], confinement).id !== FULL_ACCESS;
    const neverAsks = values.approval_policy === "never" || isTable(values.approval_policy);
    shareRules(home, site.home, isConfined && !neverAsks);
  }

  async complete(connection: Connection): Promise<Settings> {
    const [settings] = await Promise.all([
      readSettings(connection, this.plan),
      connection.request("skills/extraRoots/set", { extraRoots: this.#skillRoots() }),
    ]);
    const user = settings.layers.findIndex(({ isUser }) => isUser);
    const valuesOf = (layers: Layer[]): Table[] => layers.filter(({ skipped }) => !skipped).map(({ values }) => values);
    const others = {
      above: valuesOf(settings.layers.slice(0, user)),
      below: valuesOf(settings.layers.slice(user + 1)),
    };
    return this.#writeConfig(others) ? readSettings(connection, this.plan) : settings;
  }

  async requireLogin(connection: Connection): Promise<void> {
    const { account, requiresOpenaiAuth } = await connection.request("account/read", { refreshToken: false });
    if (account || !requiresOpenaiAuth) return;
    const { cli_auth_credentials_store: store = "file" } = this.owner.values;
    if (store === "file") {
      throw new MusterError(
        "not_logged_in",
        `Codex has no login in ${this.owner.home}. Run \`codex login\` (or \`npx @openai/codex login\`), then try again.`,
      );
    }
    throw new MusterError(
      "login_not_shareable",
      `Workers cannot share a login that is kept in the keyring or in memory. Set cli_auth_credentials_store = "file" in ${this.owner.file}, and run \`codex login\` again.`,
    );
  }

  /** A link would make Codex install its bundled skills into the owner's folder. */
  #skillRoots(): string[] {
    const skills = join(this.owner.home, "skills");
    const wantsBundled = tableOf(tableOf(this.owner.values.skills).bundled).enabled !== false;
    return [skills, ...(wantsBundled ? [join(skills, ".system")] : [])].filter((root) => existsSync(root));
  }

  #writeConfig(others: OtherLayers): boolean {
    const text = stringify(deriveConfig(this.plan, this.owner, others));
    if (text === this.#written) return false;
    replaceFile(this.plan.site.config, text);
    this.#written = text;
    return true;
  }
}
