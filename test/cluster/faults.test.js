import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { connect, headers } from "@nats-io/transport-node";
import { DatabaseSync } from "@photostructure/sqlite";
import { describe, expect, onTestFinished, test } from "vitest";
import { headersOf } from "../../src/cluster/wire.ts";
import { gate } from "../support/index.js";
import {
  allOnline,
  failureOf,
  hireOn,
  killGateway,
  lacksNats,
  machine,
  nats,
  node,
  pair,
  statesSeenBy,
  turnOn,
} from "./fleet.js";

const codeOf = async (call) => (await failureOf(call)).code;

describe.skipIf(lacksNats)("a cluster in trouble", () => {
  test("a node that is cut off is shown as old, and nothing on it passes for a success", async () => {
    const { a, b, line } = await pair();
    await hireOn(a, b, "api");
    const held = gate();
    onTestFinished(held.open);
    b.model.script = () => held.opened.then(() => []);
    const { runId } = await a.muster.agent.send({ worker: "api@b", text: "Go on." });
    const waiting = codeOf(a.muster.agent.wait({ runId }));
    line.cut();

    const [sent, retired, read, unseen, listed, nodes, refreshed] = await Promise.all([
      codeOf(a.muster.agent.send({ worker: "api@b", text: "Lost." })),
      codeOf(a.muster.workers.retire({ worker: "api@b" })),
      codeOf(a.muster.workers.tools({ worker: "api@b" })),
      codeOf(a.muster.receipts.get({ id: "rcpt_0" })),
      a.muster.workers.list(),
      a.cli(["nodes"]),
      a.cli(["refresh", "--json"]),
    ]);
    expect([sent, retired]).toEqual(["uncertain", "uncertain"]);
    expect([read, unseen, await waiting]).toEqual(Array(3).fill("node_unreachable"));
    expect(listed).toMatchObject({
      workers: [{ name: "api@b", stale: true }],
      warnings: [expect.stringContaining("as of")],
    });
    expect(nodes.stdout).toMatch(/^b +unreachable +1 .* \d{4}-\d\d-\d\dT/m);
    expect(refreshed).toMatchObject({
      code: 1,
      json: { receipts: [{ worker: "api@b", outcome: "failed", uncertain: true }] },
    });
    expect(await a.muster.receipts.get({ id: refreshed.json.receipts[0].id })).toEqual(refreshed.json.receipts[0]);

    line.mend();
    await allOnline(a, b);
    expect((await a.muster.workers.list()).workers[0].stale).toBeUndefined();
    expect((await a.muster.agent.interrupt({ worker: "api@b" })).run).toMatchObject({ runId, status: "interrupted" });
    expect((await a.muster.agent.history({ worker: "api@b" })).history).toHaveLength(1);
  });

  test("a dead gateway's workers come from the registry, on a node that never met it", async () => {
    const { urls } = await nats();
    const b = await node("b", urls, { daemon: true });
    const { threadId } = await b.hire();
    await b.cli(["restart"]);
    killGateway(b);
    const a = await node("a", urls);
    expect((await a.muster.workers.list()).workers).toMatchObject([{ name: "api@b", threadId, stale: true }]);
    expect(await codeOf(a.muster.agent.send({ worker: "api@b", text: "Hello" }))).toBe("node_unreachable");
  });

  test("local work goes on while NATS is down, across a restart too, and the cluster mends by itself", async () => {
    const { a, b, server } = await pair();
    await hireOn(a, b, "api");
    await server.kill();
    await a.gateway.close();
    await a.muster.close();
    await a.embed();
    await a.hire("web");
    expect(
      await a.turn([["mcp__fleet.message_peer", { worker: "api@b", text: "Later." }]], { worker: "web" }),
    ).toMatchObject({
      status: "completed",
      reply: expect.stringContaining('"state":"stored"'),
    });
    expect((await a.muster.workers.list()).workers).toMatchObject([{ name: "web" }, { name: "api@b", stale: true }]);
    expect((await a.muster.nodes.list()).nodes[0].problem).toContain("connection refused");
    expect(await codeOf(a.muster.workers.retire({ worker: "api@b" }))).toBe("node_unreachable");

    await server.start();
    await expect.poll(() => b.lastRequest?.input.at(-1).content[0].text).toContain("Later.");
    await allOnline(a, b);
    expect((await turnOn(a, b, "api")).status).toBe("completed");
  });

  test("the cluster forms again on a server that has lost its storage", async () => {
    const { a, b, server } = await pair();
    await hireOn(a, b, "api");
    await server.kill();
    rmSync(server.store, { recursive: true });
    await b.turn([["mcp__fleet.message_lead", { text: "Still here." }]]);
    await server.start();
    await allOnline(a, b);
    await expect.poll(async () => (await a.muster.reports.inbox()).reports).toMatchObject([{ text: "Still here." }]);
    await expect.poll(async () => (await b.muster.nodes.describe({ node: "b" })).unsentMail).toBe(0);
  });

  test("a send whose answer was lost is uncertain, and runs once when it is made again with its key", async () => {
    const { a, b, line } = await pair();
    await hireOn(a, b, "api");
    line.cut("replies");
    const { code, message } = await failureOf(a.muster.agent.send({ worker: "api@b", text: "Once." }));
    expect(code).toBe("uncertain");
    await expect.poll(() => b.model.requests.length).toBe(1);
    line.mend();
    await allOnline(a, b);
    const { runId } = await a.muster.agent.send({ worker: "api@b", text: "Once.", key: /key (\S+),/.exec(message)[1] });
    expect((await b.muster.agent.history({ worker: "api" })).history).toMatchObject([{ runId }]);
  });

  test("a read outlasts any number of restarts, and a call that never gets through is given up", async () => {
    const { urls } = await nats();
    const [a, z] = [await node("a", urls), await connect({ servers: urls })];
    onTestFinished(() => z.close());
    // Stands in for a node whose gateway is a new one each time that the caller reads on.
    let restarts = 5;
    const answerTo = (step) => {
      if (step !== "call" || restarts < 0) return ["unknown"];
      return restarts-- > 0 ? ["more"] : ["done", `${JSON.stringify({ value: { tools: [] } })}\n`];
    };
    z.subscribe("muster.call.z", {
      callback(_error, message) {
        const [state, body] = answerTo(message.headers.get("Muster-Step"));
        message.respond(body, { headers: headersOf({ State: state }) });
      },
    });
    const claim = { protocol: 1, home: "h", instance: "i", hasLeft: false, facts: {} };
    await z.request("$KV.muster_nodes.node.z", JSON.stringify(claim));
    expect(await a.muster.workers.tools({ worker: "api@z" })).toEqual({ tools: [] });
    expect(await codeOf(a.muster.workers.tools({ worker: "api@z" }))).toBe("node_unreachable");
  });

  test("a node learns of the others' workers without being asked to list them", async () => {
    const { urls, servers } = await nats();
    const b = await node("b", urls);
    await b.hire();
    await b.gateway.close();
    const a = await node("a", urls);
    const db = new DatabaseSync(join(a.home, "private/muster.db"), { readOnly: true });
    await expect.poll(() => db.prepare("SELECT name FROM known_nodes").all()).toHaveLength(1);
    db.close();
    await servers[0].kill();
    expect((await a.muster.workers.list()).workers).toMatchObject([{ name: "api@b", stale: true }]);
  });

  test("a second gateway with a node's name is refused until the first is stopped or forgotten", async () => {
    const { urls } = await nats();
    const [a, first, second] = [
      await node("a", urls),
      await node("b", urls, { daemon: true }),
      await machine("b", urls),
    ];
    const start = async (rig) => (await rig.cli(["workers", "--json"])).json.error?.code;
    expect(await start(second)).toBe("node_name_taken");
    expect(await codeOf(a.muster.nodes.forget({ node: "b" }))).toBe("node_online");

    const copy = await machine("b", urls);
    cpSync(first.home, copy.home, { recursive: true, filter: (path) => !path.endsWith("gateway.json") });
    expect(await start(copy)).toBe("node_name_taken");

    killGateway(first);
    await expect.poll(() => statesSeenBy(a)).toEqual({ a: "online", b: "unreachable" });
    expect(await start(second)).toBe("node_name_taken");
    expect((await a.cli(["nodes", "forget", "b"])).code).toBe(0);
    expect(await statesSeenBy(a)).toEqual({ a: "online" });
    expect(await start(second)).toBeUndefined();
    expect(await start(first)).toBe("node_name_taken");
    await second.cli(["stop"]);
    expect(await start(first)).toBeUndefined();
  });

  test("of two gateways that start at once with one name, one is refused", async () => {
    const cluster = await nats({ count: 3 });
    await allOnline(await node("a", cluster.urls));
    const rivals = [await machine("b", cluster.urls[0]), await machine("b", cluster.urls[1])];
    const codes = await Promise.all(rivals.map((rig) => codeOf(rig.embed())));
    // On a slow machine the loser may have started before it heard.
    const isRefused = async ({ muster }, index) =>
      codes[index] === "node_name_taken" || /is taken/.test((await muster.nodes.describe({ node: "b" })).problem);
    await expect.poll(async () => (await Promise.all(rivals.map(isRefused))).filter(Boolean)).toHaveLength(1);
  });

  test("a node that lost its name while it was cut off stays out, and keeps working by itself", async () => {
    const { a, b, line, server } = await pair();
    line.cut();
    await a.muster.nodes.forget({ node: "b" });
    const heir = await node("b", server.url);
    await allOnline(a, heir);
    line.mend();
    await expect.poll(async () => (await b.muster.nodes.describe({ node: "b" })).problem).toContain("is taken");
    await b.hire();
    expect((await b.turn()).status).toBe("completed");
    expect((await a.muster.workers.list()).workers).toEqual([]);
  });

  test("a node of another protocol version is named as such, and gets nothing done here", async () => {
    const { a, server } = await pair();
    const future = await connect({ servers: server.url });
    onTestFinished(() => future.close());
    const versioned = headers();
    versioned.set("Muster-Protocol", "2");
    future.subscribe("muster.call.z", { callback: (_error, message) => message.respond("", { headers: versioned }) });
    const claim = { protocol: 2, home: "h", instance: "i", hasLeft: false, facts: "of a new shape" };
    await future.request("$KV.muster_nodes.node.z", JSON.stringify(claim));

    expect(await failureOf(a.muster.agent.send({ worker: "api@z", text: "Hello" }))).toEqual({
      code: "protocol_mismatch",
      message: expect.stringMatching(/Node z speaks version 2 .* this gateway version 1/),
    });
    expect(await statesSeenBy(a)).toEqual({ a: "online", b: "online", z: "incompatible" });

    versioned.set("Muster-Step", "call");
    const hiring = { operation: "workers.hire", input: { name: "api", cwd: a.project }, from: "z" };
    const answer = await future.request("muster.call.a", JSON.stringify(hiring), {
      headers: versioned,
      timeout: 30_000,
    });
    expect([answer.headers.get("Muster-Protocol"), answer.string()]).toEqual(["1", ""]);
    await future.close();
    expect(await statesSeenBy(a)).toMatchObject({ z: "incompatible" });
  });
});
