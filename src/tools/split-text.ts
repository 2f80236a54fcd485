/** What one character costs against a limit. */
export type Weigh = (char: string) => number;

export const utf8Bytes: Weigh = (char) => (char.charCodeAt(0) < 0x80 ? 1 : Buffer.byteLength(char));

const BREAKS = ["\n\n", "\n", " "];
/** Making one takes longer than loading all the tools. */
let graphemes: Intl.Segmenter | undefined;

function endOfFit(text: string, start: number, limit: number, weigh: Weigh): number {
  let [end, weight] = [start, 0];
  for (const char of text.slice(start, start + limit + 1)) {
    weight += weigh(char);
    if (weight > limit && end > start) break;
    end += char.length;
  }
  return end;
}

/** How much of `fit` to take, given the characters that follow it. */
function lengthToBreak(fit: string, following: string): number {
  for (const mark of BREAKS) {
    const at = fit.lastIndexOf(mark);
    if (at >= fit.length / 2) return at + mark.length;
  }
  graphemes ??= new Intl.Segmenter();
  return graphemes.segment(fit + following).containing(fit.length)?.index || fit.length;
}

/** Parts within the limit that add up to the text. They end at a paragraph, line, word or grapheme where they can. */
export function splitText(text: string, limit: number, weigh: Weigh = (char) => char.length): string[] {
  const parts: string[] = [];
  for (let start = 0; start < text.length;) {
    let end = endOfFit(text, start, limit, weigh);
    if (end < text.length) end = start + lengthToBreak(text.slice(start, end), text.slice(end, end + 2));
    parts.push(text.slice(start, end));
    start = end;
  }
  return parts;
}
