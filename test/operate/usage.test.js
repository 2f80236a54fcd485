import { execFile, execFileSync } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { readConfig } from "../../src/gateway/config.ts";
import { setUp } from "../support/index.js";
import { CLI } from "../support/rig.js";

test("everything after the first word of a heavy command is that command's", async () => {
  const rig = await setUp();
  rig.env.MUSTER_HEAVY_DIR = join(rig.root, "heavy");
  const muster = async (...words) =>
    (await promisify(execFile)(process.execPath, [CLI, ...words], { env: rig.env })).stdout;
  expect(await muster("heavy", process.execPath, "--version")).toBe(`${process.version}\n`);
  expect(await muster("heavy", "echo", "--json", "-h", "--", "-V")).toBe("--json -h -- -V\n");
  for (const words of [
    ["heavy", "--json"],
    ["--json", "heavy"],
    ["heavy", "--json", "--"],
  ])
    expect(JSON.parse(await muster(...words, "echo", "--version"))).toMatchObject({ exitCode: 0 });
});

test("input that a shell redirects is left unread, with a hint", async () => {
  const rig = await setUp();
  await rig.hire();
  rig.write("project/notes", "unread\n");
  const sh = (script) =>
    promisify(execFile)("sh", ["-c", `m() { "$0" "${CLI}" "$@"; }; ${script}`, process.execPath], {
      cwd: rig.project,
      env: rig.env,
    });
  const hinted = { stdout: "Done.\nunread\n", stderr: expect.stringMatching(/^warning: Standard input.*`-`.*\n$/) };
  expect(await sh("cat notes | { m run Hi; cat; }")).toEqual(hinted);
  expect(await sh("{ m send api Hi --wait; cat; } < notes")).toEqual(hinted);
  expect((await sh("m send api Hi < /dev/null; cat notes | m send api -")).stderr).toBe("");
  expect((await rig.cli(["send", "api", "Hi"], { input: "from a program" })).stderr).toBe("");
});

test("status starts no gateway, and counts workers that were hired with Codex's short flags", async () => {
  const rig = await setUp();
  expect(await rig.cli(["status"])).toMatchObject({ code: 0, stdout: expect.stringContaining("No gateway") });
  expect((await rig.cli(["status", "--json"])).json).toEqual({ running: false, home: rig.home });
  rig.write("project/sub/file", "");
  await rig.hire("web");
  expect((await rig.cli(["hire", "api", "-m", "gpt-6-sol", "-C", "sub", "--json"])).json).toMatchObject({
    model: "gpt-6-sol",
    cwd: join(rig.project, "sub"),
  });
  expect((await rig.cli(["status", "--json"])).json).toEqual({
    running: true,
    pid: process.pid,
    url: rig.gateway.url,
    home: rig.home,
    workers: { idle: 2 },
    warnings: [],
  });
  expect((await rig.cli(["status"])).stdout).toContain(`(pid ${process.pid}).\nWorkers: 2 idle.`);
});

test("a slip on the command line is answered with what to type", async () => {
  const rig = await setUp();
  await rig.hire();
  const { id } = await rig.muster.cron.add({ worker: "api", text: "Look.", name: "daily", inSeconds: 3600 });
  for (const [words, message] of [
    [["cron", "add", "api", "x"], "--at, --in, --every or --cron"],
    [["cron", "update", id, "--in", "1h", "--every", "1h"], "exactly one of --at"],
    [["cron", "rm", "x"], /unknown command 'rm'.*remove/],
    [["cron", "pause", "daily"], `Give its id: ${id}`],
    [["check", "api"], "muster tools api"],
    [["run", "Explain", "this", "repo"], "in quotes"],
    [["run", "/status"], /chat command.*muster send/],
    [["send", "api", "- first item"], "after `--`"],
    [["send", "api", "Hi", "--wiat"], /^(?!.*hyphen).*Did you mean --wait/s],
    [["logs", "--lines", "x"], /--lines.*'x'/],
    [["history", "api", "--limit", "0"], /--limit.*'0'/],
  ])
    expect(await rig.cli(words)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  expect(rig.model.requests).toEqual([]);
  expect((await rig.cli(["send", "api", "--wait", "--", "- first item"])).code).toBe(0);
});

test.for([
  ["[speech]", /speech\.model: is required\.$/],
  ['[search]\nservice = "brave"', /search\.apiKey: is required.*env = /],
  ["[search]", /search\.service: is required.*brave/],
  ['model = "gpt-5.5"', /toml: "model" belongs in the Codex config/],
  ['typo = 1\n[mcp_servers.notes]\ncommand = "x"', /unknown key.*"typo".*"mcp_servers" belongs in the Codex config/],
  ['[runs]\ncodexDynamicToolsProfile = "native-first"', /runs: "codexDynamicToolsProfile".*above the first table/],
  ["[runs]\nworkers = 4", /unknown key "workers".*mcpWaitSeconds\.$/],
])("the config %j is refused with its fix", async ([toml, message]) => {
  const rig = await setUp();
  expect(() => readConfig(rig.write("other.toml", toml))).toThrow(message);
});

test("hiring into a worktree that was kept names it, and both ways on work", async () => {
  const rig = await setUp();
  const sh = (script) => execFileSync("sh", ["-ec", script], { cwd: rig.project, stdio: "pipe" });
  sh("git init; git -c user.name=Test -c user.email=test@example.invalid commit --allow-empty -m Start");
  const { cwd } = await rig.hire("w", { worktree: true });
  rig.write("project.worktrees/w/draft", "Draft");
  await rig.muster.workers.retire({ worker: "w" });
  const refusal = async () => (await rig.cli(["hire", "w", "--worktree"])).stderr;
  const [goOn, removeWorktree, removeBranch] = (await refusal()).split("`").filter((_, place) => place % 2);
  expect([goOn, rig.read("project.worktrees/w/draft")]).toEqual([`--cwd '${cwd}'`, "Draft"]);
  await rig.hire("w", { cwd });
  await rig.muster.workers.retire({ worker: "w" });
  sh(removeWorktree);
  expect(await refusal()).toMatch(/The branch muster\/w is still there.*with `git branch -D muster\/w`/);
  sh(removeBranch);
  expect((await rig.hire("w", { worktree: true })).cwd).toBe(cwd);
});

test("a retired lead's workers are named, and shown as the owner's for good", async () => {
  const rig = await setUp();
  await rig.connect();
  await rig.hire("boss");
  await rig.hire("kid", { lead: "boss" });
  const leadOfKid = async () => (await rig.muster.workers.list()).workers.find(({ name }) => name === "kid").lead;
  expect(await leadOfKid()).toBe("boss");
  expect((await rig.cli(["retire", "boss"])).stderr).toContain("now report to the owner: kid.");
  expect(await leadOfKid()).toBe("owner");
  await rig.hire("boss");
  await rig.cli(["restart"]);
  expect(await leadOfKid()).toBe("owner");
  expect((await rig.muster.workers.retire({ worker: "boss" })).warnings).toEqual([]);
});
