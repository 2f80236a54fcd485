import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { ifPresent, readText } from "../support/files.ts";
import { listOf, tableOf, textOf, type Table } from "../support/records.ts";
import { plainCommands, shellCallOf } from "./plain-commands.ts";
import type { Settings } from "./settings.ts";

/** An administrator's rules, which `codex execpolicy` cannot be given. */
const REQUIREMENTS = "/etc/codex/requirements.toml";
const MOST_COMMANDS = 32;
const USE_NATIVE = "Use Codex's own exec_command";

export interface RuleCheck {
  codex: string;
  env: NodeJS.ProcessEnv;
  settings: Settings;
  signal: AbortSignal;
}

/** Codex skips one that is a link. */
export function ruleFilesIn(configFolder: string): string[] {
  const folder = join(configFolder, "rules");
  const entries = ifPresent(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  return entries
    .filter((entry) => entry.isFile() && entry.name.endsWith(".rules"))
    .map(({ name }) => join(folder, name));
}

/** Those of every layer that counts. */
function ruleFilesOf({ layers }: Settings): string[] {
  const folders = layers.flatMap(({ file, skipped }) => (file && !skipped ? dirname(file) : []));
  return [...new Set(folders)].flatMap(ruleFilesIn);
}

const hasManagedRules = (): boolean => readText(REQUIREMENTS)?.includes("prefix_rules") === true;

/** Codex's own judgement. It has no `decision` when no rule matches. */
async function judge(argv: string[], files: string[], { codex, env, signal }: RuleCheck): Promise<Table> {
  const args = ["execpolicy", "check", "--resolve-host-executables", ...files.flatMap((file) => ["--rules", file])];
  const { stdout } = await promisify(execFile)(codex, [...args, "--", ...argv], { env, signal });
  return tableOf(JSON.parse(stdout));
}

const matchesIn = (rules: unknown): Table[] => listOf(rules).map((match) => tableOf(tableOf(match).prefixRuleMatch));

function objectionIn({ decision, matchedRules }: Table): string | undefined {
  if (decision === undefined || decision === "allow") return undefined;
  const rule = matchesIn(matchedRules).find((match) => match.decision === decision);
  const command = `\`${listOf(rule?.matchedPrefix).join(" ")}\``;
  if (decision === "prompt") return `The owner's rules ask for approval of ${command}. ${USE_NATIVE}, which can ask.`;
  return `The owner's rules forbid ${command}. ${textOf(rule?.justification) ?? ""}`.trim();
}

/** `command/exec` ignores the owner's rules. This says why they keep `shell -c script` from running, if they do. */
export async function ruleAgainst(shell: string, script: string, check: RuleCheck): Promise<string | undefined> {
  if (hasManagedRules()) return `${REQUIREMENTS} has command rules that only Codex can apply. ${USE_NATIVE}.`;
  const files = ruleFilesOf(check.settings);
  if (!files.some((file) => /forbidden|prompt/.test(readText(file) ?? ""))) return undefined;
  const commands = plainCommands(script);
  if (!commands || commands.length > MOST_COMMANDS)
    return `The owner has command rules, and only plain commands can be checked against them: literal words joined by &&, ||, ; or |, with no shell or wrapper inside. ${USE_NATIVE} for this one.`;
  // Rules on a whole script are written for the login shell that Codex uses.
  for (const argv of [...commands, [shell, "-lc", script]]) {
    const objection = objectionIn(await judge(argv, files, check));
    if (objection) return objection;
  }
  return undefined;
}

/** Whether the owner's rules allow every command in this command line, so that their own Codex would not ask. */
export async function isAllowedByRules(line: string, check: RuleCheck): Promise<boolean> {
  const [call, files] = [shellCallOf(line), ruleFilesOf(check.settings)];
  if (!call || files.length === 0 || hasManagedRules()) return false;
  const commands = plainCommands(call[2]);
  if (!commands) {
    // Any other script needs a rule on its whole text, which is what Codex saves for one.
    const { decision, matchedRules } = await judge(call, files, check);
    return (
      decision === "allow" &&
      matchesIn(matchedRules).some(({ matchedPrefix }) => listOf(matchedPrefix).length === call.length)
    );
  }
  if (commands.length === 0 || commands.length > MOST_COMMANDS) return false;
  for (const argv of commands) if ((await judge(argv, files, check)).decision !== "allow") return false;
  return true;
}
