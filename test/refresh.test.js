import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { say } from "../dist/offline.js";
import { foreignClient } from "./support/foreign-client.js";
import { exposures, gate, howDeclared, LANES, OLDEST, setUp } from "./support/index.js";
import { startHttpServer } from "./support/http-server.js";
import { workerConfigOf } from "./support/workers.js";

const UNVERIFIED = "original_codex_next_turn_tools_unverified";
const HIDDEN = ["code_mode", "deferred", "direct"];

describe.each(LANES)("refresh on Codex $codex with $model", (lane) => {
  const declared = lane.model === "gpt-6-sol" ? "code-mode" : "direct";
  const cannotTell = lane.codex === OLDEST && lane.model === "gpt-6-sol";

  test("a server that failed at its start comes back on the same thread and process", async () => {
    const rig = await setUp(lane);
    rig.server("notes", { fails: true });
    const hired = await rig.hire();
    const first = await rig.turn();
    expect(first).toMatchObject({ status: "completed", warnings: [expect.stringContaining('"notes" is down')] });
    expect(howDeclared(rig.lastRequest, "mcp__notes", "find")).toBeUndefined();
    expect(await rig.refresh()).toMatchObject({ outcome: "failed", reason: "original_codex_catalog_unverified" });

    rig.server("notes", { tools: ["find", "add"] });
    const receipt = await rig.refresh();
    expect(receipt).toMatchObject({ outcome: "catalog-refreshed", reason: UNVERIFIED, threadId: hired.threadId });
    expect(exposures(receipt, "notes")).toEqual({ add: "unknown", find: "unknown" });
    expect(exposures(await rig.muster.workers.tools({ worker: "api" }), "notes")).toEqual({
      add: "unknown",
      find: "unknown",
    });
    expect(rig.model.requests).toHaveLength(1);

    const second = await rig.turn([["mcp__notes.find"]]);
    expect(second.reply).toContain("ran find");
    expect(rig.lastRequest.threadId).toBe(hired.threadId);
    expect(howDeclared(rig.lastRequest, "mcp__notes", "add")).toBe(declared);
    const settled = await rig.muster.receipts.get({ id: receipt.id });
    expect(settled).toMatchObject({ outcome: "refreshed", reason: null, turnId: second.turnId });
    expect(exposures(settled, "notes")).toEqual({ add: declared, find: declared });
    expect((await rig.muster.workers.list()).workers).toMatchObject([{ pid: hired.pid, threadId: hired.threadId }]);
  });

  test("a swapped tool replaces the old one", async () => {
    const rig = await setUp(lane);
    const direct = { omit_tools_from: ["code_mode", "deferred"] };
    rig.server("notes", { tools: ["kept", "old"] });
    rig.server("plain", { tools: ["kept", "old"] }, direct);
    await rig.hire();
    await rig.turn();
    rig.server("notes", { tools: ["kept", "new"] });
    rig.server("plain", { tools: ["kept", "new"] }, direct);
    const { id } = await rig.refresh();
    await rig.turn();

    const view = await rig.muster.workers.tools({ worker: "api" });
    for (const [server, how] of [
      ["notes", declared],
      ["plain", "direct"],
    ]) {
      expect(howDeclared(rig.lastRequest, `mcp__${server}`, "new")).toBe(how);
      expect(howDeclared(rig.lastRequest, `mcp__${server}`, "old")).toBeUndefined();
      expect(exposures(view, server)).toEqual({ kept: how, new: how });
    }
    expect(await rig.muster.receipts.get({ id })).toMatchObject({ outcome: "refreshed" });
  });

  test("an HTTP server is listed again, and keeps its own headers", async () => {
    const rig = await setUp(lane);
    const server = await startHttpServer(["old"]);
    rig.configureCodex({
      mcp_servers: { remote: { url: server.url, http_headers: { "X-Key": "k" }, omit_tools_from: ["deferred"] } },
    });
    await rig.hire();
    await rig.turn();
    server.tools = ["new"];
    const { id } = await rig.refresh({ servers: ["remote"] });
    await rig.turn();
    expect(["old", "new"].map((name) => howDeclared(rig.lastRequest, "mcp__remote", name))).toEqual([
      undefined,
      declared,
    ]);
    expect([(await rig.muster.receipts.get({ id })).outcome, server.headers["x-key"]]).toEqual(["refreshed", "k"]);
  });

  test("tools that omit_tools_from hides are never called refreshed, though earlier requests named them", async () => {
    const rig = await setUp(lane);
    rig.server("notes", { tools: ["find"] }, { omit_tools_from: ["code_mode", "deferred"] });
    await rig.hire();
    await rig.turn();
    rig.server("notes", { tools: ["find"] }, { omit_tools_from: HIDDEN });
    const ownersConfig = rig.read("codexHome/config.toml");
    const { id, servers } = await rig.refresh({ servers: ["notes"] });
    expect(servers).toMatchObject([{ status: "connected", toolCount: 1 }]);
    expect(exposures(await rig.muster.workers.tools({ worker: "api" }), "notes")).toEqual({ find: "unknown" });
    await rig.turn();
    await rig.turn();

    expect(howDeclared(rig.lastRequest, "mcp__notes", "find")).toBeUndefined();
    const receipt = await rig.muster.receipts.get({ id });
    expect(receipt).toMatchObject({
      outcome: "catalog-refreshed",
      reason: cannotTell ? UNVERIFIED : "next_turn_tools_missing",
    });
    expect(receipt.tools).toMatchObject([
      { exposure: cannotTell ? "unknown" : "absent", cause: expect.stringContaining("omit_tools_from") },
    ]);
    expect(receipt.next).toContain(join(rig.codexHome, "config.toml"));
    expect(rig.read("codexHome/config.toml")).toBe(ownersConfig);
    expect(readFileSync(workerConfigOf(rig), "utf8")).toMatch(
      /omit_tools_from = \[ "code_mode", "deferred", "direct" \]/,
    );
  });

  test("deferred tools are told from hidden ones only where the request shows it", async () => {
    const rig = await setUp(lane);
    rig.server("notes", { tools: ["find"] }, {});
    rig.server("hidden", { tools: ["secret"] }, { omit_tools_from: HIDDEN });
    await rig.hire();
    const { id } = await rig.refresh({ servers: ["notes"] });
    await rig.turn();

    const receipt = await rig.muster.receipts.get({ id });
    const view = await rig.muster.workers.tools({ worker: "api" });
    if (lane.model === "unlisted-model") {
      expect(howDeclared(rig.lastRequest, "mcp__notes", "find")).toBe("direct");
      expect(receipt.outcome).toBe("refreshed");
    } else {
      expect(howDeclared(rig.lastRequest, "mcp__notes", "find")).toBeUndefined();
      expect(/- (mcp__)?notes\b/.test(JSON.stringify(rig.lastRequest.body))).toBe(!cannotTell);
      expect(receipt).toMatchObject({
        outcome: "catalog-refreshed",
        reason: cannotTell ? UNVERIFIED : "next_turn_tools_deferred",
        tools: [cannotTell ? { exposure: "unknown", evidence: null } : { exposure: "deferred", evidence: "namespace" }],
      });
    }
    expect(view.tools.find(({ name }) => name === "secret")).toMatchObject({
      exposure: cannotTell ? "unknown" : "absent",
      cause: expect.stringContaining("omit_tools_from"),
    });
  });

  test("a busy worker and a foreign root thread stop a refresh before any write", async () => {
    const rig = await setUp(lane);
    rig.server("notes", { tools: ["find"] });
    const { endpoint } = await rig.hire();
    const config = readFileSync(workerConfigOf(rig), "utf8");
    const held = gate();
    rig.model.script = () => held.opened.then(() => [say("Done.")]);
    const { runId } = await rig.muster.agent.send({ worker: "api", text: "Think." });
    await expect.poll(() => rig.model.requests).toHaveLength(1);
    expect(await rig.refresh()).toMatchObject({ outcome: "skipped-busy" });
    held.open();
    await rig.muster.agent.wait({ runId });
    expect(rig.startsOf("notes")).toHaveLength(1);

    const stranger = await foreignClient(endpoint);
    await stranger.request("thread/start", { cwd: rig.project, permissions: ":read-only" });
    expect(await rig.refresh()).toMatchObject({ outcome: "failed", reason: "independent_codex_loaded_root" });
    expect(readFileSync(workerConfigOf(rig), "utf8")).toBe(config);
    stranger.close();
  });
});

test("a receipt settles after megabytes of history, which the trace stores by reference to earlier requests", async () => {
  const rig = await setUp();
  rig.server("notes", { tools: ["find"] });
  await rig.hire();
  for (let turn = 0; turn < 6; turn++) {
    await rig.turn([], { text: randomBytes(150_000).toString("base64") });
    const { tools } = await rig.muster.workers.tools({ worker: "api" });
    expect(tools.find(({ name }) => name === "find").exposure).toBe("direct");
  }
  rig.server("notes", { tools: ["find", "add"] });
  const { id } = await rig.refresh();
  await rig.turn();
  expect(rig.lastRequest.bytes).toBeGreaterThan(1_000_000);
  expect(await rig.muster.receipts.get({ id })).toMatchObject({ outcome: "refreshed", tools: { length: 8 } });
});
