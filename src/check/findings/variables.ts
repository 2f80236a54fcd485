import { resolve } from "node:path";
import { listSetting } from "../../exposure/causes.ts";
import { tableOf, textsOf } from "../../support/records.ts";
import { someOf } from "../../support/text.ts";
import { headOf, type Program } from "../program.ts";
import type { SeenServer } from "../servers.ts";
import { placeOfSetting, type Context } from "./context.ts";

const SCRIPT_BYTES = 256 * 1024;
/** A shell's own, and the certificate paths that Codex passes on by itself. */
const NOT_THE_CAUSE = /^(PWD|OLDPWD|SHLVL|CODEX_HOME|\w*_CA_\w+|\w*CERT\w*|GIT_SSL_CAINFO)$/;
/** The name in `${NAME}` or `$LONG_NAME`. A bare `$` inside a word is more likely a part of a password. */
const REFERENCE = /(?<=\$\{)(?:\w+(?=\})|[A-Z][A-Z0-9]*_[A-Z0-9_]+)|(?<=(?:^|[\s=:/])\$)[A-Z][A-Z0-9]*_[A-Z0-9_]+\b/;

function scriptsOf({ args, cwd }: Program): string {
  const scripts = args.filter((path) => /\.([cm]?[jt]s|py|rb|sh)$/.test(path)).map((path) => resolve(cwd, path));
  return scripts.map((file) => headOf(file, SCRIPT_BYTES) ?? "").join("\n");
}

/** A variable that the server wants and did not get: the usual reason why it works in a shell and not under Codex. */
export function missingVariable(context: Context, server: SeenServer): { message: string; fix: string } | undefined {
  const { entry, program, transcript } = server;
  const place = placeOfSetting(server, "env_vars");
  const values = [...Object.values(tableOf(entry.env)), ...Object.values(tableOf(entry.http_headers))];
  const [unexpanded] = REFERENCE.exec(textsOf([...values, ...textsOf(entry.args)]).join("\n")) ?? [];
  if (unexpanded && !program?.command.endsWith("sh")) {
    const setting = program ? listSetting("env_vars", [unexpanded]) : "bearer_token_env_var or env_http_headers";
    return {
      message: `Its entry holds $${unexpanded}, which Codex passes on as it stands.`,
      fix: `Write the value itself, or use ${setting}, in ${place}.`,
    };
  }
  if (!program) return undefined;
  const withheldIn = (text: string): string[] =>
    [...new Set(text.match(/\b[A-Z][A-Z0-9_]{2,}\b/g))].filter(
      (name) => name in context.env && !(name in program.env) && !NOT_THE_CAUSE.test(name),
    );
  const inOutput = withheldIn(
    JSON.stringify(transcript?.replies.map(({ error }) => error) ?? []) + `${transcript?.stderr}\n${transcript?.noise}`,
  );
  const withheld = inOutput.length > 0 ? inOutput : withheldIn(scriptsOf(program));
  if (withheld.length > 0) {
    return {
      message: `Its ${inOutput.length > 0 ? "output" : "script"} names ${someOf(withheld)}, which your shell has and Codex does not pass on.`,
      fix: `Set ${listSetting("env_vars", [...program.forwarded, ...withheld])} in ${place}.`,
    };
  }
  const unset = program.forwarded.filter((name) => !(name in program.env));
  if (unset.length === 0) return undefined;
  return {
    message: `env_vars names ${someOf(unset)}, which is not set.`,
    fix: `Export ${someOf(unset)} in the shell that starts Codex.`,
  };
}
