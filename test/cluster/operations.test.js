import { describe, expect, test } from "vitest";
import { say } from "../../dist/offline.js";
import { calling, exposures, gate, howDeclared, OLDEST, shell } from "../support/index.js";
import { allOnline, failureOf, hireOn, lacksNats, nats, node, pair, turnOn } from "./fleet.js";

const UNVERIFIED = "original_codex_next_turn_tools_unverified";

describe.skipIf(lacksNats)("operations on another node", () => {
  test("a worker is hired, run, read and retired from the command line", async () => {
    const { a, b } = await pair();
    const hired = await a.cli(["hire", "api@b", "--cwd", b.project, "--json"]);
    expect(hired.json).toMatchObject({ name: "api@b", node: "b", lead: "owner", cwd: b.project });
    await a.hire("api");

    b.model.script = () => [say("From b.")];
    const sent = await a.cli(["send", "api@b", "Where are you?", "--wait", "--json"]);
    expect(sent.json).toMatchObject({ worker: "api@b", status: "completed", reply: "From b." });
    // Its Codex home is that of its own machine, whatever the caller's shell says.
    expect(b.lastRequest.threadId).toBe(hired.json.threadId);
    expect(a.model.requests).toEqual([]);

    const events = (await a.cli(["events", "--run", sent.json.runId])).stdout.trim().split("\n").map(JSON.parse);
    expect([events[0], events.at(-1)]).toMatchObject([
      { worker: "api@b", data: { phase: "start" } },
      { worker: "api@b", data: { phase: "end", worker: "api@b" } },
    ]);
    const view = (await a.cli(["tools", "api@b", "--json"])).json;
    expect(view).toMatchObject({ worker: "api@b", turnId: sent.json.turnId });
    expect(exposures(view, "fleet").message_lead).toBe(howDeclared(b.lastRequest, "mcp__fleet", "message_lead"));
    expect((await a.cli(["history", "api@b"])).stdout).toContain("From b.");
    expect((await a.cli(["send", "api@b", "/status"])).stdout).toContain(hired.json.threadId);
    expect((await a.cli(["logs", "api@b"])).code).toBe(0);
    expect((await a.cli(["workers"])).stdout).toMatch(/^api +idle[^]*^api@b +idle/m);
    expect((await b.muster.workers.list()).workers).toMatchObject([
      { name: "api", node: "b", lead: "owner@a" },
      { name: "api@a", node: "a", lead: "owner" },
    ]);

    expect((await a.cli(["retire", "api@b", "--json"])).json.name).toBe("api@b");
    expect((await a.muster.workers.list()).workers).toMatchObject([{ name: "api" }]);
    expect((await a.muster.workers.tools({ worker: "api@a" })).worker).toBe("api");
  });

  test("a mistake gets an error that names it", async () => {
    const { a, b } = await pair();
    await hireOn(a, b, "api");
    const send = (worker) => failureOf(a.muster.agent.send({ worker, text: "Hello" }));
    expect(await send("nobody@b")).toEqual({ code: "unknown_worker", message: expect.stringMatching(/^On node b: /) });
    expect(await send("api@c")).toMatchObject({ code: "unknown_node" });
    for (const worker of ["api@", "api@*", "api@b.c", "api@b c"])
      expect(await send(worker)).toMatchObject({ code: "invalid_input" });
    expect(await failureOf(a.hire("web@b", { cwd: `${b.project}/gone` }))).toMatchObject({ code: "folder_not_found" });
    expect(await failureOf(hireOn(a, b, "web", { lead: "nobody" }))).toMatchObject({ code: "unknown_worker" });
    expect(await failureOf(hireOn(a, b, "owner"))).toMatchObject({ code: "invalid_input" });
    expect(await failureOf(a.muster.workers.wake({ worker: "api@b" }))).toMatchObject({ code: "remote_worker" });
    expect(await failureOf(a.muster.agent.wait({ runId: "run_0" }))).toMatchObject({ code: "unknown_run" });
    expect(await failureOf(a.muster.receipts.get({ id: "rcpt_0" }))).toMatchObject({ code: "unknown_receipt" });
    expect(await failureOf(a.muster.reports.acknowledge({ ids: ["rep_0"] }))).toMatchObject({ code: "unknown_report" });
    expect(await failureOf(a.muster.reports.inbox({ before: "7" }))).toMatchObject({ code: "invalid_input" });
  });

  test("a run and its approval are found by their ids from a node that never saw them", async () => {
    const { a, b } = await pair();
    await b.hire();
    const escalated = { sandbox_permissions: "require_escalated", justification: "To test." };
    b.model.script = calling(shell("echo allowed-$((6*7))", escalated));
    const { runId } = await b.muster.agent.send({ worker: "api", text: "Go on." });
    const open = async (rig) => (await rig.muster.approvals.list()).approvals;
    await expect.poll(() => open(a)).toMatchObject([{ worker: "api@b", runId }]);
    await a.muster.approvals.answer({ id: (await open(b))[0].id, decision: "accept" });
    expect(await a.muster.agent.wait({ runId })).toMatchObject({ reply: expect.stringContaining("allowed-42") });
  });

  test("a job of another node's worker is listed, and changed, run and removed by its id", async () => {
    const { a, b } = await pair();
    await hireOn(a, b, "api");
    const { id, schedule } = await a.muster.cron.add({ worker: "api@b", text: "Tidy up.", everySeconds: 3600 });
    expect((await b.muster.cron.list({ worker: "api" })).jobs).toMatchObject([{ id, schedule }]);
    expect(await a.muster.cron.list()).toMatchObject({ jobs: [{ id, worker: "api@b" }], warnings: [] });
    expect(await a.muster.cron.update({ id, enabled: false })).toMatchObject({ worker: "api@b", enabled: false });
    expect(await a.muster.agent.wait({ runId: (await a.muster.cron.run({ id })).runId })).toMatchObject({
      worker: "api@b",
      status: "completed",
    });
    await a.muster.cron.remove({ id });
    expect(await failureOf(a.muster.cron.remove({ id }))).toMatchObject({ code: "unknown_job" });
  });

  test("one refresh covers all nodes, and each receipt settles from its own node's evidence", async () => {
    const { urls } = await nats({ count: 3 });
    const [a, b, c] = await Promise.all([
      node("a", urls),
      node("b", urls, { codex: OLDEST, model: "unlisted-model" }),
      node("c", urls, { model: "gpt-6-sol" }),
    ]);
    await allOnline(a, b, c);
    for (const rig of [a, b, c]) {
      rig.server("notes", { tools: ["old"] });
      await hireOn(a, rig, "api");
      await turnOn(a, rig, "api");
      rig.server("notes", { tools: [`only_${rig.node}`] });
    }
    const { code, json } = await a.cli(["refresh", "--json"]);
    expect(code).toBe(0);
    expect(json.receipts).toMatchObject(["api", "api@b", "api@c"].map((worker) => ({ worker, reason: UNVERIFIED })));
    expect(json.receipts[1].next).toContain("muster send api@b ");

    const seenFrom = (rig) => Promise.all(json.receipts.map(({ id }) => rig.muster.receipts.get({ id })));
    const onB = await turnOn(c, b, "api");
    expect(await seenFrom(c)).toMatchObject([
      { worker: "api@a", reason: UNVERIFIED },
      { worker: "api@b", outcome: "refreshed", turnId: onB.turnId },
      { worker: "api", reason: UNVERIFIED },
    ]);
    await turnOn(b, a, "api");
    await turnOn(b, c, "api");
    for (const [index, receipt] of (await seenFrom(b)).entries()) {
      const { node: name, lastRequest } = [a, b, c][index];
      expect(receipt.outcome).toBe("refreshed");
      expect(exposures(receipt, "notes")).toEqual({
        [`only_${name}`]: howDeclared(lastRequest, "mcp__notes", `only_${name}`),
      });
    }

    const first = await c.muster.receipts.list({ limit: 2 });
    const rest = await c.muster.receipts.list({ limit: 2, before: first.next });
    expect([...first.receipts, ...rest.receipts].map(({ id }) => id)).toEqual(
      expect.arrayContaining(json.receipts.map(({ id }) => id)),
    );
    expect(rest.next).toBeNull();
    const versions = (await a.muster.nodes.list()).nodes.map(({ codexVersion }) => codexVersion);
    expect(versions[1]).toBe(OLDEST);
  });

  test("requests, replies and reports above the server's limit arrive whole", async () => {
    const { a, b } = await pair({ settings: "max_payload: 32KB" });
    await hireOn(a, b, "api");
    const long = (chars) => Array.from({ length: chars / 10 }, (_, index) => `${index}😀é\n`.padEnd(10, "ж")).join("");
    const [text, reply, report] = [long(700_000), long(900_000), long(200_000)];
    b.model.script = () => [say(reply)];
    const { runId } = await a.muster.agent.send({ worker: "api@b", text });
    expect((await a.muster.agent.wait({ runId })).reply === reply).toBe(true);
    expect(b.lastRequest.input.at(-1).content[0].text === text).toBe(true);
    expect((await a.eventsOf(runId)).at(-1).data.reply === reply).toBe(true);

    await turnOn(a, b, "api", [["mcp__fleet.message_lead", { text: report }]]);
    await expect.poll(async () => (await b.muster.nodes.describe({ node: "b" })).unsentMail).toBe(0);
    await b.gateway.close();
    await expect.poll(async () => (await a.muster.reports.inbox()).reports[0]?.text === report).toBe(true);
  });

  test("a wait and an event stream sit out a restart of the worker's gateway", async () => {
    const { a, b } = await pair({ b: { daemon: true } });
    await hireOn(a, b, "api");
    const held = gate();
    b.model.script = () => held.opened.then(() => [say("Late.")]);
    const { runId } = await a.muster.agent.send({ worker: "api@b", text: "Go on." });
    const [waiting, following] = [a.muster.agent.wait({ runId }), a.eventsOf(runId)];
    await expect.poll(() => b.model.requests.length).toBe(1);
    expect((await b.cli(["restart"])).code).toBe(0);
    held.open();
    expect(await waiting).toMatchObject({ status: "completed", reply: "Late." });
    expect((await following).map(({ seq }) => seq)).toEqual((await b.eventsOf(runId)).map(({ seq }) => seq));
  });

  test("events are followed for one worker of another node, or for all nodes", async () => {
    const { a, b } = await pair();
    await Promise.all([a.hire(), hireOn(a, b, "api")]);
    const leaving = new AbortController();
    const ends = (input) => {
      const seen = {};
      (async () => {
        for await (const { worker, node: from, data } of a.muster.events.follow(input, { signal: leaving.signal }))
          if (data.phase === "end") seen[worker] = from ?? "here";
      })().catch(() => {});
      return seen;
    };
    const [own, one, all] = [ends({}), ends({ worker: "api@b" }), ends({ allNodes: true })];
    const afterTurns = async () => {
      await Promise.all([a.turn(), b.turn()]);
      return [own, one, all];
    };
    await expect.poll(afterTurns).toEqual([{ api: "here" }, { "api@b": "b" }, { api: "here", "api@b": "b" }]);
    leaving.abort();
  });
});
