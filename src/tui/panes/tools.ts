import type { Tool, Worker } from "../../protocol/entities.ts";
import { EXPOSURE_STYLES } from "../../views/entities.ts";
import { choose, shownWorkers, type State } from "../state.ts";
import { clamp, fit, padded, pointer, span, widthOf, windowOf, wrap, type Line } from "../text.ts";
import { movedTo, paneHeight, type Pane } from "./pane.ts";

const DETAIL_LINES = 3;
const SIDEWAYS = { left: -1, h: -1, right: 1, l: 1 };
/** What the owner configured comes before what every worker has. */
const LAST_SERVERS = ["fleet", "muster", "codex"];

const keyOf = ({ server, name }: Tool): string => `${server}/${name}`;
const labelWidth = ({ columns }: State): number => clamp(Math.floor(columns * 0.35), 10, 48);
const cellWidth = ({ workers }: State): number =>
  clamp(Math.max(...workers.map(({ name }) => widthOf(name))), "code-mode".length, 16) + 1;

/** The workers that have a column on the screen. Only their tools are asked for. */
export function matrixWorkers(state: State): Worker[] {
  const shown = shownWorkers(state);
  const room = Math.max(1, Math.floor((state.columns - labelWidth(state) - 2) / cellWidth(state)));
  const index = shown.findIndex(({ name }) => name === state.worker);
  return windowOf(shown, index, room);
}

function rowsOf(state: State): string[] {
  const tools = matrixWorkers(state).flatMap(({ name }) => state.tools.get(name) ?? []);
  const rank = ({ server }: Tool): number => LAST_SERVERS.indexOf(server);
  return [...new Set(tools.toSorted((a, b) => rank(a) - rank(b) || (keyOf(a) < keyOf(b) ? -1 : 1)).map(keyOf))];
}

function verdictOf({ exposure, evidence, cause }: Tool): string {
  return `${exposure}${evidence ? ` (evidence: ${evidence})` : ""}${cause ? `. ${cause}` : ""}`;
}

export const tools: Pane = {
  hints: "↑↓ tool  ←→ worker  / filter  r refresh  ? help  q quit",

  lines(state) {
    const [workers, rows, width] = [matrixWorkers(state), rowsOf(state), cellWidth(state)];
    const index = Math.max(0, rows.indexOf(state.row ?? ""));
    const toolAt = (worker: string, row?: string): Tool | undefined =>
      state.tools.get(worker)?.find((tool) => keyOf(tool) === row);
    const cell = (worker: string, row: string): Line => {
      const exposure = toolAt(worker, row)?.exposure;
      const missing = span(state.tools.has(worker) ? "·" : "", "dim");
      return fit([exposure ? span(exposure, EXPOSURE_STYLES[exposure]) : missing], width);
    };
    const shown = shownWorkers(state);
    const place = `  tool ${rows.length && index + 1}/${rows.length}, worker ${shown.findIndex(({ name }) => name === state.worker) + 1}/${shown.length}`;
    const header = [
      ...fit([span(place, "dim")], labelWidth(state) + 1),
      ...workers.flatMap(({ name, stale }) => {
        const isChosen = name === state.worker;
        return fit(
          [span(isChosen ? "›" : " "), span(stale ? `${name} (old)` : name, isChosen ? "bold" : "dim")],
          width,
        );
      }),
    ];
    const height = Math.max(1, paneHeight(state) - DETAIL_LINES - 2);
    const body = windowOf(rows, index, height).map((row) => [
      pointer(row === rows[index]),
      ...fit([span(row)], labelWidth(state) - 1),
      span(" "),
      ...workers.flatMap(({ name }) => cell(name, row)),
    ]);
    const tool = toolAt(state.worker ?? "", rows[index]);
    const detail = tool
      ? wrap(`${keyOf(tool)} for ${state.worker}: ${verdictOf(tool)}`, state.columns, undefined, "  ")
      : [];
    return [header, ...padded(body, height + 1), ...detail];
  },

  press(state, key) {
    const names = shownWorkers(state).map(({ name }) => name);
    const worker = movedTo(names, state.worker, key, SIDEWAYS);
    if (worker !== undefined) return [choose(state, worker)];
    const rows = rowsOf(state);
    const current = rows.find((row) => row === state.row) ?? rows[0] ?? null;
    const page = paneHeight(state) - DETAIL_LINES - 2;
    const row = movedTo(rows, current, key) ?? movedTo(rows, current, key, { pageup: -page, pagedown: page });
    return row === undefined ? undefined : [{ ...state, row }];
  },
};
