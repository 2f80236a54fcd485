import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { readText } from "../support/files.ts";
import { ruleFilesIn } from "./rules.ts";

const STRING_OR_COMMENT = /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#.*$/gm;
/** A whole statement at the top level that calls nothing else. Anything cleverer is left as it is. */
const RULE = new RegExp(`^prefix_rule\\((?:${STRING_OR_COMMENT.source}|[^()"'#])*\\)(?=[ \\t]*(#.*)?$)`, "gm");
/** With its strings blanked: a pattern and then only named arguments, among them no decision, which means "allow". */
const UNDECIDED =
  /^prefix_rule\(\s*(pattern\s*=\s*)?\[[\s"[\],]*\]\s*(,\s*(match|not_match|justification)\s*=[^*]*|,\s*)?\)$/;

function allows(rule: string): boolean {
  const bare = rule.replace(STRING_OR_COMMENT, (text) =>
    /^(["'])allow\1$/.test(text) ? "$" : text[0] === "#" ? "" : '"',
  );
  return /\bdecision\b/.test(bare) ? /\bdecision\s*=\s*\$\s*[,)]/.test(bare) : UNDECIDED.test(bare);
}

/** Line numbers stay, for Codex's complaints. */
export function withoutAllowRules(text: string): string {
  return text.replace(RULE, (rule) => (allows(rule) ? rule.replace(/[^\n]/g, "") : rule));
}

/**
 * Gives a derived home the owner's rules. Under a denial Codex only lets a command out of the sandbox once that was
 * approved, and it never asks about one that a rule allows, so such a command could never get out. With `asksInstead`
 * those rules are left out, and Muster answers from them.
 */
export function shareRules(ownerHome: string, home: string, asksInstead: boolean): void {
  const folder = join(home, "rules");
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  for (const file of ruleFilesIn(ownerHome)) {
    const text = readText(file) ?? "";
    writeFileSync(join(folder, basename(file)), asksInstead ? withoutAllowRules(text) : text);
  }
}
