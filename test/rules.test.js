import { execFileSync } from "node:child_process";
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { withoutAllowRules } from "../src/codex/allow-rules.ts";
import { shellCallOf } from "../src/codex/plain-commands.ts";
import { calling, setUp, shell, VERSIONS } from "./support/index.js";
import { snapshotOf, workerFoldersOf } from "./support/workers.js";

const RULES = `
prefix_rule(pattern=["touch"], decision="allow")
prefix_rule(
    pattern = ["mkdir", ["a", "b"]],  # it's "fine" (really)
    justification = "No decision means allow",
)
prefix_rule(pattern=["touch", "asked"], decision="prompt")
prefix_rule(pattern=["uname"], decision="forbidden")
`;
const escalated = (command) => shell(command, { sandbox_permissions: "require_escalated", justification: "Needed." });

/** Whether the owner was asked; if so, they decline. */
async function asks(rig, call) {
  rig.model.script = calling(call);
  const { runId } = await rig.muster.agent.send({ worker: "api", text: "Go on." });
  const statusNow = async () => (await rig.muster.agent.wait({ runId, timeoutMs: 0 })).status;
  await expect.poll(statusNow).toMatch(/waiting|completed/);
  const [approval] = (await rig.muster.approvals.list()).approvals;
  if (approval) await rig.muster.approvals.answer({ id: approval.id, decision: "decline" });
  await rig.muster.agent.wait({ runId });
  return approval !== undefined;
}

describe.each(VERSIONS)("the owner's rules on Codex $codex", ({ codex }) => {
  test("let what they allow out of the sandbox unasked, and nothing else", async () => {
    const rig = await setUp({ codex, codexConfig: { sandbox_mode: "read-only" } });
    rig.write("codexHome/rules/default.rules", RULES);
    await rig.hire();
    expect(await asks(rig, escalated(`mkdir a && touch "it's" a/file`))).toBe(false);
    expect([rig.read("project/it's"), rig.read("project/a/file")]).toEqual(["", ""]);
    for (const command of ["touch asked", "touch b && cp b c", "touch $(cp a d)", "env touch e"])
      expect([command, await asks(rig, escalated(command))]).toEqual([command, true]);
    expect((await rig.turn([shell("uname")])).reply).toMatch(/rejected|forbid/);
    expect((await rig.turn([escalated(`touch ${rig.home}/planted`)])).reply).toMatch(/denied|Read-only/);
    expect(rig.read("codexHome/rules/default.rules")).toBe(RULES);
  });

  test("count no further than in the owner's own Codex, which skips a linked file", async () => {
    const rig = await setUp({ codex, codexConfig: { sandbox_mode: "read-only" } });
    rig.write("codexHome/rules/empty.rules", "");
    symlinkSync(rig.write("elsewhere.rules", RULES), join(rig.codexHome, "rules/default.rules"));
    await rig.hire();
    expect(await asks(rig, escalated("touch a"))).toBe(true);
  });
});

test("a worker that was hired read-only asks even for what a rule allows", async () => {
  const rig = await setUp();
  rig.write("codexHome/rules/default.rules", RULES);
  await rig.hire("api", { sandbox: "read-only" });
  expect(await asks(rig, escalated("touch a"))).toBe(true);
});

test("a worker's home that links to the owner's rules gets its own, and the owner's stay", async () => {
  const rig = await setUp();
  rig.write("codexHome/rules/default.rules", RULES);
  await rig.connect();
  await rig.hire();
  await rig.cli(["stop"]);
  const own = join(workerFoldersOf(rig)[0], "home/rules");
  rmSync(own, { recursive: true });
  symlinkSync(join(rig.codexHome, "rules"), own);
  expect((await rig.turn([shell("uname")])).reply).toMatch(/rejected|forbid/);
  expect(snapshotOf(join(rig.codexHome, "rules"))).toEqual({ "default.rules": RULES });
});

test("without its allowing rules, Codex judges a file as before, less what they allowed", async () => {
  const rig = await setUp();
  const decisions = [
    "",
    ', decision="allow"',
    ", decision = 'allow',\n",
    ', decision="prompt"',
    ', "forbidden"',
    ", decision=KIND",
  ];
  const extras = ["", ', justification="decision=\\"allow\\" (no)"', "  # decision='allow' )\n"];
  const rule = fc
    .tuple(fc.constantFrom("a", "b", "allow"), fc.constantFrom(...decisions), fc.constantFrom(...extras))
    .map(([word, decision, extra]) => `prefix_rule(["${word}"]${decision}${extra})`.replace(",\n,", ",\n"));
  const judged = (text, word) => {
    const args = ["execpolicy", "check", "--rules", rig.write("some.rules", text), "--", word];
    const { decision } = JSON.parse(execFileSync(rig.musterConfig.codex.command, args, { env: rig.env }));
    return decision;
  };
  fc.assert(
    fc.property(fc.array(rule, { maxLength: 5 }), fc.constantFrom("\n", "\r\n"), (rules, end) => {
      const text = ['KIND = "prompt"', ...rules, ""].join(end);
      const kept = withoutAllowRules(text);
      expect(kept.split("\n")).toHaveLength(text.split("\n").length);
      for (const word of ["a", "b"]) {
        const before = judged(text, word);
        expect(judged(kept, word)).toBe(before === "allow" ? undefined : before);
      }
    }),
    { seed: 20_270_102, numRuns: 40 },
  );
});

test("only one call of a system shell is read as a script", () => {
  expect(shellCallOf(`/bin/bash -lc 'git commit -m '"'x'"`)).toEqual(["/bin/bash", "-lc", "git commit -m 'x'"]);
  for (const line of [
    "./bash -lc a",
    "/tmp/bin/bash -lc a",
    "/bin/bash -lc a b",
    "/bin/sh -c a; b",
    "/bin/sh -i a",
    "",
  ])
    expect(shellCallOf(line)).toBeUndefined();
});
