import { parseAddress } from "../protocol/address.ts";
import type { Approval, Exchange, Receipt, Report, Tool, Worker } from "../protocol/entities.ts";
import type { MusterEvent } from "../protocol/events.ts";
import { textOf, type Draft } from "./editor.ts";
import type { Span } from "./text.ts";
import { hear, withHistory, withTurn, type Turn } from "./transcript.ts";

export const PANES = ["fleet", "tools", "receipts", "inbox", "approvals"] as const;
export type PaneName = (typeof PANES)[number] | "help";

/** What the input line is being used for. It names its target, which may leave the screen while the owner types. */
export type Typing =
  | { for: "message"; worker: string; draft: Draft }
  | { for: "filter"; draft: Draft }
  | { for: "answer"; approval: Approval; answers: [id: string, text: string][]; draft: Draft };

export interface State {
  columns: number;
  rows: number;
  pane: PaneName;
  /** Why the gateway cannot be reached. */
  outage: string | null;
  workers: Worker[];
  filter: string;
  worker: string | null;
  /** The chosen worker's conversation. */
  turns: Turn[];
  tools: Map<string, Tool[]>;
  /** Receipts and reports are newest first. */
  receipts: Receipt[];
  reports: Report[];
  /** Reports that have not been delivered to the owner yet. */
  unseen: string[];
  approvals: Approval[];
  /** The chosen row of a pane other than the fleet. */
  row: string | null;
  /** The first line that is shown of a long text; null for where it starts out. */
  scroll: number | null;
  typing: Typing | null;
  unsent: Map<string, string>;
  notice: Span | null;
}

export type News =
  | { type: "resized"; columns: number; rows: number }
  | {
      type: "loaded";
      data: Partial<Pick<State, "workers" | "tools" | "receipts" | "reports" | "unseen" | "approvals" | "outage">>;
    }
  | { type: "receipts"; receipts: Receipt[] }
  | { type: "event"; event: MusterEvent }
  | { type: "history"; history: Exchange[] }
  | { type: "turn"; exchange: Exchange }
  | { type: "turn-event"; event: MusterEvent }
  | { type: "unsent"; worker: string; text: string }
  | { type: "notice"; notice: Span | null };

export const KEPT_ROWS = 200;
export const SMALLEST = { columns: 40, rows: 10 };

export const isTooSmall = ({ columns, rows }: State): boolean => columns < SMALLEST.columns || rows < SMALLEST.rows;

export function initialState(columns: number, rows: number): State {
  return {
    columns,
    rows,
    pane: "fleet",
    outage: null,
    workers: [],
    filter: "",
    worker: null,
    turns: [],
    tools: new Map(),
    receipts: [],
    reports: [],
    unseen: [],
    approvals: [],
    row: null,
    scroll: null,
    typing: null,
    unsent: new Map(),
    notice: null,
  };
}

/** The workers whose name or state holds the filter. */
export function shownWorkers({ workers, filter }: State): Worker[] {
  const wanted = filter.toLowerCase();
  return workers.filter(({ name, state }) => name.toLowerCase().includes(wanted) || state === wanted);
}

export const chosenWorker = ({ workers, worker }: State): Worker | undefined =>
  workers.find(({ name }) => name === worker);

/** Chooses this worker, or the first that is shown if it is not. */
export function choose(state: State, name = state.worker): State {
  const shown = shownWorkers(state);
  const worker = (shown.find((each) => each.name === name) ?? shown[0])?.name ?? null;
  return worker === state.worker ? state : { ...state, worker, turns: [], scroll: null };
}

/** Of two with one id, the later in the list counts. */
function withReceipts(state: State, receipts: Receipt[]): State {
  const byId = new Map(receipts.map((receipt) => [receipt.id, receipt]));
  const newestFirst = [...byId.values()].toSorted((a, b) => b.createdAt.localeCompare(a.createdAt));
  return { ...state, receipts: newestFirst.slice(0, KEPT_ROWS) };
}

function withEvent(state: State, { stream, data }: MusterEvent): State {
  if (stream === "receipt") return withReceipts(state, [...state.receipts, data]);
  if (stream !== "report") return state;
  // The inbox also holds reports that no worker could take, so one to anybody may be among the unseen.
  if (data.state !== "stored") return { ...state, unseen: state.unseen.filter((id) => id !== data.id) };
  if (parseAddress(data.to).name !== "owner") return state;
  return { ...state, unseen: [...new Set([...state.unseen, data.id])].slice(-KEPT_ROWS) };
}

/** A message that could not be sent goes back in front of what has been written since, on a line of its own. */
function withUnsent(state: State, worker: string, text: string): State {
  const { typing, unsent } = state;
  const ahead = (later = ""): string => (later ? `${text}\n` : text);
  if (typing?.for !== "message" || typing.worker !== worker)
    return { ...state, unsent: new Map(unsent).set(worker, ahead(unsent.get(worker)) + (unsent.get(worker) ?? "")) };
  const draft = { ...typing.draft, before: ahead(textOf(typing.draft)) + typing.draft.before };
  return { ...state, typing: { ...typing, draft } };
}

export function fold(state: State, news: News): State {
  switch (news.type) {
    case "resized":
      return { ...state, columns: news.columns, rows: news.rows };
    case "loaded":
      return choose({ ...state, ...news.data });
    case "receipts":
      // Events tell of every change, and may have overtaken this reply.
      return withReceipts(state, [...news.receipts, ...state.receipts]);
    case "event":
      return withEvent(state, news.event);
    case "history":
      return { ...state, turns: withHistory(state.turns, news.history) };
    case "turn":
      return { ...state, turns: withTurn(state.turns, news.exchange) };
    case "turn-event":
      return { ...state, turns: hear(state.turns, news.event) };
    case "unsent":
      return withUnsent(state, news.worker, news.text);
    case "notice":
      return { ...state, notice: news.notice };
  }
}
