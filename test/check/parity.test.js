import { chmodSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { BINARIES, OLDEST, PINNED, setUp } from "../support/index.js";
import { isAlive } from "../support/processes.js";
import { serve } from "./support.js";

// Two lanes, each with a limit of 120 s.
vi.setConfig({ testTimeout: 270_000 });

const SCENARIOS = ["native-patch", "native-command", "dynamic-tool", "mcp-call", "refresh"];

async function parity(rig, baseline, candidate, ...more) {
  const run = await rig.cli(["parity", "--json", "--baseline", baseline, "--candidate", candidate, ...more]);
  return { ...run, ...run.json, codes: run.json.failures?.map(({ code }) => code) };
}

function script(rig, body) {
  const file = rig.write("codex", `#!/bin/sh\n${body}\n`);
  chmodSync(file, 0o755);
  return file;
}

test.each(["gpt-6-sol", "gpt-5.5", "unlisted-model"])(
  `parity holds from ${OLDEST} to ${PINNED} on %s`,
  async (model) => {
    const rig = await setUp();
    serve(rig, { shop: [{}] });
    const report = await parity(rig, OLDEST, BINARIES[PINNED], "--model", model);
    expect(report.failures).toEqual([]);
    expect(report).toMatchObject({
      code: 0,
      ok: true,
      baseline: { version: OLDEST, model },
      candidate: { version: PINNED, model },
    });
    expect(report.scenarios).toEqual(SCENARIOS.map((name) => ({ name, baseline: "passed", candidate: "passed" })));
    expect(report.candidate.tools.map(({ server, name }) => `${server}/${name}`)).toEqual(
      expect.arrayContaining(["shop/ping", "muster/parity_echo"]),
    );
    expect(JSON.parse(rig.read("project/parity-report/parity.json")).scenarios).toEqual(report.scenarios);
    expect(rig.read("project/parity-report/parity.md")).toContain("| refresh | passed | passed |");
    expect(rig.read("servers/shop.json.log")).not.toContain("tools/call");
  },
);

test("a tool that the candidate loses fails the gate", async () => {
  const rig = await setUp();
  serve(rig, { shop: [{ pages: [["first"], ["second"]] }] });
  const report = await parity(rig, "pinned", `codex=${OLDEST},profile=openclaw-compat`);
  expect(report.code).toBe(1);
  expect(report.failures).toMatchObject([
    { code: "tool_unreachable", message: expect.stringMatching(/shop\/second.*nextCursor/) },
  ]);
});

test("a scenario that fails fails the gate", async () => {
  const rig = await setUp();
  const shellless = script(rig, `exec "${BINARIES[PINNED]}" --disable shell_tool "$@"`);
  const report = await parity(rig, "pinned", shellless);
  expect(report.codes).toEqual(["scenario_failed"]);
  expect(report.scenarios).toContainEqual({ name: "native-command", baseline: "passed", candidate: "failed" });
});

test("a Codex that rejects a worker's config fails its lane", async () => {
  const rig = await setUp();
  const spoil = `[ -z "$MUSTER_STAGE" ] || printf '[history]\\npersistence = 5\\n' >> "$CODEX_HOME/config.toml"`;
  const report = await parity(rig, "pinned", script(rig, `${spoil}\nexec "${BINARIES[PINNED]}" "$@"`));
  expect(report).toMatchObject({ code: 1, codes: ["lane_failed", "scenario_missing"] });
  expect(report.candidate.error).toContain("rejects its config");
});

test("lanes that hang are failures, even when both do, and their processes are ended", async () => {
  const rig = await setUp();
  const hanging = script(rig, `echo $$ >> "${rig.root}/pids"; exec sleep 600`);
  const report = await parity(rig, hanging, hanging, "--timeout", "2");
  expect(report).toMatchObject({
    code: 1,
    ok: false,
    codes: ["lane_timed_out", "scenario_missing", "lane_timed_out", "scenario_missing"],
  });
  expect(rig.read("pids").match(/\d+/g).filter(isAlive)).toEqual([]);
  expect(rig.read("project/parity-report/parity.md")).toContain("## muster parity: failed");
});

test.each([
  ["profile=loose", "usage"],
  ["colour=red", "usage"],
  ["0.1.0", "codex_not_found"],
  ["./nothing", "codex_not_found"],
])("the lane %s cannot run", async (lane, code) => {
  expect(await parity(await setUp(), lane, "pinned")).toMatchObject({ code: 2, error: { code } });
});
