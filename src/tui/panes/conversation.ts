import { relative } from "node:path";
import type { Verbosity } from "../../protocol/entities.ts";
import type { Item } from "../../protocol/events.ts";
import { hasEnded } from "../../protocol/outcomes.ts";
import { isInside } from "../../support/paths.ts";
import { count } from "../../support/text.ts";
import { itemView } from "../../views/entities.ts";
import { span, wrap, type Line } from "../text.ts";
import { KEPT, type Entry, type Turn } from "../transcript.ts";

/** All that a conversation's lines depend on, besides the conversation. */
interface Look {
  width: number;
  verbose: Verbosity;
  cwd: string;
}

const INDENT = "  ";

/** Entries and turns never change, so the lines of each are made once for a width and a verbosity. */
const made = new WeakMap<object, { for: string; lines: Line[] }>();

function once(source: object, look: Look, make: () => Line[]): Line[] {
  const key = `${look.width} ${look.verbose}`;
  const earlier = made.get(source);
  if (earlier?.for === key) return earlier.lines;
  const lines = make();
  made.set(source, { for: key, lines });
  return lines;
}

function itemLines(whole: Item, { width, verbose, cwd }: Look): Line[] {
  const near = (path: string): string => (isInside(cwd, path) ? relative(cwd, path) : path);
  const item =
    whole.kind === "patch"
      ? { ...whole, changes: whole.changes.map((each) => ({ ...each, path: near(each.path) })) }
      : whole;
  // What is in progress shows at any verbosity: it is the answer to "what is it doing?".
  if (item.kind !== "plan" && item.phase === "start")
    return itemView({ ...item, phase: "end", status: "running" }, "on").map((text) => [span(INDENT + text, "cyan")]);
  const texts = itemView(item, verbose);
  return verbose === "full"
    ? texts.flatMap((text) => wrap(text, width, "dim", INDENT))
    : texts.map((text) => [span(INDENT + text, "dim")]);
}

function entryLines(entry: Entry, look: Look): Line[] {
  if (entry.kind === "item") return itemLines(entry.item, look);
  return wrap(entry.text.trimEnd(), look.width, entry.kind === "note" ? "yellow" : undefined, INDENT);
}

function turnLines({ text, entries, status, reply, error }: Turn, look: Look): Line[] {
  const { width, verbose } = look;
  const isOver = hasEnded(status);
  const shown = entries.filter(
    (entry) => !(isOver && "item" in entry && "id" in entry.item && entry.item.phase === "start"),
  );
  const hidden = verbose === "off" ? entries.filter(({ id }) => id.startsWith("item ")).length : 0;
  const isReplyShown = entries.some(({ kind }) => kind === "said");
  return [
    ...wrap(text.slice(0, KEPT.chars).trimEnd() || "(from another Codex client)", width, "bold", "» "),
    ...(hidden > 0 ? [[span(`${INDENT}${count(hidden, "tool call")}; /verbose on lists them`, "dim")]] : []),
    ...shown.flatMap((entry) => once(entry, look, () => entryLines(entry, look))),
    ...(reply && !isReplyShown ? wrap(reply.slice(-KEPT.chars), width, undefined, INDENT) : []),
    ...(isOver && status !== "completed"
      ? wrap(`${status}${error ? `: ${error.message}` : ""}`, width, "red", INDENT)
      : []),
    ...(isOver ? [] : [[span(`${INDENT}${status === "queued" ? "queued" : "…"}`, "dim")]]),
  ];
}

export function conversationLines(turns: Turn[], look: Look): Line[] {
  return turns.flatMap((turn) => [[], ...once(turn, look, () => turnLines(turn, look))]).slice(1);
}
