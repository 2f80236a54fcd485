import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { CLI, LANES, PINNED, setUp } from "../support/index.js";
import { allOnline, asGuest, failureOf, hireOn, lacksNats, machine, nats, node, pair } from "./fleet.js";

const script = (source, more) => ({ run: [process.execPath, "-e", source], ...more });
const commands = {
  greet: { run: ["echo", "hello $HOME; id"], description: "Says hello" },
  fail: script("console.error('No luck.'); process.exit(3)"),
  env: { run: ["env"] },
  flood: script("console.log('x'.repeat(5e6) + 'end')"),
  hang: { run: ["sh", "-c", "sleep 600 & echo $!; wait"], timeoutSeconds: 2 },
  missing: { run: ["/no/such/program"] },
  misplaced: { run: ["true"], cwd: process.execPath },
};

describe("a gateway in no cluster", () => {
  test("says what nodes and addresses need", async () => {
    const rig = await setUp();
    await rig.hire();
    for (const args of [["nodes"], ["send", "api@b", "Hello"], ["hire", "web@b"], ["hire", "web", "--lead", "api@b"]])
      expect(await rig.cli([...args, "--json"])).toMatchObject({ code: 2, json: { error: { code: "no_cluster" } } });
    await rig.turn();
    expect(JSON.stringify(rig.lastRequest.body)).not.toContain("fleet's machines");
    expect((await rig.cli(["tools", "api"])).stdout).toContain("It needs [cluster]");
  });

  test("loads nothing of NATS", async () => {
    const rig = await setUp();
    const library = JSON.stringify(CLI.replace(/muster\.cjs$/, "index.js"));
    const probe = `import(${library}).then(async ({ startGateway }) => {
      await startGateway().then((gateway) => gateway.close(), ({ code }) => console.log(code));
      console.log(Object.keys(require.cache).some((file) => file.includes("@nats-io")));
    })`;
    const loadsNats = () =>
      spawnSync(process.execPath, ["-e", probe], { env: rig.env, encoding: "utf8" }).stdout.trim();
    expect(loadsNats()).toBe("false");
    // A file that is missing ends the attempt before any connection.
    rig.configureMuster({ cluster: { url: "127.0.0.1:1", node: "a", credsFile: "missing" } });
    expect(loadsNats()).toBe("config_invalid\ntrue");
  });
});

describe.skipIf(lacksNats)("nodes", () => {
  test("are listed and described, and run only the commands that their owner lists", async () => {
    const { urls } = await nats();
    const [a, b] = [await node("a", urls), await machine("b", urls, { cluster: { commands } })];
    b.env.SOME_API_KEY = "hush";
    await b.embed();
    await allOnline(a, b);
    await hireOn(a, b, "api");
    expect((await a.cli(["nodes", "--json"])).json.nodes).toMatchObject([
      { name: "a", isSelf: true, commands: [] },
      { name: "b", isSelf: false, stale: false, codexVersion: PINNED, load: { workers: 1, busy: 0 } },
    ]);
    expect((await a.cli(["nodes", "describe", "b"])).stdout).toMatch(/^greet +Says hello$/m);
    expect(await a.cli(["nodes", "invoke", "b", "greet"])).toMatchObject({ code: 0, stdout: "hello $HOME; id\n" });
    expect(await a.cli(["nodes", "invoke", "b", "fail"])).toMatchObject({
      code: 1,
      stderr: "No luck.\nfail ended with 3.\n",
    });

    const invoke = (command, on = "b") => a.muster.nodes.invoke({ node: on, command });
    expect((await invoke("env")).stdout).toMatch(/^(?![^]*hush)[^]*PATH=/);
    expect(await invoke("flood")).toMatchObject({ truncated: true, stdout: `${"x".repeat(65_532)}end\n` });
    const hung = await invoke("hang");
    expect(hung).toMatchObject({ timedOut: true, exitCode: null, stdout: expect.stringMatching(/^\d+\n$/) });
    await expect
      .poll(() => spawnSync("ps", ["-o", "stat=", "-p", hung.stdout.trim()]).stdout.toString())
      .toMatch(/^(Z|$)/);
    for (const command of ["missing", "misplaced"])
      expect(await failureOf(invoke(command))).toEqual({
        code: "command_failed",
        message: expect.stringContaining(`${command} could not start in /`),
      });
    for (const [command, on] of [["greet", "a"], ["echo hello"], ["constructor"]])
      expect(await failureOf(invoke(command, on))).toMatchObject({ code: "unknown_command" });

    b.configureMuster({ cluster: { ...b.musterConfig.cluster, commands: {} } });
    expect(await failureOf(invoke("greet"))).toMatchObject({ code: "unknown_command" });
    await expect(
      asGuest(a, "call_tool", { name: "nodes", arguments: { action: "invoke", node: "b" } }),
    ).rejects.toThrow('needs "command"');
  });

  test.each(LANES)("a worker on Codex $codex with $model invokes a command on another node", async (lane) => {
    const { a } = await pair({ a: lane, b: { cluster: { commands } } });
    await a.hire();
    const { reply } = await a.turn([["muster.nodes", { action: "invoke", node: "b", command: "greet" }]]);
    expect(reply).toContain("hello $HOME; id");
  });
});
