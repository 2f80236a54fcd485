import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, MusterError } from "../../protocol/errors.ts";
import { jsonIn, tableOf, textOf, type Table } from "../../support/records.ts";
import { clip } from "../../support/text.ts";
import { describeFailure, exchange, rootCauseOf, type Answer, type Sending } from "./http.ts";

export interface ServiceCall extends Pick<Sending, "method" | "body" | "headers" | "signal"> {
  json?: object;
  /** For a service that does not use Retry-After: the seconds until it takes requests again. */
  waitOf?: (answer: Answer) => unknown;
}

/** The request may have been carried out. Every other failure of `callService` means that it was not. */
export const NO_ANSWER = "service_failed";

const MOST_BYTES = 64 * 1024 * 1024;
const MOST_ATTEMPTS = 3;
const MOST_WAIT_SECONDS = 15;
const BEFORE_SENDING = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$|CERT|^UNABLE_TO_VERIFY/;

export function jsonOf({ body }: Answer): Table {
  return tableOf(jsonIn(body.toString()));
}

export function endpoint(base: string, path: string): string {
  return base.replace(/\/+$/, "") + path;
}

function complaintOf(answer: Answer): string {
  const { error, errors, message, description } = jsonOf(answer);
  const said = [error, tableOf(error).message, tableOf(error).detail, message, description].find(textOf);
  const isPlain = answer.headers.get("content-type")?.startsWith("text/plain");
  // Brave and Discord say only in a list of their own which field is wrong.
  const fields = tableOf(tableOf(error).meta).errors ?? errors;
  const sentence = textOf(said) ?? (isPlain ? answer.body.toString() : "");
  const text = fields ? `${sentence} ${JSON.stringify(fields)}` : sentence;
  return `HTTP ${answer.status}${text ? `: ${clip(text.trim(), 1000)}` : ""}`;
}

/** In seconds. Retry-After holds those or a date, and OpenAI has a finer header of its own. */
function retryAfterOf({ headers }: Answer): number {
  const [ms, after] = [headers.get("retry-after-ms"), headers.get("retry-after")];
  if (ms) return Number(ms) / 1000;
  return after?.endsWith("GMT") ? Math.max(0, Date.parse(after) - Date.now()) / 1000 : Number(after ?? NaN);
}

async function attempt(service: string, url: URL, { json, waitOf: _, ...call }: ServiceCall): Promise<Answer> {
  const content = json && {
    body: JSON.stringify(json),
    headers: { ...call.headers, "content-type": "application/json; charset=utf-8" },
  };
  try {
    return await exchange(url, { method: "POST", ...call, ...content, mostBytes: MOST_BYTES });
  } catch (error) {
    const cause = rootCauseOf(error);
    if (tableOf(cause).syscall === "connect" || BEFORE_SENDING.test(String(codeOf(cause))))
      throw new MusterError("service_unreachable", `${service} cannot be reached: ${describeFailure(error)}.`);
    throw new MusterError(NO_ANSWER, `${service} gave no complete answer: ${describeFailure(error)}.`);
  }
}

/** Calls a service that the owner configured. Only a 429 is tried again, because only that says "not done, later". */
export async function callService(service: string, address: string, call: ServiceCall): Promise<Answer> {
  if (!/^https?:/.test(address) || !URL.canParse(address))
    throw new MusterError("config_invalid", `${service} has an address that is not an http:// or https:// URL.`);
  for (let attempts = 1; ; attempts++) {
    const answer = await attempt(service, new URL(address), call);
    const { ok, status } = answer;
    if (ok) return answer;
    // A redirect can follow a request that was carried out.
    if (status < 400 || status >= 500) throw new MusterError(NO_ANSWER, `${service} answered ${complaintOf(answer)}`);
    // OpenAI answers 429 for an account with no credit too, and waiting does not cure that.
    if (status !== 429 || tableOf(jsonOf(answer).error).type === "insufficient_quota")
      throw new MusterError("service_refused", `${service} refused it with ${complaintOf(answer)}`);
    const seconds = Number(call.waitOf?.(answer) ?? retryAfterOf(answer));
    if (attempts === MOST_ATTEMPTS || !(seconds <= MOST_WAIT_SECONDS)) {
      const when = seconds >= 0 ? `in ${Math.ceil(seconds)} s` : "later";
      throw new MusterError(
        "rate_limited",
        `${service} is limiting requests (${complaintOf(answer)}). Try again ${when}.`,
      );
    }
    await sleep(seconds * 1000, undefined, { signal: call.signal });
  }
}
