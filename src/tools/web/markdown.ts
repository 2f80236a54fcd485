import { once } from "node:events";
import { Worker } from "node:worker_threads";
import pLimit from "p-limit";
import { messageOf, MusterError } from "../../protocol/errors.ts";
import type { HtmlPage } from "./html-thread.ts";

const IDLE_MS = 60_000;
const MOST_HEAP_MB = 1024;

const slots = pLimit(2);
/** Loading the converter takes longer than most pages do, so a thread is kept for a while. */
const idle = new Map<Worker, NodeJS.Timeout>();

function takeThread(): Worker {
  for (const [thread, timer] of idle) {
    clearTimeout(timer);
    idle.delete(thread);
    return thread;
  }
  const options = { execArgv: [], resourceLimits: { maxOldGenerationSizeMb: MOST_HEAP_MB } };
  const thread: Worker = new Worker(new URL("html-thread.cjs", import.meta.url), options).on("error", () =>
    end(thread),
  );
  return thread;
}

function end(thread: Worker): void {
  idle.delete(thread);
  void thread.terminate();
}

export function markdownOf(page: HtmlPage, signal: AbortSignal): Promise<string> {
  return slots(async () => {
    signal.throwIfAborted();
    const thread = takeThread();
    try {
      thread.postMessage(page);
      const [markdown] = await once(thread, "message", { signal });
      thread.unref();
      idle.set(thread, setTimeout(() => end(thread), IDLE_MS).unref());
      return markdown as string;
    } catch (cause) {
      end(thread);
      throw new MusterError("fetch_failed", `The page cannot be converted (${messageOf(cause)}). Try raw: true.`);
    }
  });
}
