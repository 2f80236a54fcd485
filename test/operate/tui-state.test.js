import fc from "fast-check";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { draftOf, edit, textOf } from "../../src/tui/editor.ts";
import { press } from "../../src/tui/keys.ts";
import { matrixWorkers } from "../../src/tui/panes/tools.ts";
import { fold, initialState } from "../../src/tui/state.ts";
import { wrap } from "../../src/tui/text.ts";
import { hear, withTurn } from "../../src/tui/transcript.ts";
import { view } from "../../src/tui/view.ts";

const PIECES = [
  "a",
  "word ",
  "日本",
  "é",
  "e\u0301",
  "👍",
  "\n",
  "\t",
  "\u001b[2J",
  "\u009b",
  "\r",
  "\u202e",
  "x".repeat(90),
];
const text = fc.string({ unit: fc.constantFrom(...PIECES), maxLength: 12 });
const name = fc.constantFrom("api", "web", "größe", "日本語", "far@b", "n".repeat(64));
const id = fc.constantFrom("1", "2", "3");
const listOf = (entry, key) => fc.uniqueArray(entry, { selector: (each) => each[key], maxLength: 4 });
const shape = (fields) =>
  fc.record(
    Object.fromEntries(
      Object.entries(fields).map(([key, value]) => [key, value instanceof fc.Arbitrary ? value : fc.constant(value)]),
    ),
  );

const worker = (fields) => ({ state: "idle", model: "m", cwd: "/code", lead: "owner", verbose: "full", ...fields });
const tool = shape({ server: text, name: text, exposure: fc.constantFrom("direct", "absent"), cause: text });
const question = shape({ id, text, options: fc.array(text, { maxLength: 2 }), required: fc.boolean() });
const createdAt = "2026-01-01T00:00:00.000Z";
const receipt = shape({
  id,
  worker: name,
  outcome: "failed",
  reason: text,
  summary: text,
  next: text,
  tools: listOf(tool, "name"),
  createdAt,
});
const exchange = shape({
  runId: id,
  text,
  status: fc.constantFrom("queued", "running", "failed"),
  reply: text,
  error: null,
});
const eventBody = fc.oneof(
  shape({ stream: "assistant", data: fc.oneof(shape({ id, delta: text }), shape({ id, text })) }),
  shape({
    stream: "item",
    data: shape({
      kind: "command",
      id,
      phase: fc.constantFrom("start", "end"),
      status: "failed",
      command: text,
      output: text,
    }),
  }),
  shape({
    stream: "lifecycle",
    data: shape({ phase: "end", status: "failed", reply: text, error: shape({ message: text }) }),
  }),
  shape({ stream: "receipt", data: receipt }),
);
const event = fc.tuple(eventBody, id, fc.nat(50)).map(([body, runId, seq]) => ({ ...body, runId, seq }));
const loaded = fc.oneof(
  shape({ workers: listOf(shape({ name, stale: fc.boolean() }).map(worker), "name") }),
  shape({ tools: fc.array(fc.tuple(name, listOf(tool, "name")), { maxLength: 3 }).map((pairs) => new Map(pairs)) }),
  shape({ reports: listOf(shape({ id, from: name, to: "owner", text, state: "stored", createdAt }), "id") }),
  shape({
    approvals: listOf(
      shape({ id, worker: name, kind: "command", summary: text, detail: text, questions: listOf(question, "id") }),
      "id",
    ),
  }),
);
const news = fc.oneof(
  { arbitrary: shape({ type: "loaded", data: loaded }), weight: 4 },
  shape({ type: "resized", columns: fc.integer({ min: 30, max: 130 }), rows: fc.integer({ min: 8, max: 40 }) }),
  shape({ type: "history", history: listOf(exchange, "runId") }),
  shape({ type: "turn", exchange }),
  shape({ type: fc.constantFrom("event", "turn-event"), event }),
  shape({ type: "notice", notice: shape({ text }) }),
);
const typed = (character) => ({ name: character, text: character });
const NAMED = "up down left right home end pageup pagedown tab return escape backspace delete ctrl-w ctrl-x".split(" ");
const key = fc.oneof(
  fc.constantFrom(..."12345?/rynaj".split("")).map(typed),
  shape({ name: fc.constantFrom(...NAMED) }),
  shape({ name: "paste", text }),
);

const widths = new Map();
const measure = (line) => widths.get(line) ?? widths.set(line, stringWidth(line)).get(line);
const linesOf = (state) => view(state).lines.map((line) => line.map((span) => span.text).join(""));
const pressAll = (state, keys) =>
  keys.reduce((now, each) => press(now, each.length === 1 ? typed(each) : { name: each })[0], state);
const withWorkers = (workers) => fold(initialState(80, 24), { type: "loaded", data: { workers } });

test("after any news and keys, the frame fills the screen with inert text, and only a chosen approval is answered", () => {
  const property = fc.property(fc.array(fc.oneof(news, key), { minLength: 20, maxLength: 60 }), (steps) => {
    let state = withWorkers([worker({ name: "api" })]);
    for (const step of steps) {
      const [next, request] = step.type ? [fold(state, step)] : press(state, step);
      if (request?.type === "answer") expect(request.id).toBe(state.typing?.approval.id ?? state.row);
      if (request?.type === "send")
        expect(request).toMatchObject({ worker: state.typing.worker, text: textOf(state.typing.draft) });
      state = next;
      const lines = linesOf(state);
      expect(lines.map(measure)).toEqual(Array(state.rows).fill(state.columns));
      expect(lines.join("")).not.toMatch(/[\p{Cc}\u202e]/u);
      expect(view(state).cursor ?? 0).toBeLessThan(state.columns);
      expect([null, ...state.workers.map((each) => each.name)]).toContain(state.worker);
    }
  });
  fc.assert(property, { seed: 6, numRuns: 60 });
});

test("a turn is the same whether its events are heard once or again from the start", () => {
  const property = fc.property(fc.array(eventBody), fc.nat(10), (bodies, heardBefore) => {
    const events = bodies.map((body, index) => ({ ...body, runId: "1", seq: index + 1 }));
    const turns = withTurn([], { runId: "1", text: "Hi", status: "running" });
    expect([...events.slice(0, heardBefore), ...events].reduce(hear, turns)).toEqual(events.reduce(hear, turns));
  });
  fc.assert(property, { seed: 6 });
});

test("wrapping loses nothing but spaces, and moving the cursor changes no text", () => {
  const plain = fc.string({ unit: fc.constantFrom("a", "word ", "日本", "e\u0301", "👍", "x".repeat(30)) });
  const moves = fc.array(fc.constantFrom("left", "right", "word-left", "word-right", "home", "end"));
  const property = fc.property(plain, fc.integer({ min: 2, max: 40 }), moves, (given, width, names) => {
    const rows = wrap(given, width).map(([span]) => span.text);
    expect(rows.join("").replaceAll(" ", "")).toBe(given.replaceAll(" ", ""));
    expect(rows.filter((row) => stringWidth(row) > width)).toEqual([]);
    const draft = names.reduce((now, each) => edit(now, { name: each }), draftOf(given));
    expect([textOf(draft), draft.before.isWellFormed()]).toEqual([given, true]);
  });
  fc.assert(property, { seed: 6 });
});

test("any of 200 workers can be reached, and only those on the screen are asked for their tools", () => {
  const fleet = withWorkers(Array.from({ length: 200 }, (_, index) => worker({ name: `w${index + 1}` })));
  expect(linesOf(pressAll(fleet, ["end", "up"])).join("\n")).toMatch(/› w199 [^]*w200 [^]*199\/200/);
  expect(pressAll(fleet, ["/", "1", "5", "7", "return"]).worker).toBe("w157");
  const names = matrixWorkers(pressAll(fleet, ["end", "2"])).map((each) => each.name);
  expect(names).toEqual(["w196", "w197", "w198", "w199", "w200"]);
});

test("a worker whose node cannot be reached is shown as old", () => {
  const screen = linesOf(withWorkers([worker({ name: "api@b", state: "busy", stale: true })])).join("\n");
  expect(screen).toMatch(/api@b +old .*out of reach, last seen busy/);
  expect(screen).not.toContain("1 busy");
});

test("a message goes to the worker that it was begun for, and Esc keeps it", () => {
  const [api, web] = [worker({ name: "api" }), worker({ name: "web" })];
  const writing = pressAll(withWorkers([api, web]), ["return", "h", "escape", "down", "up", "return", "i"]);
  const [, request] = press(fold(writing, { type: "loaded", data: { workers: [web] } }), { name: "return" });
  expect(request).toEqual({ type: "send", worker: "api", text: "hi", steer: false });
});

test("history that is read again puts no old turn below the new ones, and ends a turn that ended unseen", () => {
  const turn = (runId, status = "completed") => ({ runId, text: runId, status, reply: null, error: null });
  const shown = [
    { type: "history", history: [turn("1"), turn("2")] },
    { type: "turn", exchange: turn("3", "running") },
    { type: "history", history: [turn("2"), turn("3"), turn("4")] },
  ].reduce(fold, withWorkers([worker({ name: "api" })]));
  expect(shown.turns).toMatchObject([turn("2"), turn("3"), turn("4")]);
});

test("a report that no worker could take stops counting as new once it is read", () => {
  const waiting = fold(withWorkers([]), { type: "loaded", data: { unseen: ["1"] } });
  const told = (state) => ({ type: "event", event: { stream: "report", data: { id: "1", to: "boss", state } } });
  expect(linesOf(fold(waiting, told("stored")))[0]).toContain("Inbox (1)");
  expect(linesOf(fold(waiting, told("delivered")))[0]).not.toContain("Inbox (1)");
});

test("a screen that is too small to show an approval does not answer it", () => {
  const approvals = [{ id: "1", worker: "api", kind: "command", summary: "rm", detail: "", questions: [] }];
  const chosen = pressAll(fold(withWorkers([]), { type: "loaded", data: { approvals } }), ["5"]);
  const small = fold(chosen, { type: "resized", columns: 30, rows: 8 });
  expect(press(chosen, typed("y"))[1]).toMatchObject({ type: "answer" });
  expect(["y", "q"].map((each) => press(small, typed(each))[1])).toEqual([undefined, { type: "quit" }]);
});
