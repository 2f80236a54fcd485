import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { defineTool } from "../dist/index.js";
import { lastUserText, offlineConfig, say, toolResults } from "../dist/offline.js";
import { calling, gate, howDeclared, setUp, shell, VERSIONS } from "./support/index.js";
import { crashGateway, isAlive, processesOf } from "./support/processes.js";

const hang = () => new Promise(() => {});
const send = async (rig, text = "Go on.", more = {}) =>
  (await rig.muster.agent.send({ worker: "api", text, ...more })).runId;
const workerOf = async (rig, name = "api") =>
  (await rig.muster.workers.list()).workers.find((worker) => worker.name === name);
const timesSent = (rig, text) => JSON.stringify(rig.lastRequest.input).split(text).length - 1;
const sleepers = (rig) => processesOf(rig).filter((command) => command.startsWith("sleep "));

describe.each(VERSIONS)("on Codex $codex", ({ codex }) => {
  test("the next gateway adopts the controller, rebuilds missed events, and goes on with the queue", async () => {
    const rig = await setUp({ codex });
    await rig.connect();
    const hired = await rig.hire();
    const held = gate();
    rig.model.script = (request) => held.opened.then(() => calling(shell("echo meanwhile"))(request));
    const [first, second] = [await send(rig, "FIRST", { key: "k" }), await send(rig, "SECOND")];
    await expect.poll(() => rig.model.requests).toHaveLength(1);
    await crashGateway(rig);
    held.open();
    await expect.poll(() => rig.model.requests).toHaveLength(2);

    expect(await send(rig, "FIRST", { key: "k" })).toBe(first);
    expect(await rig.muster.agent.wait({ runId: first })).toMatchObject({
      status: "completed",
      reply: expect.stringContaining("meanwhile"),
    });
    expect((await rig.muster.agent.wait({ runId: second })).status).toBe("completed");
    expect([timesSent(rig, "FIRST"), timesSent(rig, "SECOND")]).toEqual([1, 1]);
    expect((await workerOf(rig)).pid).toBe(hired.pid);
    const told = (await rig.eventsOf(first)).filter(
      ({ stream, data }) => stream !== "exposure" && data.delta === undefined,
    );
    expect(told.map(({ stream, data }) => `${stream} ${data.phase ?? "text"}`)).toEqual([
      "lifecycle start",
      "item start",
      "item end",
      "assistant text",
      "lifecycle end",
    ]);
    expect((await rig.turn([["mcp__fleet.list_workers"]])).reply).toContain("api");
  });

  test("a message that the original controller never got is sent, once", async () => {
    const rig = await setUp({ codex });
    rig.env.NODE_OPTIONS = `--import=${new URL("support/crash-at.js", import.meta.url).href}`;
    await rig.connect();
    await rig.hire();
    const { pid } = await rig.muster.gateway.status();
    rig.write("crash-at", "turn/start");
    const runId = await send(rig, "ONLY-ONCE");
    expect((await rig.muster.agent.wait({ runId })).status).toBe("completed");
    expect(isAlive(pid)).toBe(false);
    expect([rig.model.requests.length, timesSent(rig, "ONLY-ONCE")]).toEqual([1, 1]);
  });

  test("a tool call that Codex sends again does not run twice", async () => {
    const rig = await setUp({ codex });
    let calls = 0;
    const tools = [defineTool({ name: "pay", description: "Pays.", input: z.object({}), run: () => hang(calls++) })];
    await rig.embed({ tools });
    await rig.hire();
    rig.model.script = calling(["muster.pay"]);
    const runId = await send(rig);
    await expect.poll(() => calls).toBe(1);
    await rig.gateway.close({ keepWorkers: true });
    await rig.embed({ tools });
    expect(await rig.muster.agent.wait({ runId })).toMatchObject({
      status: "completed",
      reply: expect.stringContaining("uncertain"),
    });
    expect(calls).toBe(1);
  });

  test("a controller that dies ends its run and its commands, and the thread resumes as it was", async () => {
    const rig = await setUp({ codex, codexConfig: { sandbox_mode: "danger-full-access" } });
    rig.server("notes", { tools: ["find"], stubborn: true });
    const [, reader] = [await rig.hire(), await rig.hire("reader", { sandbox: "read-only" })];
    rig.model.script = calling(shell("setsid sleep 601 & sleep 602", { yield_time_ms: 30_000 }));
    const runId = await send(rig);
    await expect.poll(() => sleepers(rig)).toHaveLength(2);
    const servers = rig.startsOf("notes");
    for (const { pid } of [await workerOf(rig), reader]) process.kill(pid, "SIGKILL");

    expect(await rig.muster.agent.wait({ runId })).toMatchObject({
      status: "failed",
      error: { code: "controller_died" },
    });
    await expect.poll(() => [...sleepers(rig), ...servers.filter(isAlive)]).toEqual([]);
    const next = await rig.turn(
      [shell("touch widened"), ["muster.sessions_list"], ["mcp__fleet.message_lead", { text: "Back." }]],
      { worker: "reader" },
    );
    expect(next.reply).toContain("stored");
    expect(toolResults(rig.lastRequest)[1]).toContain("reader");
    expect(rig.lastRequest.threadId).toBe(reader.threadId);
    expect(howDeclared(rig.lastRequest, "mcp__notes", "find")).toBe("direct");
    expect(rig.read("project/widened")).toBeUndefined();
  });

  test("a hanging model stalls the run, even with a command in the background; a slow command does not", async () => {
    const rig = await setUp({ codex, musterConfig: { runs: { stallSeconds: 3 } } });
    await rig.hire();
    expect(await rig.turn([shell("sleep 5; echo slept", { yield_time_ms: 30_000 })])).toMatchObject({
      status: "completed",
      reply: expect.stringContaining("slept"),
    });

    const chatter = calling(shell("while sleep 0.2; do echo tick; done", { yield_time_ms: 300 }));
    rig.model.script = (request) => (toolResults(request).length > 0 ? hang() : chatter(request));
    expect(await rig.muster.agent.wait({ runId: await send(rig) })).toMatchObject({
      status: "stalled",
      error: { message: expect.stringContaining("model did not answer") },
    });
    await expect.poll(() => processesOf(rig).filter((command) => command.includes("tick"))).toEqual([]);
    expect((await rig.turn()).status).toBe("completed");
  });

  test("interrupt ends the run and its commands, and leaves those of earlier runs", async () => {
    const rig = await setUp({ codex });
    await rig.hire();
    await rig.turn([shell("sleep 603", { yield_time_ms: 300 })]);
    rig.model.script = calling(shell("sleep 604", { yield_time_ms: 30_000 }));
    const runId = await send(rig);
    await expect.poll(() => sleepers(rig)).toHaveLength(2);
    expect((await rig.cli(["interrupt", "api", "--json"])).json.run).toMatchObject({ runId, status: "interrupted" });
    await expect.poll(() => sleepers(rig)).toEqual(["sleep 603"]);
  });

  test("an idle worker parks, but not while a background terminal lives, and wakes on the same thread", async () => {
    const rig = await setUp({ codex });
    const [api, other] = [await rig.hire(), await rig.hire("other")];
    rig.configureMuster({ workers: { parkSeconds: 0.2 } });
    await rig.turn([shell("until [ -e stop ]; do sleep 0.1; done", { yield_time_ms: 300 })], { text: "REMEMBER" });
    await rig.turn([], { worker: "other" });
    await expect.poll(async () => (await workerOf(rig, "other")).state).toBe("parked");
    expect([isAlive(other.pid), (await workerOf(rig)).pid]).toEqual([false, api.pid]);
    rig.write("project/stop", "");
    await expect.poll(async () => (await workerOf(rig)).state).toBe("parked");
    await rig.turn();
    expect([rig.lastRequest.threadId, timesSent(rig, "REMEMBER")]).toEqual([api.threadId, 1]);
  });

  test.for(["stop", "retire", "stop after a crash"])("%s leaves no process", async (how) => {
    const rig = await setUp({ codex, codexConfig: { sandbox_mode: "danger-full-access" } });
    rig.server("notes", { tools: ["find"], stubborn: true });
    await rig.connect();
    await rig.hire();
    rig.model.script = calling(shell("(setsid sleep 605 &); sleep 606", { yield_time_ms: 30_000 }));
    const runId = await send(rig);
    await expect.poll(() => sleepers(rig)).toHaveLength(2);
    if (how === "stop after a crash") await crashGateway(rig);
    expect((await rig.cli(how === "retire" ? ["retire", "api"] : ["stop"])).code).toBe(0);
    expect(processesOf(rig).filter((command) => !command.includes("gateway-daemon"))).toEqual([]);
    expect((await rig.muster.agent.wait({ runId })).status).toBe(
      how === "stop after a crash" ? "failed" : "interrupted",
    );
  });
});

test("retry notices are not progress, and are given as the reason", async () => {
  const rig = await setUp({ musterConfig: { runs: { stallSeconds: 4 } } });
  rig.configureCodex({
    model_providers: {
      offline: {
        ...offlineConfig(rig.model.url).model_providers.offline,
        request_max_retries: 0,
        stream_max_retries: 100,
      },
    },
  });
  await rig.hire();
  rig.model.script = () => Promise.reject(Object.assign(new Error("Down."), { status: 503 }));
  expect(await rig.muster.agent.wait({ runId: await send(rig) })).toMatchObject({
    status: "stalled",
    error: { message: expect.stringContaining("Reconnecting") },
    warnings: [expect.stringMatching(/Codex is retrying.*Reconnecting/)],
  });
  expect(rig.model.requests.length).toBeGreaterThan(1);
});

test("a frozen controller is replaced when its run stalls", async () => {
  const rig = await setUp();
  const { pid } = await rig.hire();
  await rig.turn();
  rig.configureMuster({ runs: { stallSeconds: 1, mcpWaitSeconds: 1 } });
  process.kill(pid, "SIGSTOP");
  expect((await rig.turn()).status).toBe("stalled");
  rig.configureMuster({ runs: {} });
  expect([(await rig.turn()).status, isAlive(pid)]).toEqual(["completed", false]);
});

test("a worker that is retired while it wakes stays retired", async () => {
  const rig = await setUp();
  await rig.hire();
  await rig.gateway.close();
  await rig.embed();
  await send(rig);
  await rig.muster.workers.retire({ worker: "api" });
  await rig.gateway.close();
  await rig.embed();
  expect([await workerOf(rig), processesOf(rig)]).toEqual([undefined, []]);
  expect((await rig.hire()).state).toBe("idle");
});

test("a turn with no answer says so", async () => {
  const rig = await setUp();
  await rig.hire();
  rig.model.script = () => [];
  expect(await rig.muster.agent.wait({ runId: await send(rig) })).toMatchObject({
    reply: null,
    warnings: ["The turn ended without an answer."],
  });
});

test("the cap on live workers queues the rest", async () => {
  const rig = await setUp({ musterConfig: { workers: { maxLive: 2 } } });
  const names = ["a", "b", "c", "d"];
  for (const name of names) await rig.hire(name);
  const held = gate();
  rig.model.script = (request) => held.opened.then(() => [say(lastUserText(request))]);
  const runs = await Promise.all(names.map((worker) => rig.muster.agent.send({ worker, text: worker })));
  await expect.poll(() => rig.model.requests).toHaveLength(2);
  const statuses = await Promise.all(
    runs.map(async ({ runId }) => (await rig.muster.agent.wait({ runId, timeoutMs: 300 })).status),
  );
  expect(statuses.toSorted()).toEqual(["queued", "queued", "running", "running"]);
  expect(processesOf(rig).filter((command) => command.includes("app-server"))).toHaveLength(2);
  held.open();
  expect(await Promise.all(runs.map(async ({ runId }) => (await rig.muster.agent.wait({ runId })).reply))).toEqual(
    names,
  );
});

test("restart keeps the turn and its waiting command, and then gives the worker the new environment", async () => {
  const rig = await setUp();
  rig.server("notes", { tools: ["find"] }, { env_vars: ["NOTES_KEY"] });
  await rig.connect();
  await rig.hire();
  const env = { NOTES_KEY: "new-key" };
  const held = gate();
  rig.model.script = () => held.opened.then(() => [say("Still here.")]);
  const waiting = rig.cli(["send", "api", "Think.", "--wait"], { env });
  await expect.poll(() => rig.model.requests).toHaveLength(1);
  expect((await rig.cli(["restart"], { env })).code).toBe(0);
  held.open();
  expect(await waiting).toMatchObject({
    code: 0,
    stdout: "Still here.\n",
    stderr: expect.stringMatching(/NOTES_KEY is set in this shell.*muster restart/),
  });
  expect((await rig.turn([shell("echo $NOTES_KEY")])).reply).toContain("new-key");
});

test("workers find fleet again when the gateway's port has been taken", async () => {
  const rig = await setUp();
  await rig.hire();
  await rig.gateway.close({ keepWorkers: true });
  const squatter = createServer().listen(Number(new URL(rig.gateway.url).port), "127.0.0.1");
  onTestFinished(() => squatter.close());
  await rig.embed();
  expect((await rig.turn([["mcp__fleet.message_lead", { text: "Found you." }]])).reply).toContain("stored");
});

test.runIf(process.platform === "linux")(
  "storage that takes no more gives errors and no false acknowledgement",
  async () => {
    const rig = await setUp();
    await rig.connect();
    await rig.hire();
    const { pid } = await rig.muster.gateway.status();
    const limitFiles = (bytes) => execFileSync("prlimit", ["--pid", String(pid), `--fsize=${bytes}:`]);
    const held = gate();
    rig.model.script = (request) =>
      held.opened.then(() => calling(["mcp__fleet.message_lead", { text: "Lost?" }])(request));
    const runId = await send(rig);
    await expect.poll(() => rig.model.requests).toHaveLength(1);

    limitFiles(1);
    await expect(send(rig, "REFUSED")).rejects.toMatchObject({
      code: expect.stringMatching(/^storage_/),
      message: expect.stringContaining("muster.db"),
    });
    held.open();
    await expect(rig.muster.agent.wait({ runId })).rejects.toMatchObject({ code: expect.stringMatching(/^storage_/) });
    expect(toolResults(rig.lastRequest)[0]).toMatch(/storage_(full|failed)/);

    limitFiles("unlimited");
    await expect.poll(async () => (await rig.muster.agent.wait({ runId, timeoutMs: 0 })).status).toBe("completed");
    expect((await rig.muster.reports.inbox()).reports).toEqual([]);
    await rig.turn();
    expect(timesSent(rig, "REFUSED")).toBe(0);
  },
);

test("a damaged database is named, and left as it is", async () => {
  const rig = await setUp();
  await rig.hire();
  await rig.gateway.close();
  const file = join(rig.home, "private/muster.db");
  const whole = readFileSync(file);
  for (const damaged of [
    Buffer.from("This is not a database at all.".repeat(50)),
    Buffer.from(whole).fill(0xff, 4096),
  ]) {
    writeFileSync(file, damaged);
    expect(await rig.cli(["workers", "--json"])).toMatchObject({
      code: 2,
      json: { error: { code: "database_damaged", message: expect.stringContaining(file) } },
    });
    expect(readFileSync(file).equals(damaged)).toBe(true);
  }
});
