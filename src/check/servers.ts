import { join } from "node:path";
import type { Connection } from "../codex/connection.ts";
import { fileOfServer, serverEntries, type Settings } from "../codex/settings.ts";
import { MARK_VARIABLE, type Site } from "../codex/site.ts";
import type { CatalogServer, CatalogTool } from "../exposure/expected.ts";
import { tableOf, type Table } from "../support/records.ts";
import { programOf, type Program } from "./program.ts";
import { canTap, Tap } from "./tap.ts";
import { listedIn, pagesOf, type Transcript } from "./transcript.ts";

/** One server as the config, the server itself and Codex's catalog show it. */
export interface SeenServer extends CatalogServer {
  entry: Table;
  program: Program | undefined;
  transcript: Transcript | undefined;
  listed: CatalogTool[] | undefined;
  startMs: number | undefined;
  hasLogin: boolean;
  /** The file that sets this key of its entry. */
  fileOf: (key: string) => string | null;
}

export interface WatchPlan {
  site: Site;
  cwd: string;
  env: NodeJS.ProcessEnv;
  settings: Settings;
  logins: Table[];
  /** Managed settings allow servers by their command, which a tap would change. */
  isManaged: boolean;
  /** Servers that failed for an earlier model, and are not waited for again. */
  failed: Map<string, SeenServer>;
  onStarting: (names: string[]) => void;
}

const TRIM_MS = 100;
/** How long Muster's own listing of an HTTP server may take beyond Codex's. */
const HTTP_LAG_MS = 10_000;

/** A listing of Muster's own that broke off before a page that Codex got to says nothing about the server. */
function unlessOutrun(listing: Transcript | undefined, { tools }: CatalogServer): Transcript | undefined {
  if (!listing || !pagesOf(listing).at(-1)?.nextCursor) return listing;
  const listed = new Set(listedIn(listing)?.map(({ name }) => name));
  return tools.every(({ name }) => listed.has(name)) ? listing : undefined;
}

/** Watches the configured servers while Codex starts them. */
export class ServerWatch {
  /** The `mcp_servers` to lay over the config. */
  readonly overrides: Table;
  readonly #plan: WatchPlan;
  readonly #entries: Map<string, Table>;
  readonly #taps = new Map<string, Tap>();
  readonly #listings = new Map<string, Promise<Transcript>>();
  readonly #starting = new Map<string, number>();
  readonly #startMs = new Map<string, number>();
  readonly #stop = new AbortController();
  readonly #trimmer = setInterval(() => this.#taps.forEach((tap) => tap.trim()), TRIM_MS);

  constructor(connection: Connection, plan: WatchPlan) {
    this.#plan = plan;
    this.#entries = serverEntries(plan.settings);
    this.overrides = Object.fromEntries([...this.#entries].map(([name, entry]) => [name, this.#prepare(name, entry)]));
    connection.on("notification", ({ method, params }) => {
      if (method !== "mcpServer/startupStatus/updated" || this.#startMs.has(params.name)) return;
      const now = performance.now();
      if (params.status === "starting") this.#starting.set(params.name, now);
      else {
        this.#startMs.set(params.name, Math.round(now - (this.#starting.get(params.name) ?? now)));
        this.#starting.delete(params.name);
      }
      plan.onStarting([...this.#starting.keys()]);
    });
  }

  /** A tap shows that its server has died. Of any other process, Codex has to be asked. */
  get hasUntapped(): boolean {
    return [...this.#entries].some(([name, { command }]) => command !== undefined && !this.#taps.has(name));
  }

  /** Asks the HTTP servers what they list. It is done after Codex has, so as not to slow what is being timed. */
  listHttpServers(catalog: CatalogServer[]): void {
    const asked = catalog.filter(({ name, status, error }) => {
      const { url, http_headers_helper: helper } = tableOf(this.#entries.get(name));
      return url && !helper && status !== "disabled" && !/timed out|Environment variable/.test(error ?? "");
    });
    const slowestMs = Math.max(0, ...asked.map(({ name }) => this.#startMs.get(name) ?? 0));
    setTimeout(() => this.#stop.abort(), HTTP_LAG_MS + 2 * slowestMs).unref();
    for (const { name } of asked) this.#listings.set(name, this.#list(name));
  }

  seen(catalog: CatalogServer[]): Promise<SeenServer[]> {
    const { settings, cwd, env, failed } = this.#plan;
    const see = async (server: CatalogServer): Promise<SeenServer> => {
      const { name } = server;
      const entry = tableOf(this.#entries.get(name));
      const transcript = this.#taps.get(name)?.read() ?? unlessOutrun(await this.#listings.get(name), server);
      return {
        ...server,
        // Codex may not have noticed yet.
        ...(server.status === "connected" && transcript?.exitCode !== undefined && { status: "failed" }),
        entry,
        program: programOf(entry, cwd, env),
        transcript,
        listed: listedIn(transcript),
        startMs: this.#startMs.get(name),
        hasLogin: this.#loginOf(name) !== undefined,
        fileOf: (key) => fileOfServer(settings, name, key),
      };
    };
    return Promise.all(catalog.map(async (server) => failed.get(server.name) ?? see(server)));
  }

  close(): void {
    clearInterval(this.#trimmer);
    this.#stop.abort();
  }

  async #list(name: string): Promise<Transcript> {
    const { listOverHttp } = await import("./http-listing.ts");
    return listOverHttp(tableOf(this.#entries.get(name)), this.#plan.env, this.#loginOf(name), this.#stop.signal);
  }

  #loginOf(name: string): Table | undefined {
    const url = this.#entries.get(name)?.url;
    return this.#plan.logins.find((login) => login.server_name === name && login.server_url === url);
  }

  #prepare(name: string, entry: Table): Table {
    const { site, cwd, env, isManaged, failed } = this.#plan;
    // A required server that fails would keep the others from being looked at.
    const override = { required: false, ...(failed.has(name) && { enabled: false }) };
    const program = programOf(entry, cwd, env);
    if (!program || (entry.environment_id ?? "local") !== "local") return override;
    if (!isManaged && canTap(program))
      this.#taps.set(name, new Tap(join(site.folder, `tap-${this.#taps.size}`), program));
    return { ...override, ...this.#taps.get(name)?.entry, cwd: program.cwd, env: { [MARK_VARIABLE]: site.id } };
  }
}
