import { resolve } from "node:path";
import { check } from "../check/check.ts";
import { MusterError } from "../protocol/errors.ts";
import type { Table } from "../support/records.ts";
import { oneLine } from "../support/terminal-text.ts";
import { someOf } from "../support/text.ts";
import { notice, paint, print, printJson } from "../views/output.ts";
import { checkMarkdown } from "./check-markdown.ts";
import { checkView } from "./check-view.ts";
import { interruption } from "./interruption.ts";

export interface CheckFlags {
  model?: string[];
  cwd?: string;
  codex?: string;
  require?: string[];
  url?: string;
  name: string;
  env?: string[];
  tokenEnv?: string;
  markdown?: true;
  all?: true;
}

/** In a log, a wait is only worth a line once it is long enough to wonder about. */
const QUIET_MS = 1000;

/** Shows which servers are still starting. An empty list clears the line. */
function progress(): (servers: string[]) => void {
  let timer: NodeJS.Timeout | undefined;
  return (servers) => {
    const line = servers.length > 0 ? oneLine(`Waiting for ${someOf(servers)} to start…`) : "";
    clearTimeout(timer);
    if (process.stderr.isTTY)
      process.stderr.write(
        `\r\u001b[K${paint("dim", line.slice(0, (process.stderr.columns || 80) - 1), process.stderr)}`,
      );
    else if (line) timer = setTimeout(() => notice(line), QUIET_MS);
  };
}

function usage(message: string): MusterError {
  return new MusterError("usage", `${message} (--help shows the usage)`);
}

function serverFrom([command, ...args]: string[], { url, env, tokenEnv }: CheckFlags): Table | undefined {
  if (command !== undefined && !process.argv.includes("--"))
    throw usage(
      `To check one server, put -- before its command: muster check -- ${command}. For a worker's tools: muster tools ${command}`,
    );
  if (command !== undefined && url !== undefined) throw usage("Give a command or --url, not both.");
  if (env && command === undefined) throw usage("--env goes with a command.");
  if (tokenEnv && url === undefined) throw usage("--token-env goes with --url.");
  if (env?.some((name) => name.includes("=")))
    throw usage("--env takes the name of a variable that is set in this shell.");
  if (url !== undefined && !(/^https?:\/\//i.test(url) && URL.canParse(url)))
    throw usage("--url takes an http:// or https:// address.");
  if (url !== undefined) return { url, bearer_token_env_var: tokenEnv };
  return command === undefined ? undefined : { command, args, env_vars: env };
}

export async function runCheck(command: string[], flags: CheckFlags, json: boolean): Promise<void> {
  const malformed = flags.require?.find((wanted) => !/^.+\/.+$/s.test(wanted));
  if (malformed !== undefined) throw usage(`--require takes SERVER/TOOL, not "${malformed}".`);
  if (json && flags.markdown) throw usage("Give --json or --markdown, not both.");
  const server = serverFrom(command, flags);
  const onStarting = json ? undefined : progress();
  const report = await check({
    models: flags.model ?? [],
    cwd: resolve(flags.cwd ?? "."),
    env: process.env,
    codex: flags.codex,
    required: flags.require,
    servers: server && { [flags.name]: server },
    signal: interruption(),
    onStarting,
  }).finally(() => onStarting?.([]));
  if (!report.ok) process.exitCode = 1;
  const isFull = flags.all === true;
  if (json) printJson(report);
  else print((flags.markdown ? checkMarkdown(report, isFull) : await checkView(report, isFull)).join("\n"));
}
