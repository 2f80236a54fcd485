import { count } from "../support/text.ts";
import { receiptStyle } from "../views/entities.ts";
import { editorLine } from "./editor.ts";
import { panes } from "./panes/index.ts";
import { paneHeight } from "./panes/pane.ts";
import { isTooSmall, PANES, SMALLEST, type State, type Typing } from "./state.ts";
import { fit, padded, rule, span, widthOf, wrap, type Line } from "./text.ts";

export interface Frame {
  lines: Line[];
  /** The cursor's column on the last line, while the owner types. */
  cursor?: number;
}

const MOST_STATUS_LINES = 3;

const widthOfLine = (line: Line): number => widthOf(line.map(({ text }) => text).join(""));

function tabs({ pane, columns, workers, unseen, approvals }: State): Line {
  const badges: Record<string, number> = { inbox: unseen.length, approvals: approvals.length };
  const line = PANES.map((name, index) => {
    const title = columns < 66 && name !== pane ? "" : ` ${name[0]?.toUpperCase()}${name.slice(1)}`;
    const label = `${index + 1}${title}${badges[name] ? ` (${badges[name]})` : ""}`;
    return name === pane ? span(`[${label}]`, "bold") : span(` ${label} `, badges[name] ? "yellow" : "dim");
  });
  const busy = workers.filter(({ state, stale }) => state === "busy" && !stale).length;
  const summary = `${count(workers.length, "worker")}${busy > 0 ? `, ${busy} busy` : ""} `;
  const room = columns - widthOfLine(line);
  return room > summary.length ? [...line, span(summary.padStart(room), "dim")] : line;
}

/** The rule under a pane carries the chosen worker's latest receipt, which is seen to settle there. */
function receiptRule({ receipts, worker, pane, columns }: State): Line {
  const receipt = receipts.find((each) => each.worker === worker);
  if (!receipt || (pane !== "fleet" && pane !== "tools")) return rule(columns);
  const label = [span(`${receipt.worker}: `), span(receipt.outcome, receiptStyle(receipt))];
  const line = [span("── ", "dim"), ...label, span(receipt.reason ? ` (${receipt.reason}) ` : " ", "dim")];
  return [...line, ...rule(columns - widthOfLine(line))];
}

/** The most pressing of: an outage, the answer to the last key, a worker's question. */
function status({ outage, notice, approvals, pane, typing, columns }: State): Line[] | undefined {
  const told = outage ? span(outage, "red") : notice;
  if (told) return wrap(told.text, columns, told.style, " ").slice(0, MOST_STATUS_LINES);
  const [asked] = approvals;
  if (!asked || pane === "approvals") return undefined;
  return [[span(` ${asked.worker} asks (${typing ? "Esc, " : ""}5 to answer): ${asked.summary}`, "yellow")]];
}

function promptOf(typing: Typing): [prompt: string, hints: string] {
  if (typing.for === "filter") return ["filter", "Enter keep  Esc clear"];
  if (typing.for === "message") return [typing.worker, "Enter send  Ctrl-S steer  Ctrl-X interrupt  Esc back"];
  return [`answer ${typing.answers.length + 1}/${typing.approval.questions.length}`, "Enter answer  Esc back"];
}

function footer(state: State): Frame {
  const { columns, typing, pane } = state;
  if (!typing) {
    const { hints } = panes[pane];
    return {
      lines: [...(status(state) ?? [[]]), [span(` ${hints.length < columns ? hints : "? help  q quit"}`, "dim")]],
    };
  }
  const [prompt, hints] = promptOf(typing);
  const name = fit([span(prompt)], Math.floor(columns / 3))[0]?.text;
  const { line, cursor } = editorLine(` ${name}> `, typing.draft, columns);
  return { lines: [...(status(state) ?? [[span(` ${hints}`, "dim")]]), line], cursor };
}

function linesOf(state: State): Frame {
  const { columns, pane } = state;
  if (isTooSmall(state))
    return { lines: wrap(`Muster needs ${SMALLEST.columns}x${SMALLEST.rows} or more. q quits.`, columns) };
  const { lines, cursor } = footer(state);
  const body = padded(panes[pane].lines(state), paneHeight(state) + 2 - lines.length);
  return { lines: [tabs(state), rule(columns), ...body, receiptRule(state), ...lines], cursor };
}

/** Exactly `rows` lines of exactly `columns` columns. */
export function view(state: State): Frame {
  const { lines, cursor } = linesOf(state);
  return { lines: padded(lines, state.rows).map((line) => fit(line, state.columns)), cursor };
}
