import * as z from "zod";
import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import { lackOf } from "../../toolkit/secrets.ts";
import { configured } from "../arguments.ts";
import { untrusted } from "../results.ts";
import type { Services } from "../services.ts";

export function webSearch({ host }: Services): ToolDefinition {
  return defineTool({
    name: "web_search",
    description: "Search the web. Each result has a title, URL and snippet.",
    input: z.strictObject({
      query: z.string().trim().min(1).max(400),
      count: z.int().min(1).max(20).default(8),
      freshness: z.enum(["day", "week", "month", "year"]).optional().describe("Only pages this recent"),
    }),
    readOnly: true,
    defer: true,
    timeoutMs: 60_000,
    needs({ search }) {
      if (!search) return "It needs [search] in Muster's config.toml. Until then, web search is left to Codex.";
      return search.service === "brave" ? lackOf(search.apiKey, host.env) : undefined;
    },
    async run(query, { signal }) {
      const { search } = await import("../web/search.ts");
      const results = await search(configured(host.config().search), host.env, query, signal);
      return results.length > 0 ? untrusted(JSON.stringify({ results })) : "No results.";
    },
  });
}
