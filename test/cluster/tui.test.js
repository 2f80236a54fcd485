import { describe, expect, test } from "vitest";
import { openTerminal } from "../support/terminal.js";
import { allOnline, hireOn, lacksNats, pair, turnOn } from "./fleet.js";

async function watchingRemoteWorker() {
  const { a, b, line } = await pair();
  await hireOn(a, b, "api");
  const terminal = await openTerminal(a, ["tui"]);
  await terminal.shows(/api@b +idle/);
  return { a, b, line, terminal };
}

describe.skipIf(lacksNats)("a terminal on another node", () => {
  test("the TUI shows a worker live, then old, and catches up when the node is back", async () => {
    const { a, b, line, terminal } = await watchingRemoteWorker();
    await turnOn(a, b, "api", [["mcp__fleet.message_lead", { text: "From afar." }]], "Before the cut");
    await terminal.shows(/Inbox \(1\)[^]*» Before the cut[^]*From afar/);

    line.cut();
    await terminal.shows(/api@b +old .*out of reach/);
    await b.turn([], { text: "During the cut" });
    expect(await terminal.screen()).not.toContain("During the cut");
    line.mend();
    await terminal.shows(/api@b +idle[^]*» Before the cut[^]*» During the cut\n.*Done\./);
  });

  test("a message whose answer was lost comes back to the input line, and runs once when it is sent again", async () => {
    const { a, b, line, terminal } = await watchingRemoteWorker();
    line.cut("replies");
    await terminal.press("Enter", "Once", "Enter");
    await terminal.shows(/may or may not[^]*api@b> Once/);
    await expect.poll(() => b.model.requests.length).toBe(1);
    line.mend();
    await allOnline(a, b);
    await terminal.press("Enter", "Next", "Enter");
    await terminal.shows(/» Next\n.*Done\./);
    expect((await b.muster.agent.history({ worker: "api" })).history.map(({ text }) => text)).toEqual(["Once", "Next"]);
  });

  test("messages that fail one after another come back apart and in order", async () => {
    const { line, terminal } = await watchingRemoteWorker();
    line.cut();
    await terminal.press("Enter", "one", "Enter", "two", "Enter", "three");
    await expect.poll(() => terminal.screen()).toContain("api@b> one↵two↵three");
  });

  test("`muster events` prints that node's events", async () => {
    const { a, b } = await pair();
    await hireOn(a, b, "api");
    const size = { columns: 400, rows: 100 };
    const one = await openTerminal(a, ["events", "--node", "b", "--after", "0"], size);
    const all = await openTerminal(a, ["events", "--all-nodes"], size);
    await turnOn(a, b, "api");
    await one.shows('"worker":"api@b"');
    // This one starts from now, and nothing tells when that is.
    await expect.poll(() => turnOn(a, b, "api").then(() => all.screen())).toContain('"worker":"api@b"');
  });
});
