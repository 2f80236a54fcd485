import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import type { Stage } from "../../demo/stage.ts";
import { callTool, say, toolResults } from "../../offline/items.ts";
import { readText } from "../../support/files.ts";
import { newId } from "../../support/ids.ts";
import { clip } from "../../support/text.ts";
import { defineTool } from "../../toolkit/define.ts";

/** A worker of one lane, with a `notes` server whose tools can be changed. */
export interface Bench extends Omit<Stage, "serve"> {
  worker: string;
  serve: (tools: string[]) => void;
}

export const ECHO_TOOL = defineTool({
  name: "parity_echo",
  description: "Says a word back.",
  input: z.object({ word: z.string() }),
  readOnly: true,
  run: ({ word }) => `echo of ${word}`,
});

export async function runToEnd({ muster, worker }: Bench): Promise<string> {
  const { runId } = await muster.agent.send({ worker, text: "Go on." });
  const { status, reply, error } = await muster.agent.wait({ runId });
  if (status !== "completed") throw new Error(`The run ended as ${status}. ${error?.message ?? ""}`.trim());
  return reply ?? "";
}

/** Has the model make one call, and returns what the model got back. */
function call(bench: Bench, tool: string, input: Parameters<typeof callTool>[2]): Promise<string> {
  bench.model.script = (request) => {
    const [result] = toolResults(request);
    return [result === undefined ? callTool(request, tool, input) : say(result || "(nothing)")];
  };
  return runToEnd(bench);
}

function expectIn(text: string, wanted: string): void {
  if (!text.includes(wanted)) throw new Error(`Expected "${wanted}", and got: ${clip(text, 300)}`);
}

/** Each throws unless it saw the effect of its call. */
export const SCENARIOS: Record<string, (bench: Bench) => Promise<void>> = {
  async "native-patch"(bench) {
    const word = newId("patched");
    const patch = `*** Begin Patch\n*** Add File: patched.txt\n+${word}\n*** End Patch\n`;
    const { tools } = await bench.muster.workers.tools({ worker: bench.worker });
    // A model that Codex does not know gets no patch tool, and patches through the shell.
    const result = tools.some(({ server, name }) => server === "codex" && name === "apply_patch")
      ? await call(bench, "apply_patch", patch)
      : await call(bench, "exec_command", { cmd: `apply_patch <<'PATCH'\n${patch}PATCH` });
    if (readText(join(bench.project, "patched.txt")) !== `${word}\n`)
      throw new Error(`The patch wrote no file: ${clip(result, 300)}`);
  },
  async "native-command"(bench) {
    const word = newId("read");
    writeFileSync(join(bench.project, "word.txt"), word);
    expectIn(await call(bench, "exec_command", { cmd: "cat word.txt" }), word);
  },
  async "dynamic-tool"(bench) {
    const word = newId("word");
    expectIn(await call(bench, `muster.${ECHO_TOOL.name}`, { word }), `echo of ${word}`);
  },
  async "mcp-call"(bench) {
    expectIn(await call(bench, "mcp__notes.find_note", {}), "find_note ran");
  },
  async refresh(bench) {
    const { muster, worker } = bench;
    bench.serve(["find_note", "add_note"]);
    const [receipt] = (await muster.workers.refresh({ worker, servers: ["notes"] })).receipts;
    if (receipt?.outcome !== "catalog-refreshed") throw new Error(`The refresh failed: ${receipt?.summary}`);
    expectIn(await call(bench, "mcp__notes.add_note", {}), "add_note ran");
    const { outcome, summary } = await muster.receipts.get({ id: receipt.id });
    if (outcome !== "refreshed") throw new Error(`The receipt did not settle: ${summary}`);
  },
};
