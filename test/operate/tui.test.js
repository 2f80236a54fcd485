import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { callTool, lastUserText, say, toolResults } from "../../dist/offline.js";
import { openStore } from "../../src/store/store.ts";
import { calling, gate, setUp, shell } from "../support/index.js";
import { openTerminal } from "../support/terminal.js";

const ESC = "\u001b";
/** Sets the title and the clipboard, clears the screen, turns red, and reverses the text. */
const HOSTILE = `${ESC}]0;owned\u0007${ESC}]52;c;b3duZWQ=\u0007${ESC}[2J${ESC}[35m\u009b2J\u202e\r`;

async function openTui(rig, options) {
  const terminal = await openTerminal(rig, ["tui"], options);
  await terminal.shows("api  gpt-5.5");
  return terminal;
}

async function write(terminal, text) {
  await terminal.type(text);
  await terminal.press("Enter");
}

test("a message is typed and answered, and one key makes a receipt that is seen to settle", async () => {
  const rig = await setUp();
  rig.server("notes", { tools: ["find"] });
  await rig.hire();
  await rig.hire("web");
  const terminal = await openTui(rig, { env: { CI: "true" } });
  const held = gate();
  rig.model.script = (request) => held.opened.then(() => calling(shell("echo from the shell"))(request));
  await terminal.press("Enter");
  await write(terminal, "Größe? 日本語");
  await terminal.shows(/api +busy[^]*» Größe\? 日本語/);
  held.open();
  await terminal.shows(/api +idle[^]*1 tool call/);
  expect(lastUserText(rig.lastRequest)).toBe("Größe? 日本語");
  const requests = rig.model.requests.length;
  await write(terminal, "/verbose full");
  await terminal.shows(/command: .*echo from the shell.*\n.*│ +from the shell/);
  expect(rig.model.requests).toHaveLength(requests);

  rig.server("notes", { tools: ["find", "add"] });
  await terminal.press("Escape", "r", "2");
  await terminal.shows(/notes\/add +unknown +·[^]*api: catalog-refreshed/);
  await rig.turn();
  await terminal.shows(/notes\/add +direct +·[^]*api: refreshed/);
  expect(await terminal.screen("-e")).toContain(`${ESC}[32mdirect`);
  await terminal.press("3");
  await terminal.shows(/api +refreshed[^]*direct +notes\/add/);

  await terminal.press("1", "Down");
  await terminal.shows("web  gpt-5.5");
  await terminal.press("Up");
  await terminal.shows(/» Go on\./);
  await terminal.press("q");
  await terminal.shows("exit 0");
  expect((await terminal.screen()).trim()).toBe("exit 0");
});

test("an approval waits for its key, and reports are delivered only once the inbox is opened", async () => {
  const rig = await setUp();
  await rig.hire();
  const terminal = await openTui(rig);
  const escalated = (cmd) => shell(cmd, { sandbox_permissions: "require_escalated", justification: "It needs more." });
  const report = ["mcp__fleet.message_lead", { text: "All done here." }];
  const turn = rig.turn([escalated("touch refused"), escalated("touch allowed"), report]);
  await terminal.shows(/api +waiting[^]*5 to answer/);
  await terminal.press("y", "5");
  await terminal.shows(/› api +command[^]*touch refused/);
  await terminal.press("n");
  await terminal.shows("↑↓ chooses one");
  await terminal.press("y", "Down");
  await terminal.shows(/› api +command[^]*touch allowed/);
  expect(rig.read("project/allowed")).toBeUndefined();
  await terminal.press("y");
  const { reply } = await turn;
  expect([rig.read("project/refused"), rig.read("project/allowed")]).toEqual([undefined, ""]);

  await terminal.shows("Inbox (1)");
  await (await openTui(rig)).shows("Inbox (1)");
  const [id] = reply.match(/rep_\w+/);
  const status = () => rig.muster.guests.call({ name: "g", tool: "message_status", arguments: { id } });
  expect((await status()).content[0].text).toContain("stored");
  await terminal.press("4");
  await terminal.shows(/api to owner, delivered[^]*All done here/);
  await terminal.press("a");
  await terminal.shows("api to owner, acknowledged");
});

test("a question is answered on the input line", async () => {
  const rig = await setUp();
  const requestedSchema = { type: "object", properties: { colour: { type: "string" } }, required: ["colour"] };
  rig.server("notes", { tools: ["find"], elicits: { message: "Which colour?", requestedSchema } });
  await rig.hire();
  const terminal = await openTui(rig);
  const turn = rig.turn([["mcp__notes.find"]]);
  await terminal.shows("5 to answer");
  await terminal.press("5", "y");
  await terminal.shows("answer 1/1>");
  await write(terminal, "teal");
  expect((await turn).reply).toContain('"colour":"teal"');
});

test("a paste is one message and no keys, and Ctrl-X interrupts its run", async () => {
  const rig = await setUp();
  await rig.hire();
  const terminal = await openTui(rig);
  rig.model.script = () => gate().opened;
  await terminal.tmux("set-buffer", "q\n\tr 2\n", ";", "paste-buffer", "-p");
  await terminal.shows("api> q↵ r 2↵");
  await terminal.press("BSpace", "M-b", "y", "Home", "x", "Enter");
  await expect.poll(() => rig.model.requests.map(lastUserText)).toEqual(["xq\n\tr y2"]);
  await terminal.press("C-x");
  await terminal.shows("interrupted: ");
});

test("Ctrl-S sends a message of two lines into the turn in progress", async () => {
  const rig = await setUp();
  await rig.hire();
  const terminal = await openTui(rig);
  const turn = rig.turn([shell("while [ ! -e go ]; do sleep 0.05; done", { yield_time_ms: 30_000 })]);
  await terminal.shows("command: ");
  rig.model.script = () => [say("Steered.")];
  await terminal.press("Enter", "one", "C-j", "two", "C-s");
  await terminal.shows(/» one\n.*two/);
  rig.write("project/go", "");
  expect((await turn).reply).toBe("Steered.");
  expect(rig.model.requests.map(lastUserText)).toEqual(["Go on.", "one\ntwo"]);
});

test("it follows a resize, uses no colour with NO_COLOR, and rides out a restart and a stop", async () => {
  const rig = await setUp();
  await rig.connect();
  await rig.hire();
  const terminal = await openTui(rig, { env: { NO_COLOR: "1" } });
  for (const [columns, rows] of [
    [120, 40],
    [50, 12],
    [80, 24],
  ]) {
    await terminal.tmux("resize-window", "-x", String(columns), "-y", String(rows));
    await terminal.shows(
      new RegExp(`^\\[1 Fleet.*\n─{${columns}}\n(.*│.*\n){${rows - 5}}─{${columns}}\n.*\n .*q quit`),
    );
  }
  await rig.cli(["restart"]);
  await rig.turn([], { text: "After the restart" });
  await terminal.shows(/» After the restart\n.*Done\./);
  expect(await terminal.screen("-e")).not.toContain(ESC);

  await rig.cli(["stop"]);
  await terminal.shows("The gateway is not running");
  await terminal.press("Enter");
  await write(terminal, "Kept");
  await terminal.shows("api> Kept");
  expect(rig.read("home/gateway.json")).toBeUndefined();
  await rig.cli(["workers"]);
  await terminal.shows(/api +parked/);
  await terminal.press("Enter");
  await terminal.shows(/» Kept\n.*Done\./);
});

test("a later worker of the same name does not get the earlier one's conversation", async () => {
  const rig = await setUp();
  await rig.connect();
  await rig.hire();
  await rig.turn([], { text: "To the first" });
  const terminal = await openTui(rig);
  await terminal.shows("To the first");
  // Stopped, it never sees the fleet without the name.
  const parent = (await terminal.tmux("display-message", "-p", "#{pane_pid}")).trim();
  const tui = Number(execFileSync("pgrep", ["-P", parent], { encoding: "utf8" }));
  process.kill(tui, "SIGSTOP");
  try {
    await rig.muster.workers.retire({ worker: "api" });
    await rig.hire();
    await rig.turn([], { text: "To the second" });
  } finally {
    process.kill(tui, "SIGCONT");
  }
  await expect.poll(() => terminal.screen()).toMatch(/^(?![^]*To the first)[^]*To the second/);
});

test("control sequences from a model or a tool are shown, and never reach the terminal", async () => {
  const rig = await setUp();
  rig.server("notes", { tools: [`find${HOSTILE}`] });
  rig.write("project/hostile.txt", `output${HOSTILE}`);
  await rig.hire();
  await rig.turn([], { text: "/verbose full" });
  const terminal = await openTui(rig, { columns: 200, rows: 60 });
  await terminal.tmux("pipe-pane", `cat > '${rig.root}/written'`);
  const asking = { sandbox_permissions: "require_escalated", justification: `reason${HOSTILE}` };
  const calls = [
    shell("cat hostile.txt"),
    ["mcp__fleet.message_lead", { text: `report${HOSTILE}` }],
    shell("true", asking),
  ];
  rig.model.script = (request) => [say(`answer${HOSTILE}`), callTool(request, ...calls[toolResults(request).length])];
  await rig.muster.agent.send({ worker: "api", text: `message${HOSTILE}` });
  const expected = { 1: ["message", "answer", "output"], 2: ["find"], 4: ["report"], 5: ["reason"] };
  await terminal.shows("5 to answer");
  for (const [pane, words] of Object.entries(expected)) {
    await terminal.press(pane);
    for (const word of words) await terminal.shows(`${word}\\u001b]0;owned`);
  }
  await expect.poll(() => rig.read("written")).toContain("reason\\u001b");
  // Muster's own: moving, clearing a line, showing the cursor, and its six styles.
  const own = new RegExp(`${ESC}\\[(\\d+;\\d+H|2K|\\?25[hl]|(1|2|22|3[12369])m)`, "g");
  expect(rig.read("written").replace(own, "")).not.toMatch(/[\p{Cc}\u202e]/u);
});

test("it shows 200 workers, and finds one by its name", async () => {
  const rig = await setUp();
  await rig.hire();
  await rig.turn();
  await rig.gateway.close();
  // Parked workers are rows and nothing more, so copies stand in for 199 hires.
  const { db, workers } = openStore(join(rig.home, "private/muster.db"));
  const [api] = workers.all();
  for (let number = 2; number <= 200; number++) workers.save({ ...api, id: `w_${number}`, name: `w${number}` });
  db.close();
  await rig.embed();
  const terminal = await openTui(rig);
  await terminal.shows(/200 workers[^]*1\/200/);
  await terminal.press("End");
  await terminal.shows(/› w200 +parked[^]*200\/200/);
  await terminal.press("/");
  await write(terminal, "157");
  await terminal.shows(/› w157 [^]*1\/1 "157"/);
  expect(await terminal.screen()).not.toContain("w156");
  await terminal.press("Escape");
  await terminal.shows("157/200");
  await terminal.press("Home", "2");
  await terminal.shows(/worker 1\/200 +›api +w2 [^]*fleet\/message_lead +direct/);
});
