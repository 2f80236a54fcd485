/** Controls other than tab and newline, and the marks that reorder text. */
// oxlint-disable-next-line no-control-regex
const ACTIVE = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g;

const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Text that a terminal will show and not act on. It works by character, so a stream can be cut anywhere. */
export function inert(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(ACTIVE, escaped);
}

export function oneLine(text: string): string {
  return inert(text).replace(/\s+/g, (gap) => (/[\n\t]/.test(gap) ? " " : gap));
}

/** JSON leaves the controls above U+007E as they are. */
export function inertJson(value: unknown): string {
  return JSON.stringify(value).replace(ACTIVE, escaped);
}
