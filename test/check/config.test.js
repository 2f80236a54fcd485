import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { describe, expect, test } from "vitest";
import { exposures, setUp, VERSIONS } from "../support/index.js";
import { check, faulty, serve } from "./support.js";

/** Known settings at values that Codex need not report back. */
const DEFAULTS = {
  name: "Real",
  env: {},
  env_vars: [],
  enabled: true,
  required: false,
  startup_timeout_ms: 30_000,
  startup_readiness: "connection",
  tool_timeout_sec: 60,
  supports_parallel_tool_calls: false,
  default_tools_approval_mode: "auto",
  disabled_tools: [],
  omit_tools_from: [],
  tool_input_schema_max_bytes: 5000,
  tools: {},
};

describe.each(VERSIONS)("config that Codex $codex does not read", ({ codex }) => {
  test("wrong tables, unknown settings and other clients' files", async () => {
    const rig = await setUp({ codex });
    const entry = { command: "node" };
    serve(
      rig,
      { real: [{}, { environment: { A: "b" }, ...DEFAULTS }] },
      { mcp: { servers: { dotted: entry } }, mcpServers: { camel: entry }, mcp_server: [{ name: "listed", ...entry }] },
    );
    rig.write("project/.mcp.json", `\uFEFF${JSON.stringify({ mcpServers: { real: entry, elsewhere: entry } })}`);
    const report = await check(rig);
    for (const server of ["dotted", "camel", "listed"]) {
      expect(report.said(server)).toMatch(
        new RegExp(`^config_wrong_table: .*\\[mcp_servers.${server}\\] in ${rig.codexHome}`),
      );
    }
    expect(report.said("real")).toMatch(/^config_unknown_setting: .*environment.*Use env /);
    expect(report.codes("real")).toEqual(["config_unknown_setting", "tools_deferred"]);
    expect(report.said(null)).toMatch(/^config_other_file: .*defines elsewhere\./);
    expect(report.code).toBe(0);
  });

  test("an untrusted project's server is not started, and the fix works", async () => {
    const rig = await setUp({
      codex,
      model: "unlisted-model",
      codexConfig: { sandbox_mode: "workspace-write", mcp_optional_startup_grace_ms: 0 },
    });
    for (const folder of [".git", "src"]) mkdirSync(join(rig.project, folder));
    rig.write("project/.git/HEAD", "ref: refs/heads/main\n");
    const file = rig.write(
      "project/.codex/config.toml",
      stringify({
        mcp_servers: { local: faulty(rig, "local", { tools: ["a", "b"] }, { disabled_tools: ["b"], typo: 1 }) },
      }),
    );
    const inSource = ["--cwd", join(rig.project, "src")];
    for (const projects of [undefined, { [rig.project]: { trust_level: "untrusted" } }]) {
      rig.configureCodex({ projects });
      const { findings } = await check(rig, inSource);
      expect(findings).toMatchObject([
        {
          code: "project_untrusted",
          server: "local",
          file,
          fix: expect.stringContaining(`[projects."${rig.project}"]`),
        },
      ]);
    }
    expect(rig.startsOf("local")).toEqual([]);

    rig.configureCodex({ projects: { [rig.project]: { trust_level: "trusted" } } });
    const report = await check(rig, inSource);
    expect(exposures(report, "local")).toEqual({ a: "direct", b: "absent" });
    expect(report.findings).toMatchObject([
      { code: "config_unknown_setting", file },
      { code: "tools_filtered", file },
    ]);
  });

  test("a project's file that is not TOML is named, and not quoted", async () => {
    const rig = await setUp({ codex });
    rig.configureCodex({ projects: { [rig.project]: { trust_level: "trusted" } } });
    const file = rig.write("project/.codex/config.toml", '[mcp_servers.a]\nenv = { PASS = "hunter2" oops }\n');
    const { findings, stdout } = await check(rig);
    expect(findings).toMatchObject([{ code: "config_rejected", file, message: expect.stringMatching(/line 2|:2:/) }]);
    expect(stdout).not.toContain("hunter2");
  });

  test("the owner's own config is not taken for a project's in the home folder", async () => {
    const rig = await setUp({ codex, model: "unlisted-model" });
    serve(rig, { shop: [{}] });
    rig.write(".codex/config.toml", rig.read("codexHome/config.toml"));
    const report = await check(rig, ["--cwd", rig.root], { env: { CODEX_HOME: join(rig.root, ".codex") } });
    expect(report.findings).toEqual([]);
  });

  test.each([
    [
      "a value of the wrong type",
      { mcp_servers: { shop: { command: "node", env: "PASS=hunter2hunter2" } } },
      "mcp_servers.shop.env",
    ],
    ["no transport", { mcp_servers: { shop: { args: [] } } }, "invalid transport"],
    ["a setting that is gone", { profile: "work", profiles: { work: {} } }, "profile"],
    ["a missing list of models", { model_catalog_json: "none.json" }, "model_catalog_json"],
  ])("a config that Codex rejects is an error: %s", async (_, codexConfig, words) => {
    const rig = await setUp({ codex, codexConfig });
    const report = await check(rig);
    expect(report.findings).toMatchObject([
      { code: "config_rejected", file: join(rig.codexHome, "config.toml"), message: expect.stringContaining(words) },
    ]);
    expect(report.code).toBe(1);
    expect(report.stdout).not.toMatch(/hunter2|muster-scratch/);
  });
});

test("a config saved with a byte order mark and CRLF reads the same, and one that is no TOML names its line", async () => {
  const rig = await setUp();
  serve(rig, { shop: [{}] });
  const text = rig.read("codexHome/config.toml");
  rig.write("codexHome/config.toml", `\uFEFF${text.replaceAll("\n", "\r\n")}`);
  expect(exposures(await check(rig), "shop")).toEqual({ ping: "deferred" });
  rig.write("codexHome/config.toml", `model = "a"\nname = “b”\n`);
  expect(await check(rig)).toMatchObject({
    code: 2,
    json: { error: { code: "codex_config_invalid", message: expect.stringContaining("line 2") } },
  });
});
