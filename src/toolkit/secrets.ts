import type { Config } from "../protocol/config.ts";
import { failureOf, MusterError } from "../protocol/errors.ts";
import type { Secret } from "../protocol/tool-config.ts";
import { isTable } from "../support/records.ts";
import { RichResult, type ToolDefinition } from "./define.ts";
import { contentOf } from "./invoke.ts";

const HIDDEN = "[hidden]";
/** A shorter value is a placeholder for a local server, and hiding it would garble ordinary text. */
const SHORTEST_SECRET = 8;

/** Text is shown only where it is known to be harmless, so a table that is added later starts out hidden. */
const SHOWN_TEXT =
  /^(codexDynamicTools\w+|message\.targets\..+\.(service|description|workers)|sessions\.history|(images|speech)\.(model|voice)|search\.service|web\.allowHosts|cluster\.node)$/;

type Env = NodeJS.ProcessEnv;

function valueOf(secret: Secret, env: Env): string | undefined {
  return typeof secret === "string" ? secret : env[secret.env]?.trim() || undefined;
}

/** What the owner has to do before the secret can be read, if anything. */
export function lackOf(secret: Secret | undefined, env: Env): string | undefined {
  if (typeof secret !== "object" || valueOf(secret, env)) return undefined;
  return `It needs ${secret.env} in the gateway's environment. Set it and run \`muster restart\`.`;
}

export function reveal(secret: Secret, env: Env): string {
  const value = valueOf(secret, env);
  if (value) return value;
  throw new MusterError("secret_missing", lackOf(secret, env) ?? "");
}

export function bearer(secret: Secret | undefined, env: Env): Record<string, string> {
  return secret === undefined ? {} : { authorization: `Bearer ${reveal(secret, env)}` };
}

function secretsOf({ message, images, speech, search, cluster }: Config): Secret[] {
  return [
    ...Object.values(message.targets).flatMap((target) => [target.token, "url" in target ? target.url : undefined]),
    images?.apiKey,
    speech?.apiKey,
    cluster?.token,
    cluster?.password,
    search?.service === "brave" ? search.apiKey : undefined,
  ].filter((secret) => secret !== undefined);
}

function secretValues(config: Config, env: Env): string[] {
  return secretsOf(config)
    .map((secret) => valueOf(secret, env) ?? "")
    .filter((value) => value.length >= SHORTEST_SECRET);
}

/** The variables that hold a service key: those that the config names, and any other with the same value. */
export function secretVariables(config: Config, env: Env): string[] {
  const named = new Set(secretsOf(config).flatMap((secret) => (typeof secret === "string" ? [] : secret.env)));
  const values = new Set(secretValues(config, env));
  return Object.keys(env).filter((name) => named.has(name) || values.has(env[name]?.trim() ?? ""));
}

export function withoutSecrets(value: unknown, path: string[] = []): unknown {
  if (Array.isArray(value)) return value.map((entry) => withoutSecrets(entry, path));
  if (isTable(value))
    return Object.fromEntries(
      Object.entries(value).map(([key, entry]) => [key, withoutSecrets(entry, [...path, key])]),
    );
  return typeof value === "string" && !SHOWN_TEXT.test(path.join(".")) ? HIDDEN : value;
}

/** Services quote a key, or the address that holds it, in their errors. This takes them out of what a tool returns. */
export function hidingSecrets(tool: ToolDefinition, host: { config(): Config; env: Env }): ToolDefinition {
  return {
    ...tool,
    async run(input, context) {
      const values = secretValues(host.config(), host.env);
      try {
        const content = contentOf(await tool.run(input, context));
        return new RichResult(
          content.map((part) => (part.type === "text" ? { ...part, text: hide(part.text, values) } : part)),
        );
      } catch (error) {
        const { code, message } = failureOf(error);
        // Only in errors: a path such as /webhooks is also ordinary text on a web page.
        throw new MusterError(code, hide(message, [...values, ...values.flatMap(partsOf)]));
      }
    },
  };
}

function hide(text: string, secrets: string[]): string {
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text);
}

function partsOf(address: string): string[] {
  if (!/^https?:/.test(address) || !URL.canParse(address)) return [];
  const { pathname, search, password } = new URL(address);
  return [pathname, search, password].filter((part) => part.length >= SHORTEST_SECRET);
}
