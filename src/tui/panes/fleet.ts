import { homedir } from "node:os";
import { join, relative } from "node:path";
import type { Worker } from "../../protocol/entities.ts";
import { isInside } from "../../support/paths.ts";
import type { Style } from "../../views/output.ts";
import { draftOf, edit } from "../editor.ts";
import { choose, chosenWorker, shownWorkers, type State } from "../state.ts";
import { clamp, fit, padded, pointer, span, widthOf, windowOf, wrap, type Line } from "../text.ts";
import { conversationLines } from "./conversation.ts";
import { movedTo, pagedTo, paneHeight, type Pane } from "./pane.ts";

const STATE_STYLES: Record<Worker["state"], Style> = {
  starting: "cyan",
  idle: "green",
  busy: "cyan",
  waiting: "yellow",
  parked: "dim",
};
const STATE_WIDTH = 9;

function listWidth({ workers, columns }: State): number {
  const longest = workers.reduce((most, { name }) => Math.max(most, widthOf(name)), 0);
  return Math.min(2 + Math.max(6, longest) + 1 + STATE_WIDTH, Math.floor(columns * 0.4));
}

function listLines(state: State, width: number): Line[] {
  const shown = shownWorkers(state);
  const index = shown.findIndex(({ name }) => name === state.worker);
  const isLong = shown.length > paneHeight(state) || state.filter !== "";
  const rows = windowOf(shown, index, paneHeight(state) - Number(isLong)).map(({ name, state: doing, stale }) => [
    pointer(name === state.worker),
    ...fit([span(name, stale ? "dim" : name === state.worker ? "bold" : undefined)], width - STATE_WIDTH - 3),
    stale ? span(" old", "dim") : span(` ${doing}`, STATE_STYLES[doing]),
  ]);
  const place = span(`  ${index + 1}/${shown.length}${state.filter && ` "${state.filter}"`}`, "dim");
  return isLong ? [...padded(rows, paneHeight(state) - 1), [place]] : rows;
}

function conversation(state: State): { lines: Line[]; height: number; bottom: number } {
  const width = state.columns - listWidth(state) - 2;
  const { verbose = "off", cwd = "/" } = chosenWorker(state) ?? {};
  const lines = conversationLines(state.turns, { width, verbose, cwd });
  const height = paneHeight(state) - 1;
  return { lines, height, bottom: Math.max(0, lines.length - height) };
}

function workerLines(state: State): Line[] {
  const worker = chosenWorker(state);
  if (!worker) return [[span("No worker matches. Esc shows all.", "dim")]];
  const { lines, height, bottom } = conversation(state);
  const top = clamp(state.scroll ?? bottom, 0, bottom);
  const { name, model, cwd, lead, stale } = worker;
  const folder = isInside(homedir(), cwd) ? join("~", relative(homedir(), cwd)) : cwd;
  const title = [
    span(name, "bold"),
    span(stale ? `  out of reach, last seen ${worker.state}` : "", "yellow"),
    span(top < bottom ? `  ${bottom - top} more below` : "", "yellow"),
    span(`  ${model}${lead === "owner" ? "" : `  led by ${lead}`}  ${folder}`, "dim"),
  ];
  return [title, ...lines.slice(top, top + height)];
}

export const fleet: Pane = {
  hints: "Enter write  ↑↓ worker  / filter  r refresh  PgUp/PgDn scroll  ? help  q quit",

  lines(state) {
    if (state.workers.length === 0)
      return wrap("No workers. `muster hire NAME` starts one.", state.columns, "dim", " ");
    const width = listWidth(state);
    const right = workerLines(state);
    return padded(listLines(state, width), paneHeight(state)).map((left, row) => [
      ...fit(left, width),
      span("│ ", "dim"),
      ...(right[row] ?? []),
    ]);
  },

  press(state, key) {
    const names = shownWorkers(state).map(({ name }) => name);
    const name = movedTo(names, state.worker, key);
    if (name !== undefined) return [choose(state, name)];
    const { worker, unsent } = state;
    if (worker !== null && ["return", "i", "paste"].includes(key.name)) {
      const draft = draftOf(unsent.get(worker));
      const typing = { for: "message", worker, draft: key.name === "paste" ? edit(draft, key) : draft } as const;
      return [{ ...state, typing, unsent: new Map(unsent).set(worker, "") }];
    }
    const { lines, height, bottom } = conversation(state);
    const top = pagedTo(state.scroll ?? bottom, lines.length, height, key);
    // At the bottom, the view follows what is added.
    return top === undefined ? undefined : [{ ...state, scroll: top < bottom ? top : null }];
  },
};
