import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { identify } from "../../src/support/processes.ts";
import { CLI, setUp, shell } from "../support/index.js";
import { openTerminal } from "../support/terminal.js";

async function machine(musterConfig) {
  const rig = await setUp({ musterConfig });
  // Like the default, where a sandbox can write.
  rig.env.MUSTER_HEAVY_DIR = mkdtempSync("/tmp/muster-line-");
  onTestFinished(() => rmSync(rig.env.MUSTER_HEAVY_DIR, { recursive: true, force: true }));
  return rig;
}

function start(rig, script, env) {
  const options = { cwd: rig.project, env: { ...rig.env, ...env }, detached: true };
  const child = spawn(process.execPath, [CLI, "heavy", "--", "sh", "-c", script], options);
  const job = { child, stderr: "", exited: once(child, "exit").then(([code, signal]) => code ?? signal) };
  child.stderr.on("data", (chunk) => (job.stderr += chunk));
  onTestFinished(() => child.kill("SIGKILL"));
  return job;
}

/** Notes its name, and holds the permit until its stdin is closed. */
const holding = (name) => `echo ${name} >> order; cat`;
const order = (rig) => rig.read("project/order")?.trim().split("\n") ?? [];

async function joinLine(rig, script, env) {
  const job = start(rig, script, env);
  await expect.poll(() => job.stderr).toContain("waiting for");
  return job;
}

test("the command gets its arguments, input and output, and gives its exit code, with no gateway", async () => {
  const rig = await machine();
  const script = 'cat; echo "$1"; exit 7';
  const result = await rig.cli(["heavy", "--", "sh", "-c", script, "sh", "--help me"], { input: "in\n" });
  expect(result).toMatchObject({ code: 7, stdout: "in\n--help me\n", stderr: "" });
  expect(await rig.cli(["heavy", "--json", "--", "sh", "-c", "echo out; kill -9 $$"])).toMatchObject({
    code: 137,
    json: { exitCode: 137, signal: "SIGKILL" },
    stderr: "out\n",
  });
  for (const program of ["no-such-program", "", join(process.execPath, "below-a-file")]) {
    const missing = await rig.cli(["heavy", "--json", "--", program]);
    expect(missing).toMatchObject({ code: 2, json: { error: { code: "command_not_run" } } });
  }
  expect(existsSync(join(rig.home, "gateway.json"))).toBe(false);
  expect(readdirSync(rig.env.MUSTER_HEAVY_DIR)).toEqual(["door"]);
});

test("permits go first come, first served, across homes, and those who wait say for whom", async () => {
  const rig = await machine();
  const first = start(rig, holding("a"));
  await expect.poll(() => order(rig)).toEqual(["a"]);
  const line = [];
  for (const name of ["b", "c", "d"]) line.push(await joinLine(rig, holding(name), { MUSTER_HOME: rig.root + name }));
  expect(line[2].stderr).toContain(`echo a >> order; cat\` (pid ${first.child.pid}, in ${rig.project}), with 2 more`);
  const { commands } = (await rig.cli(["heavy", "--json"])).json;
  expect(commands.map(({ state }) => state)).toEqual(["running", "waiting", "waiting", "waiting"]);

  line[1].child.kill("SIGINT");
  expect(await line[1].exited).toBe("SIGINT");
  for (const { child } of [line[2], line[0], first]) child.stdin.end();
  expect(await line[2].exited).toBe(0);
  expect(order(rig)).toEqual(["a", "b", "d"]);
});

test("of many that start at once, as many run together as [heavy] permits says", async () => {
  const rig = await machine({ heavy: { permits: 2 } });
  const jobs = Array.from({ length: 8 }, () => start(rig, "echo + >> order; cat; echo - >> order"));
  await expect.poll(() => jobs.filter(({ stderr }) => stderr.includes("waiting for")).length).toBe(6);
  await expect.poll(() => order(rig)).toEqual(["+", "+"]);
  for (const { child } of jobs) child.stdin.end();
  expect(await Promise.all(jobs.map(({ exited }) => exited))).toEqual(jobs.map(() => 0));
  let running = 0;
  expect(Math.max(...order(rig).map((mark) => (running += mark === "+" ? 1 : -1)))).toBe(2);
});

test.each(["INT", "TERM", "HUP", "USR1"])("SIG%s is passed on", async (name) => {
  const rig = await machine();
  const job = start(rig, `trap 'exit 42' ${name}; echo up > order; while :; do sleep 0.05; done`);
  await expect.poll(() => order(rig)).toEqual(["up"]);
  job.child.kill(`SIG${name}`);
  expect(await job.exited).toBe(42);
});

test("Ctrl-C at a terminal reaches the command once", async () => {
  const rig = await machine();
  const counter =
    'let n = 0; process.on("SIGINT", () => console.log("got", ++n)).stdin.on("data", () => process.exit(n))';
  const terminal = await openTerminal(rig, ["heavy", "--", "node", "-e", `${counter}; console.log("up")`]);
  await terminal.shows("up");
  await terminal.press("C-c");
  await terminal.shows("got 1");
  await terminal.press("Enter");
  await terminal.shows("exit");
  expect(await terminal.screen()).toContain("exit 1");
});

test.each([
  ["is killed", (pid) => process.kill(pid, "SIGKILL")],
  ["is killed with its process group", (pid) => process.kill(-pid, "SIGKILL")],
  ["is told to end", (pid) => process.kill(pid, "SIGTERM")],
])("when the holder %s, its children end, with or without another in line", async (_how, end) => {
  const rig = await machine();
  const daemon = `node -e 'require("child_process").spawn("sh", ["-c", "echo $$ >> order; exec sleep 600"], { detached: true, stdio: "ignore" }).unref()'`;
  for (const isAwaited of [false, true]) {
    rmSync(join(rig.project, "order"), { force: true });
    const holder = start(rig, `${daemon}; (trap '' TERM; exec sleep 600) & echo $! >> order; echo $$ >> order; wait`);
    await expect.poll(() => order(rig).length).toBe(3);
    const survivors = () => order(rig).filter((pid) => identify(Number(pid)));
    const next = isAwaited && (await joinLine(rig, `! ps -o stat= -p ${order(rig).join()} | grep -v Z`));
    end(holder.child.pid);
    if (next) expect(await next.exited).toBe(0);
    await expect.poll(survivors).toEqual([]);
  }
});

test("a command that cleared its environment is ended too", async () => {
  const rig = await machine();
  const holder = start(rig, "exec env -i /bin/sh -c 'sleep 0.2; echo $$ > order; exec sleep 600'");
  await expect.poll(() => order(rig).length).toBe(1);
  holder.child.kill("SIGKILL");
  await expect.poll(() => identify(Number(order(rig)[0]))).toBeUndefined();
});

test("a command under a permit does not wait for itself", async () => {
  const rig = await machine();
  const inner = [process.execPath, CLI, "heavy", "--", "echo", "inner"];
  expect(await rig.cli(["heavy", "--", ...inner])).toMatchObject({ code: 0, stdout: "inner\n" });
});

test("a worker's sandboxed command stands in the same line as the owner's", async () => {
  const rig = await machine();
  const holder = start(rig, holding("owner"));
  await expect.poll(() => order(rig)).toEqual(["owner"]);
  await rig.hire();
  const command = `${process.execPath} ${CLI} heavy -- sh -c 'echo worker >> order'`;
  const turn = rig.turn([shell(command, { yield_time_ms: 30_000 })]);
  await expect.poll(async () => (await rig.cli(["heavy", "--json"])).json.commands.length).toBe(2);
  expect(order(rig)).toEqual(["owner"]);
  holder.child.stdin.end();
  expect((await turn).status).toBe("completed");
  await expect.poll(() => order(rig)).toEqual(["owner", "worker"]);
});
