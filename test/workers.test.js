import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { calling, declaredIn, exposures, howDeclared, LANES, setUp, shell, VERSIONS } from "./support/index.js";
import { useBuiltInProvider } from "./support/providers.js";
import { snapshotOf, trustHooks, workerFoldersOf } from "./support/workers.js";

const sent = (rig) => JSON.stringify(rig.lastRequest.input);
// The rig lies in /tmp, which a workspace sandbox may write unless it is told otherwise.
const NO_TMP = { exclude_slash_tmp: true, exclude_tmpdir_env_var: true };

test.each(LANES)(
  "Codex $codex with $model creates, patches and verifies a file with its own tools only",
  async (lane) => {
    const rig = await setUp(lane);
    await rig.hire();
    const patches = ["*** Add File: a.txt\n+one", "*** Update File: a.txt\n@@\n-one\n+two"].map(
      (hunk) => `*** Begin Patch\n${hunk}\n*** End Patch\n`,
    );
    // A model that Codex does not know is given no patch tool, and patches through the shell.
    const patch = (text) =>
      lane.model === "unlisted-model" ? shell(`apply_patch <<'EOF'\n${text}EOF`) : ["apply_patch", text];
    const run = await rig.turn([...patches.map(patch), shell("cat a.txt")]);
    expect(run.reply).toContain("two");
    expect(rig.read("project/a.txt")).toBe("two\n");
    const items = (await rig.eventsOf(run.runId)).filter(
      ({ stream, data }) => stream === "item" && data.phase === "end",
    );
    expect(items.map(({ data }) => data.kind)).toEqual(["patch", "patch", "command"]);

    const { direct, codeMode } = declaredIn(rig.lastRequest);
    expect(
      [...direct, ...codeMode].filter((name) =>
        /^(muster|mcp__fleet)(\.|__)(read|write|edit|apply_patch|exec|process|update_plan)$/.test(name),
      ),
    ).toEqual([]);
    expect(howDeclared(rig.lastRequest, null, "update_plan")).toBeDefined();
  },
);

describe.each(VERSIONS)("a worker on Codex $codex", ({ codex }) => {
  test("has the owner's instructions, skills, rules, shell profile and trusted hooks, and writes none of their files", async () => {
    const rig = await setUp({
      codex,
      codexConfig: { model_instructions_file: "base.md", developer_instructions: "OWNER-DEVELOPER" },
    });
    const hook = (name) => ({ hooks: [{ type: "command", command: `touch '${rig.root}/${name}'` }] });
    rig.configureCodex({ hooks: { Stop: [hook("from-toml"), hook("untrusted")] } });
    rig.write("codexHome/hooks.json", JSON.stringify({ hooks: { Stop: [hook("from-json")] } }));
    rig.write("codexHome/base.md", "OWNER-BASE");
    rig.write("codexHome/AGENTS.md", "OWNER-AGENTS");
    rig.write("codexHome/rules/default.rules", 'prefix_rule(pattern = ["uname"], decision = "forbidden")\n');
    rig.write("codexHome/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: OWNER-SKILL\n---\nSKILL-BODY\n");
    rig.write("project/AGENTS.md", "PROJECT-AGENTS");
    rig.write(".bash_profile", "export FROM_PROFILE=yes\n");
    await trustHooks(rig, ({ command }) => !command.includes("untrusted"));
    const before = [snapshotOf(rig.codexHome), snapshotOf(rig.project)];

    await rig.hire("api", { instructions: "HIRE-INSTRUCTIONS" });
    expect((await rig.turn([shell("echo profile=$FROM_PROFILE$_RJEM_MALLOC_CONF.")])).reply).toContain("profile=yes.");
    expect((await rig.muster.gateway.logs({ worker: "api" })).lines.join()).not.toContain("jemalloc");
    for (const text of [
      "OWNER-BASE",
      "OWNER-DEVELOPER",
      "OWNER-AGENTS",
      "tidy/SKILL.md",
      "PROJECT-AGENTS",
      "HIRE-INSTRUCTIONS",
      `${rig.codexHome}/skills`,
    ]) {
      expect(JSON.stringify(rig.lastRequest.body)).toContain(text);
    }
    expect((await rig.turn([shell(`cat '${rig.codexHome}/skills/tidy/SKILL.md'`)])).reply).toContain("SKILL-BODY");
    expect((await rig.turn([shell("uname")])).reply).toMatch(/rejected|forbid/);
    expect(["from-toml", "from-json", "untrusted"].filter((name) => existsSync(join(rig.root, name)))).toEqual([
      "from-toml",
      "from-json",
    ]);
    await rig.refresh();
    await rig.gateway.close();
    expect([snapshotOf(rig.codexHome), snapshotOf(rig.project)]).toEqual(before);
  });

  test.for([
    ["sandbox_mode", { sandbox_mode: "read-only" }],
    ["a built-in profile", { default_permissions: ":read-only" }],
    ["a profile of their own", { default_permissions: "mine", permissions: { mine: { extends: ":read-only" } } }],
  ])("stays read-only when the owner says so with %s, also after a resume", async ([, codexConfig]) => {
    const rig = await setUp({ codex, codexConfig });
    await rig.hire();
    expect((await rig.turn([shell("touch first; echo tried")])).reply).toContain("tried");
    await rig.gateway.close();
    await rig.embed();
    expect((await rig.turn([shell("touch second; echo tried")])).reply).toContain("tried");
    expect(readdirSync(rig.project)).toEqual([]);
  });

  test("follows a trusted project's stricter sandbox, the owner's writable roots, and the flags of hire", async () => {
    const rig = await setUp({ codex });
    for (const folder of ["extra", "outside", "strict"]) mkdirSync(join(rig.root, folder));
    rig.configureCodex({
      sandbox_mode: "workspace-write",
      sandbox_workspace_write: { ...NO_TMP, writable_roots: ["../extra"] },
    });
    rig.write("strict/.codex/config.toml", 'sandbox_mode = "read-only"');
    await rig.hire();
    await rig.hire("strict", { cwd: join(rig.root, "strict"), trust: true });
    await rig.hire("reader", { sandbox: "read-only" });
    await rig.hire("online", { network: true });
    for (const worker of ["api", "strict", "reader"])
      await rig.turn([shell(`touch ${worker} ../extra/${worker} ../outside/${worker}`)], { worker });
    await expect
      .poll(() => ["project", "extra", "outside", "strict"].map((folder) => readdirSync(join(rig.root, folder))))
      .toEqual([["api"], ["api"], [], [".codex"]]);
    const reach = shell(`curl -s -o /dev/null -w 'status %{http_code}' ${rig.model.url}`);
    expect((await rig.turn([reach])).reply).toContain("status 000");
    expect((await rig.turn([reach], { worker: "online" })).reply).toContain("status 404");
    expect((await rig.refresh({ worker: "strict" })).outcome).toBe("catalog-refreshed");
  });

  test("takes the owner's changed sandbox at a refresh, and a new process only for full access", async () => {
    const rig = await setUp({ codex, codexConfig: { sandbox_mode: "danger-full-access" } });
    const { pid, threadId } = await rig.hire();
    const modes = ["read-only", "workspace-write", "danger-full-access"];
    for (const mode of modes) {
      rig.configureCodex({ sandbox_mode: mode });
      expect((await rig.refresh()).outcome).toBe("catalog-refreshed");
      const { reply } = await rig.turn([shell(`touch ${mode}; ls '${rig.home}/private'`)]);
      const [now] = (await rig.muster.workers.list()).workers;
      const isFull = mode === "danger-full-access";
      expect([reply.includes("muster.db"), now.pid !== pid, now.threadId]).toEqual([isFull, isFull, threadId]);
    }
    expect(modes.filter((mode) => rig.read(`project/${mode}`) === "")).toEqual(modes.slice(1));
  });

  test.for(["refresh", "resume"])("takes a stricter approval policy at a %s", async (how) => {
    const rig = await setUp({ codex, codexConfig: { approval_policy: "never" } });
    await rig.hire();
    await rig.turn();
    rig.configureCodex({ approval_policy: undefined, projects: { [rig.project]: { trust_level: "untrusted" } } });
    await (how === "refresh" ? rig.refresh() : rig.gateway.close().then(() => rig.embed()));
    rig.model.script = calling(shell("touch unasked"));
    await rig.muster.agent.send({ worker: "api", text: "Go on." });
    await expect.poll(async () => (await rig.muster.approvals.list()).approvals).toHaveLength(1);
    expect(rig.read("project/unasked")).toBeUndefined();
  });

  test("leaves an empty folder that the owner made, and refuses a project's own fleet or broken config by name", async () => {
    const rig = await setUp({ codex });
    await rig.hire();
    await rig.turn();
    await rig.gateway.close();
    await rig.embed();
    mkdirSync(join(rig.project, ".agents"));
    await rig.turn();
    await expect.poll(() => readdirSync(rig.project)).toEqual([".agents"]);
    for (const [line, message] of [
      ['command = "muster"', /Rename it/],
      [`url = "${rig.model.url}"`, /Rename it/],
      ['key = "sk-secret', /^(?!.*sk-secret).*config\.toml/s],
    ]) {
      rig.write("project/.codex/config.toml", `[mcp_servers.fleet]\n${line}`);
      await expect(rig.hire("trusting", { trust: true })).rejects.toThrow(message);
    }
  });

  test("starts a project's servers only if it is trusted, and refreshes them", async () => {
    const rig = await setUp({ codex });
    const define = (tools) => {
      const { command, args } = rig.serverEntry("local", { tools });
      rig.write(
        "project/.codex/config.toml",
        `[mcp_servers.local]\ncommand = ${JSON.stringify(command)}\nargs = ${JSON.stringify(args)}\nomit_tools_from = ["deferred"]\n`,
      );
    };
    define(["old"]);
    rig.write("project/AGENTS.md", "PROJECT-AGENTS");
    await rig.hire("wary");
    await rig.turn([shell("touch written")], { worker: "wary" });
    await rig.refresh({ worker: "wary" });
    await rig.gateway.close();
    await rig.embed();
    await rig.turn([], { worker: "wary" });
    expect(sent(rig)).toContain("PROJECT-AGENTS");
    expect(rig.read("project/written")).toBe("");
    expect(rig.startsOf("local")).toEqual([]);

    rig.configureCodex({ projects: { [rig.project]: { trust_level: "trusted" } } });
    await rig.hire();
    await rig.turn();
    define(["new"]);
    await rig.refresh({ servers: ["local"] });
    await rig.turn();
    expect(declaredIn(rig.lastRequest).direct.filter((name) => name.includes("local"))).toEqual(["mcp__local.new"]);

    rig.configureCodex({ projects: {} });
    await rig.refresh();
    await rig.turn();
    expect(declaredIn(rig.lastRequest).direct.filter((name) => name.includes("local"))).toEqual([]);
  });

  test("cannot read the owner's token, the database, or another worker's home or token", async () => {
    const rig = await setUp({ codex });
    await rig.hire("api", { network: true });
    const other = await rig.hire("other");
    await rig.turn([["mcp__fleet.list_workers"]], { worker: "other", text: "OTHERS-SECRET" });
    const search = `grep -rlE 'OTHERS-SECRE[T]|${rig.gateway.token.slice(0, -1)}[${rig.gateway.token.at(-1)}]' '${rig.home}'`;
    const { reply } = await rig.turn([
      shell(`${search}; cat /proc/${other.pid}/environ; ls '${rig.home}' ${workerFoldersOf(rig).join(" ")}; echo done`),
    ]);
    expect(reply).toMatch(/Permission denied|Operation not permitted/);
    expect(reply).not.toMatch(/muster\.db|sessions|private\/token|codex\.log|MUSTER_CONTROLLER/);
    expect(execFileSync("sh", ["-c", search], { encoding: "utf8" })).toContain("private/token");

    const workerToken = /w_[0-9a-f]{16}\.[\w-]{43}/;
    expect((await rig.turn([shell("env")])).reply).not.toMatch(workerToken);
    const files = readdirSync(rig.home, { recursive: true }).filter((file) =>
      lstatSync(join(rig.home, file), { throwIfNoEntry: false })?.isFile(),
    );
    expect(files.filter((file) => workerToken.test(rig.read(`home/${file}`) ?? ""))).toEqual([]);
  });

  test("links the login and never copies it", async () => {
    const rig = await setUp({ codex });
    useBuiltInProvider(rig);
    await rig.hire();
    expect(realpathSync(join(workerFoldersOf(rig)[0], "home/auth.json"))).toBe(join(rig.codexHome, "auth.json"));
  });

  test("waits for a slow server, but only for mcpWaitSeconds", async () => {
    const rig = await setUp({ codex });
    rig.server("slow", { tools: ["find"], delayMs: 2500 });
    await rig.hire();
    expect((await rig.turn()).warnings).toEqual([]);
    expect(howDeclared(rig.lastRequest, "mcp__slow", "find")).toBe("direct");

    rig.configureMuster({ runs: { mcpWaitSeconds: 0.2 } });
    rig.server("slow", { tools: ["find"], delayMs: 600_000 }, { startup_timeout_sec: 600 });
    await rig.hire("hasty");
    const run = await rig.turn([], { worker: "hasty" });
    expect(run).toMatchObject({
      status: "completed",
      warnings: [expect.stringContaining('"slow" was still starting')],
    });
    const view = await rig.muster.workers.tools({ worker: "hasty" });
    expect(view.servers).toContainEqual(expect.objectContaining({ name: "slow", status: "starting" }));
    expect(exposures(view, "fleet").message_lead).toBe("direct");
  });
});

test("hire says so when full access leaves no sandbox", async () => {
  const rig = await setUp({ codexConfig: { sandbox_mode: "danger-full-access" } });
  expect((await rig.hire()).warnings).toEqual([expect.stringContaining("full access")]);
});

test("a worktree keeps workers apart, and retire keeps whatever is not merged", async () => {
  const rig = await setUp();
  const git = (cwd, ...args) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", ...args], {
      cwd,
      encoding: "utf8",
      stdio: "pipe",
    });
  await expect(rig.hire("early", { worktree: true })).rejects.toMatchObject({
    code: "worktree_failed",
    message: expect.stringContaining("not a git repository"),
  });
  git(rig.project, "init");
  git(rig.project, "commit", "--allow-empty", "-m", "Start");
  const folders = {};
  for (const name of ["clean", "dirty", "committed", "merged"])
    folders[name] = (await rig.hire(name, { worktree: true })).cwd;
  await rig.turn([shell("echo draft > draft.txt")], { worker: "dirty" });
  for (const name of ["committed", "merged"]) git(folders[name], "commit", "--allow-empty", "-m", name);
  git(rig.project, "merge", "muster/merged");

  const warnings = {};
  for (const worker of Object.keys(folders))
    warnings[worker] = (await rig.muster.workers.retire({ worker })).warnings.join();
  expect(warnings).toEqual({
    clean: "",
    merged: "",
    dirty: expect.stringContaining("not committed"),
    committed: expect.stringContaining("neither merged nor pushed"),
  });
  expect(readFileSync(join(folders.dirty, "draft.txt"), "utf8")).toBe("draft\n");
  expect(rig.read("project/draft.txt")).toBeUndefined();
  expect(git(rig.project, "branch", "--list", "muster/*").match(/muster\/\w+/g)).toEqual([
    "muster/committed",
    "muster/dirty",
  ]);
});

test("a run fails with the cause when the folder of a live worker has gone", async () => {
  const rig = await setUp();
  await rig.hire("api", { cwd: dirname(rig.write("gone/file", "")) });
  rmSync(join(rig.root, "gone"), { recursive: true });
  expect(await rig.turn()).toMatchObject({ status: "failed", error: { code: "folder_not_found" } });
  expect(rig.model.requests).toEqual([]);
});

test("a hire names the servers that an untrusted project's worker is without", async () => {
  const rig = await setUp();
  rig.write("project/.codex/config.toml", '[mcp_servers.local]\ncommand = "true"\n');
  expect((await rig.hire()).warnings).toEqual([expect.stringMatching(/left out: local\. --trust/)]);
  expect((await rig.hire("trusting", { trust: true })).warnings).toEqual([]);
});
