import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { stringify } from "smol-toml";
import { connect, startGateway } from "../../dist/index.js";
import { callTool, offlineConfig, packagedCodex, say, startScriptedModel, toolResults } from "../../dist/offline.js";

export const CLI = fileURLToPath(new URL("../../dist/muster.cjs", import.meta.url));
const MCP_SERVER = fileURLToPath(new URL("mcp-server.js", import.meta.url));

export const PINNED = "0.177.4";
export const OLDEST = "0.161.0";
export const BINARIES = { [PINNED]: packagedCodex(), [OLDEST]: packagedCodex("codex-oldest") };
export const VERSIONS = [PINNED, OLDEST].map((codex) => ({ codex }));
/** Each version of Codex with each of the three request shapes. */
export const LANES = VERSIONS.flatMap(({ codex }) =>
  ["gpt-6-sol", "gpt-5.5", "unlisted-model"].map((model) => ({ codex, model })),
);

/** A script that makes these `[tool, input]` calls in order, and then says the last result. */
export const calling =
  (...calls) =>
  (request) => {
    const results = toolResults(request);
    const call = calls[results.length];
    return [call ? callTool(request, ...call) : say(results.at(-1) || "Done.")];
  };

export const shell = (cmd, more = {}) => ["exec_command", { cmd, ...more }];

/** A user's machine in a temporary folder: a Codex home, a project, a Muster home, and the scripted model. */
export class Rig {
  static async create({ codex = PINNED, model = "gpt-5.5", codexConfig = {}, musterConfig = {}, modelOptions } = {}) {
    const rig = new Rig();
    // Not under /tmp: a sandbox can write there, and Codex sets up a home there unlike any user's.
    rig.root = realpathSync(mkdtempSync("/var/tmp/muster-test-"));
    for (const name of ["home", "codexHome", "project"]) mkdirSync((rig[name] = join(rig.root, name)));
    rig.env = {
      PATH: process.env.PATH,
      HOME: rig.root,
      SHELL: "/bin/bash",
      MUSTER_HOME: rig.home,
      CODEX_HOME: rig.codexHome,
    };
    rig.model = await startScriptedModel(modelOptions);
    rig.configureCodex({ model, ...offlineConfig(rig.model.url), ...codexConfig });
    rig.configureMuster({ codex: { command: BINARIES[codex] }, ...musterConfig });
    return rig;
  }

  /** Changes top-level keys of the owner's Codex config. */
  configureCodex(changes) {
    this.codexConfig = { ...this.codexConfig, ...changes };
    this.write("codexHome/config.toml", stringify(this.codexConfig));
  }

  configureMuster(changes) {
    this.musterConfig = { ...this.musterConfig, ...changes };
    this.write("home/config.toml", stringify(this.musterConfig));
  }

  write(path, content) {
    const file = join(this.root, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
    return file;
  }

  read(path) {
    return existsSync(join(this.root, path)) ? readFileSync(join(this.root, path), "utf8") : undefined;
  }

  /** Sets how a fixture server behaves, and returns its entry for a config. */
  serverEntry(name, spec) {
    return { command: process.execPath, args: [MCP_SERVER, this.write(`servers/${name}.json`, JSON.stringify(spec))] };
  }

  /** Defines or changes a fixture server in the owner's config. Unless `settings` differ, its tools are declared by name. */
  server(name, spec, settings = { omit_tools_from: ["deferred"] }) {
    const entry = { ...this.serverEntry(name, spec), ...settings };
    this.configureCodex({ mcp_servers: { ...this.codexConfig.mcp_servers, [name]: entry } });
  }

  /** The pid of each start of a fixture server. */
  startsOf(name) {
    return (this.read(`servers/${name}.json.starts`)?.match(/\d+/g) ?? []).map(Number);
  }

  /** Runs the gateway in this process. */
  async embed(options = {}) {
    this.gateway = await startGateway({ env: this.env, ...options });
    return (this.muster = await connect({ env: this.env, start: false }));
  }

  /** Connects as a user's program would, which starts the gateway in the background. */
  async connect() {
    return (this.muster = await connect({ env: this.env }));
  }

  async hire(name = "api", options = {}) {
    if (!this.muster) await this.embed();
    return this.muster.workers.hire({ name, cwd: this.project, ...options });
  }

  /** One run to its end, in which the model makes these calls. `reply` is then the last call's result. */
  async turn(calls = [], { worker = "api", text: message = "Go on." } = {}) {
    this.model.script = calling(...calls);
    const { runId } = await this.muster.agent.send({ worker, text: message });
    return this.muster.agent.wait({ runId });
  }

  async refresh(options = {}) {
    return (await this.muster.workers.refresh({ worker: "api", ...options })).receipts[0];
  }

  async eventsOf(runId) {
    const events = [];
    for await (const event of this.muster.events.follow({ runId })) events.push(event);
    return events;
  }

  get lastRequest() {
    return this.model.requests.at(-1);
  }

  /** Runs `muster` in the project. `json` is its parsed output when `--json` was given. */
  async cli(args, { env, input = "" } = {}) {
    const child = spawn(process.execPath, [CLI, ...args], { cwd: this.project, env: { ...this.env, ...env } });
    child.stdin.on("error", () => {}).end(input);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    return {
      code,
      stdout,
      stderr,
      json: args.includes("--json") && args[0] !== "events" ? JSON.parse(stdout) : undefined,
    };
  }

  async close() {
    await this.muster?.close();
    await this.gateway?.close({ keepWorkers: false });
    if (!this.gateway || existsSync(join(this.home, "gateway.json"))) await this.cli(["stop"]);
    await this.model.close();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
