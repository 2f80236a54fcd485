import { chmodSync } from "node:fs";
import { join } from "node:path";
import { json as bodyOf } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { exposures, PINNED, setUp, VERSIONS } from "../support/index.js";
import { check, httpServer, listen, serve } from "./support.js";

describe.each(VERSIONS)("a server that does not start, on Codex $codex", ({ codex }) => {
  test("a command that cannot be run is named, with the reason", async () => {
    const rig = await setUp({ codex });
    const headless = rig.write("headless", "echo hello\n");
    chmodSync(headless, 0o755);
    serve(rig, {
      missing: { command: "no-such-program" },
      joined: { command: "node server.js" },
      tilde: { command: "~/bin/server" },
      plain: { command: rig.write("plain", "") },
      headless: { command: headless },
      lost: { command: "node", cwd: "nowhere" },
    });
    const { code, json, said, findings } = await check(rig);
    expect({ code, ok: json.ok, codex: json.codex }).toEqual({ code: 1, ok: false, codex });
    expect(findings.map((finding) => finding.code)).toEqual(Array(6).fill("server_command_unusable"));
    expect(findings[0].file).toBe(join(rig.codexHome, "config.toml"));
    expect(said("missing")).toMatch(/not found on PATH.*no-such-program/s);
    expect(said("joined")).toContain('command = "node" and args = ["server.js"]');
    expect(said("tilde")).toContain("expands neither ~");
    expect(said("plain")).toContain("chmod +x");
    expect(said("headless")).toContain("no #! line");
    expect(said("lost")).toContain(join(rig.project, "nowhere"));
  });

  test("an exit shows its code and stderr, and the variable that Codex withheld", async () => {
    const rig = await setUp({ codex });
    const needs = "SHOP_REGION";
    serve(rig, {
      withheld: [{ needs }],
      mended: [{ needs }, { env_vars: [needs] }],
      unset: [{ needs: "SHOP_ZONE" }, { env_vars: ["SHOP_ZONE"] }],
      literal: [{ needs: "SHOP_ZONE" }, { env: { SHOP: "${SHOP_REGION}" } }],
      dies: [{ exitsAfterList: true }],
    });
    const report = await check(rig, [], { env: { SHOP_REGION: "north" } });
    expect(report.said("withheld")).toMatch(
      /^server_exited: .*code 3.*stderr: Set SHOP_REGION first.*env_vars = \["SHOP_REGION"\]/s,
    );
    expect(report.said("unset")).toContain("SHOP_ZONE, which is not set");
    expect(report.said("literal")).toContain("passes on as it stands");
    expect(report.codes("dies")).toEqual(["server_died"]);
    expect(exposures(report, "dies")).toEqual({ ping: "absent" });
    expect(exposures(report, "mended")).toEqual({ ping: "deferred" });
  });

  test("an unreadable reply is explained", async () => {
    const rig = await setUp({ codex });
    const framed = (frame) => [{ frame }, { startup_timeout_sec: 15 }];
    serve(rig, {
      ...Object.fromEntries(
        ["headers", "pretty", "glued", "unfinished", "unversioned", "misnumbered"].map((frame) => [
          frame,
          framed(frame),
        ]),
      ),
      chatty: [{ frame: "chatty" }],
      bare: [
        { tools: ["fine", { name: "bare", inputSchema: null }, { name: "odd", annotations: { readOnlyHint: "yes" } }] },
      ],
      listless: [{ results: { "tools/list": { items: [] } } }],
      nameless: [{ results: { initialize: { capabilities: {} } } }],
      refusing: [{ errors: { "tools/list": "the index is locked" } }],
    });
    const report = await check(rig);
    const wanted = {
      headers: "Content-Length headers",
      pretty: "over several lines",
      glued: "ran into its reply",
      unfinished: "does not end with a newline",
      unversioned: '"jsonrpc": "2.0"',
      misnumbered: "the id of the request",
      bare: "in tool bare, inputSchema is missing, in tool odd, annotations.readOnlyHint is not true or false",
      listless: "tools is missing",
      nameless: "protocolVersion is missing",
    };
    for (const [server, words] of Object.entries(wanted)) {
      expect([server, ...report.codes(server)]).toEqual([server, "server_reply_unreadable"]);
      expect(report.said(server)).toContain(words);
    }
    expect(report.said("refusing")).toMatch(/^server_failed: .*the index is locked/);
    expect(exposures(report, "bare")).toEqual({ fine: "absent", bare: "absent", odd: "absent" });
    expect(report.codes("chatty")).toEqual(["tools_deferred"]);
  });

  test("a slow server is late unless it is required, and one past its limit fails", async () => {
    const rig = await setUp({ codex, model: "unlisted-model" });
    const servers = {
      slow: [{ delayMs: 2500 }],
      awaited: [{ delayMs: 2500 }, { required: true }],
      stuck: [{ ignores: ["initialize"] }, { startup_timeout_sec: 1 }],
      deaf: [{ ignores: ["server/discover"] }],
    };
    serve(rig, servers, { mcp_optional_startup_grace_ms: undefined });
    const report = await check(rig);
    expect(report.said("slow")).toMatch(/^server_late: .*required = true/);
    expect(exposures(report, "slow")).toEqual({ ping: "direct" });
    expect(report.codes("awaited")).toEqual([]);
    expect(report.said("stuck")).toMatch(/^server_timed_out: .*startup_timeout_sec/);
    expect(report.said("deaf").includes("server/discover")).toBe(codex === PINNED);
  });

  test("servers start side by side, each once", async () => {
    const rig = await setUp({ codex });
    const meets = ["a", "b"].map((name) => join(rig.root, `servers/${name}.json.starts`));
    serve(rig, { a: [{ meets }], b: [{ meets }] });
    expect((await check(rig)).code).toBe(0);
    expect([rig.startsOf("a").length, rig.startsOf("b").length]).toEqual([1, 1]);
  });

  test("a required server that fails takes every tool with it, for each model", async () => {
    const rig = await setUp({ codex });
    serve(rig, { vital: [{ needs: "NEVER_SET" }, { required: true }], other: [{}] });
    const { json } = await check(rig, ["--model", "gpt-5.5", "--model", "gpt-6-sol"]);
    expect(json.models.map(({ model }) => model)).toEqual(["gpt-5.5", "gpt-6-sol"]);
    for (const { findings, tools } of json.models) {
      expect(findings.filter(({ server }) => server === "vital").map(({ code }) => code)).toEqual([
        "server_exited",
        "server_blocks_thread",
      ]);
      expect(tools).toMatchObject([{ server: "other", exposure: "absent", cause: expect.stringContaining("vital") }]);
    }
  });

  test("servers over HTTP", async () => {
    const rig = await setUp({ codex, model: "unlisted-model" });
    const { url } = await httpServer("right-token");
    const { url: page } = await listen((_, response) =>
      response.writeHead(200, { "content-type": "text/html" }).end("<p>"),
    );
    serve(rig, {
      open: { url: `${url}/mcp`, disabled_tools: ["post"] },
      allowed: { url: `${url}/locked`, bearer_token_env_var: "WEB_PASS" },
      refused: { url: `${url}/locked`, http_headers: { Authorization: "Bearer wrong-token" } },
      tokenless: { url: `${url}/locked`, bearer_token_env_var: "NEVER_SET" },
      misplaced: { url: `${url}/sse` },
      page: { url: page },
      basic: { url: `${url.replace("//", "//me:wrong-token@")}/locked` },
      broken: { url: `${url}/broken` },
    });
    const report = await check(rig, [], { env: { WEB_PASS: "right-token" } });
    expect(exposures(report, "open")).toEqual({ get: "direct", post: "absent" });
    expect(exposures(report, "allowed")).toEqual({ get: "direct", post: "direct" });
    expect(report.said("refused")).toMatch(/^server_needs_login: .*HTTP 401/);
    expect(report.said("basic")).toMatch(/^server_needs_login: .*HTTP 401/);
    expect(report.stdout).not.toContain(btoa("me:wrong-token"));
    expect(report.said("tokenless")).toMatch(/^server_needs_login: .*NEVER_SET/);
    expect(report.said("misplaced")).toMatch(/^server_unreachable: .*HTTP 404/);
    expect(report.said("page")).toMatch(/^server_unreachable: .*text\/html/);
    expect(report.said("broken")).toMatch(/^server_reply_unreadable: .*bare, inputSchema is missing/);
    expect(report.stdout).not.toMatch(/(right|wrong)-token/);
  });
});

test("long stderr is shown from its real start", async () => {
  const rig = await setUp();
  const script = "{ echo the cause; yes filler | head -n 100000; echo the end; } >&2; exit 1";
  serve(rig, { loud: { command: "sh", args: [rig.write("loud", script)] } });
  expect((await check(rig)).said("loud")).toMatch(/stderr: the cause\n.*the end/s);
});

test("a second session that breaks off is not taken for a list that Codex cut short", async () => {
  const rig = await setUp({ model: "unlisted-model" });
  let laterPages = 0;
  const { url } = await listen(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method, params = {} } = await bodyOf(request);
    if (id === undefined) return response.writeHead(202).end();
    if (params.cursor && ++laterPages > 1) return response.writeHead(429).end();
    const tools = [{ name: params.cursor ?? "first", inputSchema: { type: "object" } }];
    const result = {
      initialize: {
        protocolVersion: params.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "web", version: "1" },
      },
      "tools/list": { tools, nextCursor: params.cursor ? undefined : "second" },
    }[method];
    const outcome = result ? { result } : { error: { code: -32601, message: "No such method" } };
    response
      .writeHead(200, { "content-type": "application/json" })
      .end(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
  });
  serve(rig, { web: { url, enabled_tools: ["first", "second"] } });
  const report = await check(rig);
  expect([laterPages, exposures(report, "web")]).toEqual([2, { first: "direct", second: "direct" }]);
  expect(report.findings).toEqual([]);
});
