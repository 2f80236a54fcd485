import * as z from "zod";
import { defineTool, type ToolDefinition } from "../../toolkit/define.ts";
import { lackOfNetwork } from "../arguments.ts";
import { inParts, partOf } from "../results.ts";
import type { Services } from "../services.ts";

const KEPT_PAGES = 16;
const KEPT_MS = 10 * 60_000;

export function webFetch({ host }: Services): ToolDefinition {
  /** Long pages, so that their parts come from one version. */
  const pages = new Map<string, { parts: string[]; timer: NodeJS.Timeout }>();

  function forget(key: string): void {
    clearTimeout(pages.get(key)?.timer);
    pages.delete(key);
  }

  return defineTool({
    name: "web_fetch",
    description: "Fetch a web page by URL and read it as Markdown. A long one comes in parts. It runs no JavaScript.",
    input: z.strictObject({
      url: z.string().max(8192),
      part: z.int().min(1).default(1),
      raw: z.boolean().default(false).describe("Return HTML as it is"),
    }),
    readOnly: true,
    defer: true,
    timeoutMs: 60_000,
    needs: (_config, caller) => lackOfNetwork(caller),
    async run({ url, part, raw }, { caller, signal }) {
      const { web } = host.config();
      const key = JSON.stringify([caller.id, url, raw, web]);
      const kept = pages.get(key);
      if (kept && part > 1) return partOf(kept.parts, part);
      const { fetchPage } = await import("../web/fetch-page.ts");
      const parts = inParts(await fetchPage(url, raw, web, signal));
      forget(key);
      if (parts.length > 1) {
        for (const oldest of [...pages.keys()].slice(0, 1 - KEPT_PAGES)) forget(oldest);
        pages.set(key, { parts, timer: setTimeout(() => forget(key), KEPT_MS).unref() });
      }
      return partOf(parts, part);
    },
  });
}
