import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { describe, expect, test } from "vitest";
import { CLI, exposures, setUp, VERSIONS } from "../support/index.js";
import { processesOf } from "../support/processes.js";
import { check, httpServer, listen, serve } from "./support.js";

function snapshot(...folders) {
  const paths = folders.flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)));
  return paths.map((path) => [path, statSync(path).mtimeMs]);
}

function privateTemp(rig) {
  const TMPDIR = join(rig.root, "tmp");
  mkdirSync(TMPDIR);
  return { TMPDIR };
}

const leftIn = ({ TMPDIR }) => readdirSync(TMPDIR).filter((name) => name.startsWith("muster"));

describe.each(VERSIONS)("a check on Codex $codex", ({ codex }) => {
  test.each(["accepts", "rejects"])(
    "runs no hook, contacts nobody and writes nothing, with a config that Codex %s",
    async (stance) => {
      const rig = await setUp({ codex });
      const contacts = [];
      const { server, url } = await listen((request, response) => {
        contacts.push(request.url);
        response.writeHead(500).end();
      });
      server.on("connect", (request, socket) => {
        contacts.push(request.url);
        socket.destroy();
      });
      const touch = ["touch", join(rig.project, "ran")];
      const hook = [{ hooks: [{ type: "command", command: touch.join(" ") }] }];
      const exporter = { "otlp-http": { endpoint: `${url}/otel`, protocol: "json" } };
      const outgoing = {
        notify: touch,
        hooks: { SessionStart: hook, UserPromptSubmit: hook, Stop: hook },
        otel: { exporter, trace_exporter: exporter, metrics_exporter: exporter },
        analytics: { enabled: true },
        features: {
          plugins: true,
          apps: true,
          remote_plugin: true,
          hooks: true,
          codex_hooks: true,
          connectors: true,
          memories: true,
        },
        chatgpt_base_url: `${url}/chatgpt`,
        openai_base_url: `${url}/openai`,
        model_provider: "own",
        model_providers: {
          own: { name: "own", base_url: `${url}/own`, auth: { command: touch[0], args: [touch[1]] } },
        },
      };
      rig.write("project/.codex/config.toml", stringify(outgoing));
      rig.write("codexHome/auth.json", JSON.stringify({ OPENAI_API_KEY: "sk-not-a-key" }));
      serve(
        rig,
        { shop: [{ forks: true }] },
        {
          ...outgoing,
          plugins: { "extra@market": { enabled: true } },
          projects: { [rig.project]: { trust_level: "trusted" } },
          ...(stance === "rejects" && { approval_policy: "sometimes" }),
        },
      );
      const before = snapshot(rig.codexHome, rig.project, rig.home);
      const env = { ...privateTemp(rig), HTTP_PROXY: url, HTTPS_PROXY: url, OTEL_EXPORTER_OTLP_ENDPOINT: url };
      const report = await check(rig, [], { env });

      const codes = stance === "accepts" ? ["plugins_not_checked", "tools_deferred"] : ["config_rejected"];
      expect(report.findings.map(({ code }) => code)).toEqual(codes);
      expect(contacts).toEqual([]);
      expect(snapshot(rig.codexHome, rig.project, rig.home)).toEqual(before);
      expect(processesOf(rig)).toEqual([]);
      expect(leftIn(env)).toEqual([]);
    },
  );

  test.each(["SIGINT", "SIGTERM", "SIGQUIT"])("leaves nothing behind on %s", async (signal) => {
    const rig = await setUp({ codex });
    serve(rig, { stuck: [{ forks: true, ignores: ["initialize"] }] });
    const env = privateTemp(rig);
    const child = spawn(process.execPath, [CLI, "check"], { cwd: rig.project, env: { ...rig.env, ...env } });
    let stderr = "";
    child.stderr.on("data", (chunk) => (stderr += chunk));
    await expect.poll(() => rig.startsOf("stuck").length >= 2 && stderr).toContain("Waiting for stuck");
    expect(processesOf(rig)).toContainEqual(expect.stringContaining("app-server"));
    child.kill(signal);
    expect(await once(child, "exit")).toEqual([2, null]);
    expect(processesOf(rig)).toEqual([]);
    expect(leftIn(env)).toEqual([]);
  });

  test("uses a stored MCP login and never renews it", async () => {
    const rig = await setUp({ codex, model: "unlisted-model" });
    const { url } = await httpServer("fresh-token");
    const entry = { url: `${url}/locked` };
    serve(rig, { fresh: entry, stale: entry }, { mcp_oauth_credentials_store: "file" });
    const login = (name, expires_at) => ({
      server_name: name,
      server_url: entry.url,
      client_id: "c",
      access_token: `${name}-token`,
      refresh_token: "renewal",
      expires_at,
      scopes: [],
    });
    const logins = JSON.stringify({ fresh: login("fresh", Date.now() + 3_600_000), stale: login("stale", 1) });
    rig.write("codexHome/.credentials.json", logins);
    const report = await check(rig);
    expect(exposures(report, "fresh")).toEqual({ get: "direct", post: "direct" });
    expect(report.codes("stale")).toEqual(["server_login_expired"]);
    expect(rig.read("codexHome/.credentials.json")).toBe(logins);
    expect(report.stdout).not.toContain("-token");
  });
});

test("no form of the output holds a secret", async () => {
  const rig = await setUp();
  rig.write("codexHome/.env", "FROM_FILE=secret-of-the-file\n");
  const env = {
    PLAIN: "secret-in-config",
    QUOTED: 'secret"with\nbreaks-secret',
    DSN: "db://me:secret-password@127.0.0.1/x",
  };
  serve(rig, {
    leaky: [
      { needs: "NEVER_SET", prints: [...Object.keys(env), "PASSED", "FROM_FILE"] },
      { env, env_vars: ["PASSED", "FROM_FILE"] },
    ],
  });
  rig.codexConfig.mcp_servers.leaky.env = { ...env, PRICEY: "a$SECRET_TAIL" };
  rig.codexConfig.mcp_servers.leaky.args.push("--api-key", "secret-argument");
  rig.configureCodex({});
  for (const form of [[], ["--json"], ["--markdown"]]) {
    const { stdout, stderr } = await rig.cli(["check", ...form], { env: { PASSED: "secret-of-the-shell" } });
    expect(stdout).toMatch(/FROM_FILE is \\?"\*\*\*/);
    expect(stdout + stderr).not.toMatch(/secret/i);
  }
});

test("a server on 127.0.0.1 is listed past the proxy, even one that is written with no scheme", async () => {
  const rig = await setUp();
  const { url } = await httpServer("token");
  const proxy = await listen((_, response) => response.writeHead(502).end());
  serve(rig, { web: { url: `${url}/mcp` } });
  for (const address of [proxy.url, new URL(proxy.url).host]) {
    const { servers } = await check(rig, [], { env: { http_proxy: address, no_proxy: "", NO_PROXY: "" } });
    expect(servers).toMatchObject([{ status: "connected", listedCount: 2 }]);
  }
});

test("the demo leaves nothing behind when it is interrupted", async () => {
  const rig = await setUp();
  const env = privateTemp(rig);
  const child = spawn(process.execPath, [CLI, "demo"], { env: { ...rig.env, ...env } });
  await once(child.stdout, "data");
  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([1, null]);
  expect(readdirSync(env.TMPDIR)).toEqual([]);
  expect(execFileSync("ps", ["-Aww", "-o", "command="], { encoding: "utf8" })).not.toContain(env.TMPDIR);
});
