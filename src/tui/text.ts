import stringWidth from "string-width";
import { inert, oneLine } from "../support/terminal-text.ts";
import type { Style } from "../views/output.ts";

export interface Span {
  text: string;
  style?: Style;
}
export type Line = Span[];

export const span = (text: string, style?: Style): Span => ({ text, style });

/** Latin letters, punctuation and rules: one column each, so they need no measuring. */
const PLAIN = /^[ -~\u00a0-\u00ac\u00ae-\u024f\u2010-\u2027\u203a\u2190-\u2193\u2500-\u257f]*$/;
const graphemes = new Intl.Segmenter();

const MOST_MEASURED = 20_000;
const measured = new Map<string, number>();

export const lettersOf = (text: string): string[] => Array.from(graphemes.segment(text), ({ segment }) => segment);

function widthOfLetter(letter: string): number {
  const width = measured.get(letter) ?? stringWidth(letter);
  if (measured.size < MOST_MEASURED) measured.set(letter, width);
  return width;
}

export const widthOf = (text: string): number =>
  PLAIN.test(text) ? text.length : lettersOf(text).reduce((sum, letter) => sum + widthOfLetter(letter), 0);

/** As much of the text's start as fits in `width` columns. */
function head(text: string, width: number): string {
  // No letter that people use takes more code units for each of its columns.
  const start = text.slice(0, Math.max(0, width + 1) * 8);
  if (PLAIN.test(start.slice(0, width + 1))) return start.slice(0, width);
  let used = 0;
  for (const { segment, index } of graphemes.segment(start)) {
    used += widthOfLetter(segment);
    if (used > width) return start.slice(0, index);
  }
  return start;
}

/** Cuts or pads a line to exactly `width` columns. All that reaches the screen passes here, and is made inert. */
export function fit(line: Line, width: number): Line {
  const fitted: Line = [];
  let left = Math.max(0, width);
  for (const { text: raw, style } of line) {
    if (left === 0) break;
    const text = oneLine(raw.slice(0, (left + 1) * 16));
    const shown = head(text, left) === text ? text : `${head(text, left - 1)}…`;
    fitted.push(span(shown, style));
    left -= widthOf(shown);
    if (shown !== text) break;
  }
  return [...fitted, span(" ".repeat(left))];
}

const MOST_BROKEN_CHARS = 4_000_000;
/** Measuring most scripts is slow, and of a message that is being written only the last paragraph changes. */
let broken = { chars: 0, rows: new Map<string, string[]>() };

function rowsOf(paragraph: string, room: number): string[] {
  const key = `${room} ${paragraph}`;
  const known = broken.rows.get(key);
  if (known) return known;
  const rows: string[] = [];
  // A slice keeps the string that it was cut from alive, so these are cut from the key and not from the whole text.
  let rest = key.slice(key.indexOf(" ") + 1);
  for (let row = head(rest, room); row.length < rest.length; row = head(rest, room)) {
    const space = rest.lastIndexOf(" ", row.length);
    const end = space > row.length / 2 ? space : row.length || 1;
    rows.push(rest.slice(0, end));
    rest = rest.slice(end === space ? end + 1 : end);
  }
  rows.push(rest);
  if (broken.chars > MOST_BROKEN_CHARS) broken = { chars: 0, rows: new Map() };
  broken.chars += key.length;
  broken.rows.set(key, rows);
  return rows;
}

/** Breaks text into lines, at spaces where it can. `lead` starts the first, and the others are indented as far. */
export function wrap(text: string, width: number, style?: Style, lead = ""): Line[] {
  const indent = " ".repeat(widthOf(lead));
  const paragraphs = inert(text).replaceAll("\t", "    ").split("\n");
  const rows = paragraphs.flatMap((paragraph) => rowsOf(paragraph, Math.max(2, width - indent.length)));
  return rows.map((row, index) => [span((index === 0 ? lead : indent) + row, style)]);
}

export const clamp = (value: number, least: number, most: number): number => Math.max(least, Math.min(most, value));

/** The `size` entries around the one at `index`. */
export function windowOf<T>(entries: T[], index: number, size: number): T[] {
  const start = clamp(index - Math.floor(size / 2), 0, entries.length - size);
  return entries.slice(start, start + size);
}

export const padded = (lines: Line[], height: number): Line[] =>
  Array.from({ length: height }, (_, row) => lines[row] ?? []);

export const rule = (width: number, label = ""): Line => [span(`${label && `── ${label} `}`.padEnd(width, "─"), "dim")];

/** Marks the chosen row in a way that needs no colour. */
export const pointer = (isChosen: boolean): Span => span(isChosen ? "› " : "  ", "bold");
