import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pTimeout from "p-timeout";

type Step = () => unknown;

export interface Scratch {
  folder: string;
  /** Adds a step of clearing up; the last added runs first. Once the work was aborted it throws, to end that work. */
  atEnd: (step: Step) => void;
}

async function clearUp(steps: Step[]): Promise<void> {
  for (const step of steps.toReversed()) await Promise.allSettled([(async () => step())()]);
}

/** Runs `work` in a private temporary folder. Whether it ends, fails or is aborted, all is cleared away first. */
export async function withScratch<T>(signal: AbortSignal, work: (scratch: Scratch) => Promise<T>): Promise<T> {
  signal.throwIfAborted();
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "muster-scratch-")));
  const remove = (): void => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  const steps: Step[] = [remove];
  const atEnd: Scratch["atEnd"] = (step) => {
    if (!signal.aborted) return void steps.push(step);
    // What was still starting at the abort may have made the folder anew.
    void clearUp([remove, step]);
    throw signal.reason;
  };
  try {
    return await pTimeout(work({ folder, atEnd }), { milliseconds: Infinity, signal });
  } finally {
    await clearUp(steps);
  }
}
