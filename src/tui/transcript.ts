import type { Exchange } from "../protocol/entities.ts";
import type { Item, MusterEvent } from "../protocol/events.ts";
import { hasEnded } from "../protocol/outcomes.ts";

export type Entry =
  | { id: string; kind: "said"; text: string }
  | { id: string; kind: "note"; text: string }
  | { id: string; kind: "item"; item: Item };

/** A message and what came of it. One that is only known from history has no entries. */
export interface Turn extends Exchange {
  entries: Entry[];
  /** Of the last event in it. */
  seq: number;
}

export const KEPT = { turns: 100, entries: 500, chars: 100_000 };

const tail = (text: string): string => (text.length > KEPT.chars ? `…${text.slice(1 - KEPT.chars)}` : text);

function entryOf({ stream, data, seq }: MusterEvent, entries: Entry[]): Entry | undefined {
  const note = (text: string): Entry => ({ id: `note ${seq}`, kind: "note", text });
  switch (stream) {
    case "assistant": {
      const id = `said ${data.id}`;
      const earlier = entries.findLast((entry) => entry.id === id);
      return { id, kind: "said", text: tail(data.text ?? (earlier?.kind === "said" ? earlier.text : "") + data.delta) };
    }
    case "item":
      return { id: data.kind === "plan" ? "plan" : `item ${data.id}`, kind: "item", item: data };
    case "approval":
      return { ...note(`${data.state === "pending" ? "asks" : data.state}: ${data.summary}`), id: `ask ${data.id}` };
    case "report":
      return note(`report to ${data.to}: ${tail(data.text)}`);
    case "lifecycle":
      return data.phase === "warning" ? note(`warning: ${data.message}`) : undefined;
    default:
      return undefined;
  }
}

function withEvent(turn: Turn, event: MusterEvent): Turn {
  const { stream, data, seq } = event;
  if (stream === "lifecycle" && data.phase === "end")
    return { ...turn, seq, status: data.status, reply: data.reply, error: data.error };
  if (stream === "lifecycle" && data.phase === "start" && turn.status === "queued")
    return { ...turn, seq, status: "running" };
  const entry = entryOf(event, turn.entries);
  if (!entry) return { ...turn, seq };
  const index = turn.entries.findLastIndex(({ id }) => id === entry.id);
  const entries = index < 0 ? [...turn.entries, entry].slice(-KEPT.entries) : turn.entries.with(index, entry);
  return { ...turn, seq, entries };
}

/** An event counts once, however often it is heard. */
export function hear(turns: Turn[], event: MusterEvent): Turn[] {
  const index = turns.findLastIndex(({ runId }) => runId === event.runId);
  const turn = turns[index];
  return turn && event.seq > turn.seq ? turns.with(index, withEvent(turn, event)) : turns;
}

const turnOf = (exchange: Exchange): Turn => ({ ...exchange, entries: [], seq: 0 });

/** A turn that is known stays as it is: its events may have overtaken this news of it. */
export function withTurn(turns: Turn[], exchange: Exchange): Turn[] {
  return turns.some(({ runId }) => runId === exchange.runId) ? turns : [...turns, turnOf(exchange)].slice(-KEPT.turns);
}

/** History takes the place of what was shown. Only a turn that was seen to its end keeps its entries. */
export function withHistory(turns: Turn[], history: Exchange[]): Turn[] {
  const ended = new Map(turns.filter(({ status }) => hasEnded(status)).map((turn) => [turn.runId, turn]));
  return history.map((exchange) => ended.get(exchange.runId) ?? turnOf(exchange));
}
