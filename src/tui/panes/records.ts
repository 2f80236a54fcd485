import type { Approval, Receipt, Report } from "../../protocol/entities.ts";
import { EXPOSURE_STYLES, receiptStyle } from "../../views/entities.ts";
import { draftOf } from "../editor.ts";
import { fit, span, wrap, type Line } from "../text.ts";
import { listPane } from "./list.ts";

const INDENT = "  ";

const column = (text: string, width: number): Line => [...fit([span(text)], width), span(" ")];

/** In local time: the hour for today's, and otherwise the day. */
function when(iso: string): Line {
  const date = new Date(iso);
  const isToday = date.toDateString() === new Date().toDateString();
  return [span(`${isToday ? date.toTimeString().slice(0, 8) : date.toDateString().slice(4, 10).padEnd(8)} `, "dim")];
}

export const receipts = listPane<Receipt>({
  hints: "r refresh  ",
  empty: "No receipts. r refreshes the chosen worker.",
  entries: (state) => state.receipts,
  row: (receipt) => [
    ...when(receipt.createdAt),
    ...column(receipt.worker, 12),
    span(receipt.outcome, receiptStyle(receipt)),
    span(` ${receipt.reason ?? ""}`, "dim"),
  ],
  detail: ({ id, summary, next, tools }, width) => [
    [span(INDENT + id, "dim")],
    ...wrap(summary, width, undefined, INDENT),
    ...(next ? wrap(`Next: ${next}`, width, undefined, INDENT) : []),
    ...tools.map(({ server, name, exposure }) => [
      span(INDENT + exposure.padEnd(10), EXPOSURE_STYLES[exposure]),
      span(`${server}/${name}`),
    ]),
  ],
  // A receipt that is chosen is for its own worker, whichever one the fleet has chosen.
  act: (state, { worker }, { name }) =>
    name === "r"
      ? [
          { ...state, row: null },
          { type: "refresh", worker },
        ]
      : undefined,
});

export const inbox = listPane<Report>({
  hints: "a acknowledge  ",
  empty: "No reports.",
  entries: (state) => state.reports,
  row: ({ createdAt, from, state, text }) => [
    ...when(createdAt),
    ...column(from, 12),
    state === "acknowledged" ? span("✓ ", "green") : span("• ", "yellow"),
    span(text),
  ],
  detail: ({ id, from, to, state, text }, width) => [
    [span(`${INDENT}${from} to ${to}, ${state}  ${id}`, "dim")],
    ...wrap(text, width, undefined, INDENT),
  ],
  act: (state, { id }, { name }) =>
    name === "a"
      ? [
          { ...state, row: id },
          { type: "acknowledge", id },
        ]
      : undefined,
});

export const approvals = listPane<Approval>({
  hints: "y allow or answer  n decline  ",
  empty: "No worker is waiting for an answer.",
  needsChoice: true,
  entries: (state) => state.approvals,
  row: ({ worker, kind, summary }) => [...column(worker, 12), ...column(kind, 11), span(summary)],
  detail: ({ summary, detail, questions }, width) => [
    ...wrap(summary, width, "bold", INDENT),
    ...(detail ? wrap(detail, width, undefined, INDENT) : []),
    ...questions.flatMap(({ text, options }, index) =>
      wrap(text + (options.length > 0 ? ` (${options.join(" / ")})` : ""), width, undefined, `${INDENT}${index + 1}. `),
    ),
  ],
  act(state, approval, { name }) {
    if (name !== "y" && name !== "n") return undefined;
    if (name === "y" && approval.questions.length > 0)
      return [{ ...state, typing: { for: "answer", approval, answers: [], draft: draftOf() } }];
    return [state, { type: "answer", id: approval.id, answer: { decision: name === "y" ? "accept" : "decline" } }];
  },
});
