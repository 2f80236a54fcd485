import { spawn } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { stringify } from "smol-toml";
import { workerFoldersOf } from "../test/support/workers.js";

const NOOP = {
  type: "function",
  name: "noop",
  description: "Does nothing.",
  inputSchema: { type: "object", properties: {} },
};

/** A fresh Codex home with the rig's config. `denies` adds the kind of permission profile that a worker has. */
export function rawHome(rig, { denies }) {
  const home = mkdtempSync(join(rig.root, "raw-"));
  const profile = { extends: ":workspace", filesystem: { [rig.home]: "deny" } };
  const permissions = denies
    ? { default_permissions: "floor", permissions: { floor: profile } }
    : { default_permissions: ":workspace" };
  writeFileSync(join(home, "config.toml"), stringify({ ...rig.codexConfig, ...permissions }));
  return home;
}

/** What Muster gave Codex for the rig's only worker: its config, its dynamic tools and its way to `fleet`. */
export function setupOfWorker(rig) {
  const [folder] = workerFoldersOf(rig);
  const sessions = join(folder, "home/sessions");
  const rollout = readdirSync(sessions, { recursive: true }).find((name) => name.endsWith(".jsonl"));
  const [meta] = readFileSync(join(sessions, rollout), "utf8").split("\n");
  const id = basename(folder);
  const signature = createHmac("sha256", rig.read("home/private/token").trim()).update(id).digest("base64url");
  const config = {
    "tools.update_plan.enabled": true,
    "mcp_servers.fleet.http_headers.Authorization": `Bearer ${id}.${signature}`,
  };
  return {
    configFile: join(folder, "home/config.toml"),
    thread: { dynamicTools: JSON.parse(meta).payload.dynamic_tools, config },
  };
}

/**
 * The floor: `codex app-server` on stdio, with the least client that can drive it. With a worker's `setup` it is
 * also traced, and shows what Codex itself charges for all that a worker has.
 */
export async function startRaw(rig, { denies = true, setup } = {}) {
  const home = rawHome(rig, { denies });
  const env = { ...rig.env, CODEX_HOME: home };
  if (setup) {
    cpSync(setup.configFile, join(home, "config.toml"));
    mkdirSync(join(home, "skills"));
    env.CODEX_ROLLOUT_TRACE_ROOT = mkdtempSync(join(rig.root, "trace-"));
  }
  const child = spawn(rig.musterConfig.codex.command, ["app-server"], {
    env,
    cwd: rig.project,
    stdio: ["pipe", "pipe", "ignore"],
  });
  const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  const waiting = new Map();
  const next = (key) => new Promise((resolve) => waiting.set(key, resolve));
  createInterface({ input: child.stdout }).on("line", (line) => {
    const { id, method, params, result, error } = JSON.parse(line);
    if (error) throw new Error(error.message);
    if (method === "item/tool/call")
      send({ id, result: { success: true, contentItems: [{ type: "inputText", text: "ok" }] } });
    else if (method === "turn/completed") waiting.get(params.threadId)(params.turn);
    else if (!method) waiting.get(id)(result);
  });
  let lastId = 0;
  const request = (method, params) => {
    send({ id: ++lastId, method, params });
    return next(lastId);
  };
  await request("initialize", { clientInfo: { name: "floor", version: "1" }, capabilities: { experimentalApi: true } });
  send({ method: "initialized" });

  async function thread({ hasTool = false } = {}) {
    const dynamicTools = hasTool ? [{ type: "namespace", name: "muster", description: "Tools.", tools: [NOOP] }] : [];
    const threadId = (await request("thread/start", { cwd: rig.project, dynamicTools, ...setup?.thread })).thread.id;
    async function turn() {
      const ended = next(threadId);
      await request("turn/start", { threadId, input: [{ type: "text", text: "Go on." }] });
      const { status, error } = await ended;
      if (status !== "completed") throw new Error(error?.message ?? status);
    }
    return { threadId, turn };
  }

  async function close() {
    child.kill("SIGKILL");
    await once(child, "exit");
  }

  return { pid: child.pid, home, request, thread, close };
}
