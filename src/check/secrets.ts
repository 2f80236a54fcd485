import { unescape } from "node:querystring";
import { listOf, tableOf, textOf, textsOf } from "../support/records.ts";
import { isServerEntry } from "./program.ts";

const HOLDS_SECRETS = /^(env|environment|headers|http_headers|bearer_token|access_token)$/;
const NAMES_VARIABLES = /^(env_vars|env_http_headers|bearer_token_env_var)$/;
const SOUNDS_SECRET = /token|secret|passw|credential|authorization|bearer|key\b|_key|(?<![a-z])(auth|pass|pat)$/i;
/** Hiding "1" or "on" would hide nothing, and garble every line. */
const SHORTEST = 4;

function leavesOf(value: unknown): string[] {
  if (typeof value === "object" && value !== null) return Object.values(value).flatMap(leavesOf);
  return typeof value === "number" || typeof value === "bigint" ? [String(value)] : textsOf([value]);
}

function secretsInUrl(text: string): string[] {
  if (!URL.canParse(text)) return [];
  const { username, password, search, searchParams, pathname } = new URL(text);
  const opaqueSteps = pathname.split("/").filter((step) => /^(?=.*\d)[\w=-]{20,}$/.test(step));
  const values = [...searchParams.values(), ...search.split(/[?&][^=&]*=?/)];
  const login = password ? [unescape(password), unescape(`${username}:${password}`)] : [];
  return [username, password, ...login, ...values, ...opaqueSteps];
}

const unquoted = (text: string): string => text.replace(/^(["'])(.*)\1$/s, "$2");

function secretsUnder(name: string, value: string): string[] {
  if (/^(-H|--headers?)$/.test(name)) return [value.replace(/^[\w-]+: ?/, "")];
  return SOUNDS_SECRET.test(name) ? [value] : [];
}

/** `--token abc`, `TOKEN=abc`, `"apiKey": "abc"`, headers and addresses, also inside JSON or a shell's command line. */
function secretsInArguments(args: string[]): string[] {
  return args.flatMap((argument, index) => {
    const flag = args[index - 1] ?? "";
    // The value is only looked ahead at, because it may hold further pairs.
    const pairs = argument.matchAll(/(?<![\w-])([\w-]+)["']?(?:=|: ?)(?=("[^"]*"|'[^']*'|.+))/gs);
    const words = argument.match(/(?:"[^"]*"|'[^']*'|[^\s;"'])+/g) ?? [];
    return [
      ...(/^--?[\w-]+$/.test(flag) ? secretsUnder(flag, argument) : []),
      ...[...pairs].flatMap(([, name = "", value = ""]) => secretsUnder(name, unquoted(value))),
      ...[argument, ...(argument.match(/\b[a-z][\w+.-]*:\/\/[^\s"']+/gi) ?? [])].flatMap(secretsInUrl),
      ...(words.length > 1 ? secretsInArguments(words.map(unquoted)) : []),
    ];
  });
}

/** The forms in which a program is likely to print a value or a part of it. */
function formsOf(secret: string): string[] {
  const parts = [secret, ...secret.split(/\r?\n/), /^\w+ (\S+)$/.exec(secret)?.[1] ?? "", ...secretsInUrl(secret)];
  return parts
    .map((part) => part.trim())
    .filter((part) => part.length >= SHORTEST)
    .flatMap((part) => [
      part,
      JSON.stringify(part).slice(1, -1),
      encodeURIComponent(Buffer.from(part).toString()),
      Buffer.from(part).toString("base64"),
    ]);
}

/** Takes the values of a config's environments and headers out of text that a server or Codex wrote. */
export class Secrets {
  readonly #forms = new Set<string>();
  readonly #env: NodeJS.ProcessEnv;

  constructor(env: NodeJS.ProcessEnv) {
    this.#env = env;
    this.#add(Object.entries(env).flatMap(([name, value]) => (SOUNDS_SECRET.test(name) && value) || []));
  }

  /** Looks at any depth, because a server under a wrong table has secrets too. */
  learn(config: unknown): void {
    for (const item of listOf(config)) this.learn(item);
    for (const [key, value] of Object.entries(tableOf(config))) {
      // A server may be named "env", and a variable "url".
      const isServerName = isServerEntry(value) && !isServerEntry(config);
      if (HOLDS_SECRETS.test(key) && !isServerName) this.#add(leavesOf(value));
      if (NAMES_VARIABLES.test(key)) this.#add(leavesOf(value).flatMap((name) => this.#env[name] ?? []));
      if (key === "url") this.#add(secretsInUrl(textOf(value) ?? ""));
      if (key === "args" || key === "command") this.#add(secretsInArguments(textsOf([value].flat())));
      this.learn(value);
    }
  }

  /** Call it before cutting a text short: half a secret would not be found. */
  hide(text: string): string {
    // Marking first and replacing after also hides secrets that overlap.
    const hidden = new Uint8Array(text.length + 1);
    for (const form of this.#forms) {
      for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + form.length)) {
        hidden.fill(1, at, at + form.length);
      }
    }
    let result = "";
    let from = 0;
    for (let at = hidden.indexOf(1); at >= 0; at = hidden.indexOf(1, from)) {
      result += `${text.slice(from, at)}***`;
      from = hidden.indexOf(0, at);
    }
    return result + text.slice(from);
  }

  #add(secrets: string[]): void {
    for (const form of secrets.flatMap(formsOf)) this.#forms.add(form);
  }
}
