import { failureOf, MusterError } from "../../protocol/errors.ts";
import type { Search } from "../../protocol/tool-config.ts";
import { listOf, tableOf, textOf, textsOf } from "../../support/records.ts";
import { clip } from "../../support/text.ts";
import { reveal } from "../../toolkit/secrets.ts";
import type { Answer } from "../remote/http.ts";
import { callService, endpoint, jsonOf, NO_ANSWER } from "../remote/service.ts";

export interface Query {
  query: string;
  count: number;
  freshness?: "day" | "week" | "month" | "year";
}

interface Hit {
  title: string;
  url: string;
  snippet: string;
}

const LIMITER =
  "Its limiter allows a program four searches an hour at most. The owner can set server.limiter to false.";

const get = { method: "GET", headers: { accept: "application/json" } };

/** Brave gives one figure for each window, the second's and the month's. A limit of 0 is no limit. */
function braveWait({ headers }: Answer): number | undefined {
  const figures = (name: string): number[] => headers.get(`x-ratelimit-${name}`)?.split(",").map(Number) ?? [];
  const [limits, remaining] = [figures("limit"), figures("remaining")];
  const waits = figures("reset").filter((_, window) => remaining[window] === 0 && limits[window] !== 0);
  return waits.length > 0 ? Math.max(...waits) : undefined;
}

async function brave(apiUrl: string, key: string, asked: Query, signal: AbortSignal): Promise<Hit[]> {
  const { query, count, freshness } = asked;
  const params = new URLSearchParams({ q: query, count: String(count), result_filter: "web" });
  if (freshness) params.set("freshness", `p${freshness[0]}`);
  const answer = await callService("Brave", endpoint(apiUrl, `/res/v1/web/search?${params.toString()}`), {
    ...get,
    headers: { ...get.headers, "x-subscription-token": key },
    waitOf: braveWait,
    signal,
  });
  const { type, web } = jsonOf(answer);
  if (type === undefined && web === undefined)
    throw new MusterError(NO_ANSWER, "Brave's answer is not a search result. The owner should check [search] apiUrl.");
  const { parseHTML } = await import("linkedom");
  // Brave's text is HTML.
  const plain = (html: unknown): string =>
    parseHTML(`<html><body>${textOf(html) ?? ""}</body></html>`).document.body.textContent ?? "";
  return listOf(tableOf(web).results)
    .map(tableOf)
    .map(({ title, url, description }) => ({
      title: plain(title),
      url: textOf(url) ?? "",
      snippet: plain(description),
    }));
}

async function searxng(apiUrl: string, { query, freshness }: Query, signal: AbortSignal): Promise<Hit[]> {
  const params = new URLSearchParams({ q: query, format: "json", ...(freshness && { time_range: freshness }) });
  const hint = "The instance needs json under search.formats in its settings.yml.";
  const url = endpoint(apiUrl, `/search?${params.toString()}`);
  const answer = await callService("SearXNG", url, { ...get, signal }).catch((error: unknown) => {
    const { code, message } = failureOf(error);
    if (code === "rate_limited") throw new MusterError(code, `${message} ${LIMITER}`);
    throw message.includes("HTTP 403") ? new MusterError(code, `${message}. ${hint}`) : error;
  });
  const { results, unresponsive_engines: engines } = jsonOf(answer);
  if (!Array.isArray(results)) throw new MusterError(NO_ANSWER, `SearXNG's answer is not a search result. ${hint}`);
  const failures = listOf(engines).map((engine) => textsOf(engine).join(": "));
  if (results.length === 0 && failures.length > 0)
    throw new MusterError(NO_ANSWER, `SearXNG found nothing, and engines failed: ${clip(failures.join("; "), 500)}.`);
  return results
    .map(tableOf)
    .map((hit) => ({ title: textOf(hit.title) ?? "", url: textOf(hit.url) ?? "", snippet: textOf(hit.content) ?? "" }));
}

export async function search(
  backEnd: Search,
  env: NodeJS.ProcessEnv,
  query: Query,
  signal: AbortSignal,
): Promise<Hit[]> {
  const hits =
    backEnd.service === "brave"
      ? await brave(backEnd.apiUrl, reveal(backEnd.apiKey, env), query, signal)
      : await searxng(backEnd.apiUrl, query, signal);
  return hits
    .filter(({ url }) => url)
    .slice(0, query.count)
    .map(({ title, url, snippet }) => ({ title: clip(title, 300), url, snippet: clip(snippet, 1000) }));
}
