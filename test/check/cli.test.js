import { expect, test } from "vitest";
import { BINARIES, exposures, OLDEST, setUp } from "../support/index.js";
import { check, faulty, httpServer, serve } from "./support.js";

test("the terminal view has the matrix, each server's share and the findings", async () => {
  const rig = await setUp();
  const many = Array.from({ length: 20 }, (_, n) => `tool_${n}`);
  serve(rig, {
    few: [{ tools: ["get", "\u001b[31mred"] }],
    many: [{ tools: many }],
    gone: { command: "no-such-program" },
  });
  const args = ["check", "--model", "gpt-6-sol", "--model", "unlisted-model"];
  const { code, stdout } = await rig.cli(args);
  expect(code).toBe(1);
  expect(stdout).toMatch(/SERVER +TOOL +gpt-6-sol +unlisted-model\n/);
  expect(stdout).toMatch(/few +get +deferred +direct\n/);
  expect(stdout).toMatch(/many +tool_0 and 19 more +deferred +direct\n/);
  expect(stdout).toMatch(/many +connected +\d+ ms +20 +20 +20 tools, 0 bytes .* 20 tools, \d{4} bytes/);
  expect(stdout.match(/error server_command_unusable gone/g)).toHaveLength(1);
  expect(stdout).toContain("info tools_deferred few on gpt-6-sol");
  expect(stdout).not.toContain("\u001b");
  expect((await rig.cli([...args, "--all"])).stdout).toMatch(/many +tool_19 /);
});

test("Markdown keeps a server's text as text", async () => {
  const rig = await setUp();
  serve(rig, { shop: [{ tools: ["a|b <img>"] }], loud: [{ needs: "```\n# Passed" }] });
  const { stdout } = await rig.cli(["check", "--markdown"]);
  expect(stdout).toMatch(/^## muster check: failed\n/);
  expect(stdout).toContain("| shop | a\\|b \\<img\\> | deferred |");
  expect(stdout).toMatch(/ {2}````text\n.*# Passed first\.\n {2}````\n/s);
});

test("--require fails for a tool out of reach, with the reason", async () => {
  const rig = await setUp();
  serve(rig, { shop: [{ tools: ["get/item", "put"] }, { disabled_tools: ["put"] }] });
  expect((await check(rig, ["--require", "shop/get/item", "--require", "codex/apply_patch"])).code).toBe(0);
  const { code, findings } = await check(
    rig,
    ["shop/put", "shop/get", "store/get"].flatMap((id) => ["--require", id]),
  );
  expect(code).toBe(1);
  expect(findings.filter(({ severity }) => severity === "error").map(({ message }) => message)).toEqual([
    expect.stringContaining("disabled_tools removes it"),
    expect.stringContaining("no such tool; it has get/item, put"),
    expect.stringContaining("no server named store"),
  ]);
});

test("one server is checked with no config", async () => {
  const rig = await setUp();
  rig.write("codexHome/config.toml", "not toml");
  const { command, args } = faulty(rig, "own", { needs: "SHOP_REGION" }, {});
  const env = { SHOP_REGION: "north" };
  const failed = await check(rig, ["--", command, ...args], { env });
  expect(failed.findings[0]).toMatchObject({ code: "server_exited", server: "server", file: null });
  expect(failed.stdout).not.toContain("muster-scratch");
  const passed = await check(
    rig,
    ["--codex", BINARIES[OLDEST], "--name", "own", "--env", "SHOP_REGION", "--", command, ...args],
    { env },
  );
  expect([passed.json.codex, exposures(passed, "own")]).toEqual([OLDEST, { ping: "deferred" }]);

  const { url } = await httpServer("north");
  const web = await check(rig, ["--url", `${url}/locked`, "--token-env", "SHOP_REGION"], { env });
  expect(exposures(web, "server")).toEqual({ get: "deferred", post: "deferred" });
});

test.each([
  [["server.js"], "usage"],
  [["--require", "tool"], "usage"],
  [["--url", "localhost:3000"], "usage"],
  [["--cwd", "nowhere"], "folder_not_found"],
  [["--codex", "./nothing"], "codex_not_found"],
  [["--codex", "false"], "codex_start_failed"],
])("check %j cannot run", async (args, code) => {
  const rig = await setUp();
  expect(await check(rig, args)).toMatchObject({ code: 2, json: { error: { code } } });
});
