import { draftOf, edit, textOf, type Key } from "./editor.ts";
import { panes } from "./panes/index.ts";
import type { Step } from "./panes/pane.ts";
import { choose, isTooSmall, PANES, type PaneName, type State, type Typing } from "./state.ts";

function open(state: State, pane: PaneName): State {
  const asked = state.approvals.find(({ worker }) => worker === state.worker) ?? state.approvals[0];
  return { ...state, pane, scroll: null, row: (pane === "approvals" && asked?.id) || null };
}

function stopTyping(state: State, typing: Typing): State {
  if (typing.for === "filter") return choose({ ...state, typing: null, filter: "" });
  const unsent =
    typing.for === "message" ? new Map(state.unsent).set(typing.worker, textOf(typing.draft)) : state.unsent;
  return { ...state, typing: null, unsent };
}

function submit(state: State, typing: Typing, steer: boolean): Step {
  const text = textOf(typing.draft);
  if (typing.for === "filter") return [{ ...state, typing: null }];
  if (typing.for === "message") {
    if (text.trim() === "") return [state];
    const emptied = { ...state, scroll: null, typing: { ...typing, draft: draftOf() } };
    return [emptied, { type: "send", worker: typing.worker, text, steer }];
  }
  const { id, questions } = typing.approval;
  const question = questions[typing.answers.length];
  if (!question || (question.required && text.trim() === "")) return [state];
  const answers: typeof typing.answers = [...typing.answers, [question.id, text.trim()]];
  if (answers.length < questions.length) return [{ ...state, typing: { ...typing, answers, draft: draftOf() } }];
  const answer = { decision: "accept", answers: Object.fromEntries(answers) } as const;
  return [
    { ...state, typing: null },
    { type: "answer", id, answer },
  ];
}

function type(state: State, typing: Typing, key: Key): Step {
  const { name } = key;
  if (name === "escape" || name === "ctrl-c") return [stopTyping(state, typing)];
  if (name === "return" || name === "ctrl-s") return submit(state, typing, name === "ctrl-s");
  if (name === "pageup" || name === "pagedown") return panes[state.pane].press(state, key) ?? [state];
  const draft = edit(typing.draft, key);
  const edited = { ...state, typing: { ...typing, draft } };
  return [typing.for === "filter" ? choose({ ...edited, filter: textOf(draft) }) : edited];
}

function pressAnywhere(state: State, { name }: Key): Step {
  const { pane, worker, filter } = state;
  const place = PANES.findIndex((each) => each === pane);
  const steps = name === "tab" ? 1 : name === "shift-tab" ? PANES.length - 1 : undefined;
  const target = steps === undefined ? PANES[Number(name) - 1] : PANES[(place + steps) % PANES.length];
  if (target) return [open(state, target)];
  switch (name) {
    case "q":
    case "ctrl-c":
      return [state, { type: "quit" }];
    case "?":
      return [open(state, pane === "help" ? "fleet" : "help")];
    case "/":
      return [
        { ...(pane === "tools" ? state : open(state, "fleet")), typing: { for: "filter", draft: draftOf(filter) } },
      ];
    case "escape":
      return [pane === "fleet" ? choose({ ...state, filter: "" }) : open(state, "fleet")];
    case "r":
      return worker === null ? [state] : [state, { type: "refresh", worker }];
    default:
      return [state];
  }
}

/** What a key changes, and what it asks of the gateway. */
export function press(before: State, key: Key): Step {
  // No pane is shown, so no key may act on what the owner cannot see.
  if (isTooSmall(before) && !before.typing && key.name !== "q" && key.name !== "ctrl-c") return [before];
  const state = { ...before, notice: null };
  const { typing, pane } = state;
  const worker = typing?.for === "message" ? typing.worker : state.worker;
  if (key.name === "ctrl-x" && worker !== null) return [state, { type: "interrupt", worker }];
  if (typing) return type(state, typing, key);
  return panes[pane].press(state, key) ?? pressAnywhere(state, key);
}
