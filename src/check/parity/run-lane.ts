import { DYNAMIC_SERVER, NATIVE_SERVER } from "../../exposure/verdicts.ts";
import type { Tool } from "../../protocol/entities.ts";
import { codeOf, messageOf } from "../../protocol/errors.ts";
import { withScratch } from "../../support/scratch.ts";
import { check } from "../check.ts";
import { idOf, type Finding } from "../report.ts";
import { openBench, toolsOn } from "./bench.ts";
import type { Lane } from "./lane.ts";
import { SCENARIOS } from "./scenarios.ts";

export interface LaneResult extends Lane {
  version: string | undefined;
  status: "completed" | "failed" | "timed-out";
  error: string | null;
  tools: Tool[];
  findings: Finding[];
  /** Only those that ran to an end. */
  scenarios: { name: string; error: string | null }[];
}

interface LaneOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  seconds: number;
  signal: AbortSignal;
}

/** Faults of the command line or the owner's file, which say nothing about a lane. */
const CANNOT_RUN = new Set<unknown>(["folder_not_found", "codex_not_found", "codex_config_invalid"]);

/** Checks the owner's config in one lane, then plays the scenarios there. */
export async function runLane(
  lane: Lane,
  { cwd, env, seconds, signal: interrupted }: LaneOptions,
): Promise<LaneResult> {
  const result: LaneResult = {
    ...lane,
    version: undefined,
    status: "completed",
    error: null,
    tools: [],
    findings: [],
    scenarios: [],
  };
  const deadline = AbortSignal.timeout(Math.ceil(seconds * 1000));
  const signal = AbortSignal.any([interrupted, deadline]);
  try {
    const { codex: version, models } = await check({
      models: lane.model ? [lane.model] : [],
      cwd,
      env,
      codex: lane.codex,
      signal,
    });
    for (const { model, tools, findings } of models) Object.assign(result, { version, model, tools, findings });
    await withScratch(signal, async (scratch) => {
      const bench = await openBench(scratch, result);
      const checked = new Set(result.tools.map(idOf));
      const isOwn = (tool: Tool): boolean =>
        [DYNAMIC_SERVER, NATIVE_SERVER].includes(tool.server) && !checked.has(idOf(tool));
      result.tools = [...result.tools, ...(await toolsOn(bench)).filter(isOwn)];
      for (const [name, play] of Object.entries(SCENARIOS)) {
        const error = await play(bench).then(() => null, messageOf);
        signal.throwIfAborted();
        result.scenarios.push({ name, error });
      }
    });
    return result;
  } catch (error) {
    interrupted.throwIfAborted();
    // Once the check has run, the only config left to reject is the bench's own.
    if (result.version === undefined && CANNOT_RUN.has(codeOf(error))) throw error;
    return deadline.aborted
      ? { ...result, status: "timed-out", error: `It did not finish within ${seconds} s.` }
      : { ...result, status: "failed", error: messageOf(error) };
  }
}
