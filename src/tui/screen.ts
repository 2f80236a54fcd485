import { emitKeypressEvents, type Interface, type Key as Keypress } from "node:readline";
import { paint } from "../views/output.ts";
import type { Key } from "./editor.ts";
import type { Frame } from "./view.ts";

const CSI = "\u001b[";
/** The alternate screen, marked pastes, and no wrapping where a terminal takes a letter for wider than it is. */
const ENTER = `${CSI}?1049h${CSI}?2004h${CSI}?7l`;
const LEAVE = `${CSI}?7h${CSI}?2004l${CSI}?25h${CSI}?1049l`;
const ESCAPE_MS = 40;

const moveTo = (row: number, column: number): string => `${CSI}${row + 1};${column + 1}H`;

function keysOf(text: string | undefined, { name = "", ctrl, meta, shift, sequence = "" }: Keypress): Key[] {
  if (name === "enter" || (meta && name === "return")) return [{ name: "newline", text: "\n" }];
  // Terminals send these in several ways: Alt-B and Alt-F, or an arrow with Alt or Ctrl.
  if ((meta && name === "b") || ((meta || ctrl) && name === "left")) return [{ name: "word-left" }];
  if ((meta && name === "f") || ((meta || ctrl) && name === "right")) return [{ name: "word-right" }];
  if (meta && name === "backspace") return [{ name: "ctrl-w" }];
  if (ctrl) return [{ name: `ctrl-${name}` }];
  if (text !== undefined && text >= " " && name !== "backspace") return [{ name: text, text }];
  // Esc and a quick next key arrive as one.
  if (meta && /^.[ -~]$/.test(sequence))
    return [{ name: "escape" }, { name: sequence.slice(1), text: sequence.slice(1) }];
  return [{ name: shift ? `shift-${name}` : name }];
}

/** The terminal, from when it is taken over until `close`, which also runs if the process ends some other way. */
export class Screen {
  #shown: string[] = [];

  constructor(onKey: (key: Key) => void, onResize: () => void) {
    const { stdin, stdout } = process;
    let pasted: string[] | undefined;
    emitKeypressEvents(stdin, { escapeCodeTimeout: ESCAPE_MS } as unknown as Interface);
    stdin.setRawMode(true).on("keypress", (text: string | undefined, key: Keypress) => {
      if (key.name === "paste-start") pasted = [];
      else if (!pasted) keysOf(text, key).forEach(onKey);
      else if (key.name !== "paste-end") pasted.push(key.sequence ?? "");
      else {
        onKey({ name: "paste", text: pasted.join("").replace(/\r\n?/g, "\n") });
        pasted = undefined;
      }
    });
    stdout.on("resize", () => {
      this.#shown = [];
      onResize();
    });
    stdout.write(ENTER);
    process.once("exit", this.close);
  }

  /** Writes the lines that differ from those on the screen. */
  draw({ lines, cursor }: Frame): void {
    const painted = lines.map((line) => line.map(({ text, style }) => paint(style, text)).join(""));
    const changes = painted.map((line, row) => (line === this.#shown[row] ? "" : `${moveTo(row, 0)}${CSI}2K${line}`));
    const caret = cursor === undefined ? "" : `${moveTo(lines.length - 1, cursor)}${CSI}?25h`;
    this.#shown = painted;
    process.stdout.write(`${CSI}?25l${changes.join("")}${caret}`);
  }

  readonly close = (): void => {
    process.off("exit", this.close);
    process.stdout.write(LEAVE);
    process.stdin.setRawMode(false).pause();
  };
}
