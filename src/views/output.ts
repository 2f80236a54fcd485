import { styleText } from "node:util";
import { inert, inertJson, oneLine } from "../support/terminal-text.ts";

export type Style = "bold" | "dim" | "green" | "yellow" | "red" | "cyan";
export type Cell = string | { text: string; style?: Style };

/** Makes the text inert first, so that only Muster's own colours reach the terminal. */
export function paint(style: Style | undefined, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return style && stream.isTTY && stream.hasColors()
    ? styleText(style, inert(text), { validateStream: false })
    : inert(text);
}

/** For lines that `paint`, `inert` or `table` made. */
export function print(...lines: string[]): void {
  if (lines.length > 0) process.stdout.write(`${lines.join("\n")}\n`);
}

export function printJson(value: unknown): void {
  print(inertJson(value));
}

/** Goes to stderr, which keeps stdout for the result. */
export function notice(text: string, style?: Style): void {
  process.stderr.write(`${paint(style, text, process.stderr)}\n`);
}

export function warn(warnings: string[]): void {
  for (const warning of warnings) notice(`warning: ${warning}`, "yellow");
}

export async function table(header: string[], body: Cell[][]): Promise<string[]> {
  const rows = [header.map((text): Cell => ({ text, style: "dim" })), ...body].map((row) =>
    row.map((cell) =>
      typeof cell === "string" ? { text: oneLine(cell), style: undefined } : { ...cell, text: oneLine(cell.text) },
    ),
  );
  // Loading the width tables takes as long as the rest of a status command.
  const isPlain = rows.every((row) => row.every(({ text }) => /^[ -~]*$/.test(text)));
  const widthOf = isPlain ? (text: string) => text.length : (await import("string-width")).default;
  const widths = header.map((_, column) =>
    rows.reduce((most, row) => Math.max(most, widthOf(row[column]?.text ?? "")), 0),
  );
  return rows.map((row) =>
    row
      .map(({ text, style }, column) => paint(style, text) + " ".repeat((widths[column] ?? 0) - widthOf(text)))
      .join("  ")
      .trimEnd(),
  );
}
