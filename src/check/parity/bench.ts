import { openStage } from "../../demo/stage.ts";
import { DYNAMIC_SERVER } from "../../exposure/verdicts.ts";
import type { Tool } from "../../protocol/entities.ts";
import { isDeclared } from "../../protocol/outcomes.ts";
import type { Scratch } from "../../support/scratch.ts";
import { MOST_OUTPUT_TOKENS, Search } from "../search.ts";
import type { Lane } from "./lane.ts";
import { ECHO_TOOL, runToEnd, type Bench } from "./scenarios.ts";

/** Hires a worker under a gateway of its own. It has none of the owner's settings, so that it may call tools. */
export async function openBench(scratch: Scratch, lane: Lane): Promise<Bench> {
  const stage = await openStage(scratch, {
    codexConfig: { model: lane.model, tool_output_token_limit: MOST_OUTPUT_TOKENS },
    musterConfig: { codexDynamicToolsProfile: lane.profile, codex: { command: lane.codex } },
    tools: [ECHO_TOOL],
  });
  const serve: Bench["serve"] = (tools) =>
    stage.serve("notes", tools, { omit_tools_from: ["deferred"], required: true });
  serve(["find_note"]);
  const { name: worker } = await stage.muster.workers.hire({ name: "lane", cwd: stage.project });
  return { ...stage, worker, serve };
}

/** The worker's tools, with Muster's deferred ones proven by a search. */
export async function toolsOn(bench: Bench): Promise<Tool[]> {
  const read = async (): Promise<Tool[]> => (await bench.muster.workers.tools({ worker: bench.worker })).tools;
  const words = (await read()).map(({ name }) => name);
  const search = new Search();
  bench.model.script = search.script({ words, toolCount: words.length, bytes: 0, descriptions: new Map() });
  await runToEnd(bench);
  return (await read()).map((tool) => {
    if (tool.server !== DYNAMIC_SERVER || isDeclared(tool) || tool.exposure === "absent") return tool;
    return search.hasFound(tool)
      ? { ...tool, exposure: "deferred", evidence: "search", cause: null }
      : { ...tool, exposure: "absent", evidence: null, cause: "A search did not return it." };
  });
}
