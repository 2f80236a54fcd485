import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { lastUserText, say } from "../../dist/offline.js";
import { lacksNats, pair } from "../cluster/fleet.js";
import { calling, gate, setUp, shell } from "../support/index.js";
import { CLI } from "../support/rig.js";
import { openTerminal } from "../support/terminal.js";

const escalated = shell("touch allowed", { sandbox_permissions: "require_escalated", justification: "Needed." });
const SEND = ["send", "api", "Next.", "--wait"];

/** A worker whose first run asks for an approval once `held` is open. */
async function withAskingRun(held) {
  const rig = await setUp({ codexConfig: { sandbox_mode: "read-only" } });
  await rig.hire();
  rig.model.script = async (request) => {
    await held?.opened;
    return lastUserText(request) === "Next." ? [say("Second answer.")] : calling(escalated)(request);
  };
  const { runId } = await rig.muster.agent.send({ worker: "api", text: "First." });
  const status = async () => (await rig.muster.agent.wait({ runId, timeoutMs: 0 })).status;
  if (!held) await expect.poll(status).toBe("waiting");
  return { rig, runId, status };
}

function start(rig, args) {
  const child = spawn(process.execPath, [CLI, ...args], { cwd: rig.project, env: rig.env });
  onTestFinished(() => void child.kill());
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  return { child, ended: once(child, "close"), output: () => output };
}

const answerIn = (text) => /`muster (approvals accept \w+)`/.exec(text)[1].split(" ");

test("with no terminal, an earlier run's approval ends `send --wait`, and `wait` shows it and goes on", async () => {
  const { rig } = await withAskingRun();
  const { code, json, stderr } = await rig.cli([...SEND, "--json"]);
  expect([code, json.status, stderr]).toEqual([1, "queued", expect.stringMatching(/earlier run[^]*touch allowed/)]);
  const waiting = start(rig, ["wait", json.runId]);
  await expect.poll(waiting.output).toContain("approvals accept");
  await rig.cli(answerIn(stderr));
  expect([await waiting.ended, waiting.output()]).toEqual([[0, null], expect.stringContaining("Second answer.")]);
});

test("a steering message is told of the approval that its turn waits for", async () => {
  const { rig } = await withAskingRun();
  expect(await rig.cli([...SEND, "--steer"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("touch allowed"),
  });
});

test("an approval that an earlier run raises after the send is asked at the terminal", async () => {
  const held = gate();
  onTestFinished(held.open);
  const { rig } = await withAskingRun(held);
  const terminal = await openTerminal(rig, SEND, { columns: 200 });
  await expect.poll(async () => (await rig.cli(["send", "api", "/status"])).stdout).toContain("2 open runs");
  // Long enough for the command to have found no approval yet. It has to pass either way.
  await new Promise((done) => setTimeout(done, 1000));
  held.open();
  await terminal.shows(/earlier run[^]*touch allowed[^]*Allow\?/);
  await terminal.press("y", "Enter");
  await terminal.shows(/Second answer\.\nexit 0/);
  expect(rig.read("project/allowed")).toBe("");
});

test.skipIf(lacksNats)("an earlier run's approval on another node is shown too", async () => {
  const { a, b } = await pair();
  await a.cli(["hire", "api@b", "--cwd", b.project, "--sandbox", "read-only"]);
  b.model.script = calling(escalated);
  await a.muster.agent.send({ worker: "api@b", text: "First." });
  const { code, json, stderr } = await a.cli(["send", "api@b", "Next.", "--wait", "--json"]);
  expect([code, json.status, stderr]).toEqual([1, "queued", expect.stringContaining("api@b asks")]);
});

test("Ctrl-C says that the run goes on, ends the command by its signal, and answers nothing", async () => {
  const { rig, runId, status } = await withAskingRun();
  const waiting = start(rig, ["wait", runId]);
  await expect.poll(waiting.output).toContain("approvals accept");
  waiting.child.kill("SIGINT");
  expect(await waiting.ended).toEqual([null, "SIGINT"]);
  expect(waiting.output()).toMatch(new RegExp(`goes on.*muster wait ${runId}.*muster interrupt api`));

  const terminal = await openTerminal(rig, SEND, { columns: 200 });
  await terminal.shows("Allow?");
  await terminal.press("C-c");
  await terminal.shows(/\nThe run goes on.*muster wait run_.*muster interrupt api.*\nexit 130/);
  expect([await status(), (await rig.muster.approvals.list()).approvals.length]).toEqual(["waiting", 1]);
});
