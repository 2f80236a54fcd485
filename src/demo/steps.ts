import type { Scratch } from "../support/scratch.ts";
import {
  callTool,
  lastUserText,
  runScript,
  say,
  toolResults,
  type ModelRequest,
  type ResponseItem,
} from "../offline/items.ts";
import type { Receipt, Report, Server, Tool } from "../protocol/entities.ts";
import { isDeclared } from "../protocol/outcomes.ts";
import { count } from "../support/text.ts";
import { openStage } from "./stage.ts";

/** A title, and what the run showed. `ok` says whether that is what the title describes. */
export interface DemoStep {
  title: string;
  ok: boolean;
  reply?: string | null;
  tools?: Tool[];
  servers?: Server[];
  receipt?: Receipt;
  reports?: Report[];
  fact?: string;
}

const MODEL = "gpt-6-sol";
const worker = "scribe";
const DECLARED = { omit_tools_from: ["deferred"] };
const HIDDEN = { omit_tools_from: ["code_mode", "deferred", "direct"] };

/** The scripted model tries the tool that it is asked for, reports a success, and says what happened. */
function script(request: ModelRequest): ResponseItem[] {
  const [, server, tool] = /(\w+)\/(\w+)/.exec(lastUserText(request)) ?? [];
  const [attempt, receipt] = toolResults(request).map((result) => result.split("Output:\n").at(-1) ?? "");
  if (attempt === undefined) {
    return [
      runScript(
        `const call = tools.mcp__${server}__${tool}; text(call ? (await call({})).content[0].text : "I have no ${tool} tool.")`,
      ),
    ];
  }
  const hasRun = attempt.startsWith(`${tool} ran`);
  return hasRun && receipt === undefined
    ? [callTool(request, "mcp__fleet.message_lead", { text: attempt })]
    : [say(attempt)];
}

export async function* demoSteps(scratch: Scratch): AsyncGenerator<DemoStep> {
  const { muster, model, project, serve } = await openStage(scratch, { codexConfig: { model: MODEL } });
  const ask = async (tool: string): Promise<string | null> => {
    const { runId } = await muster.agent.send({ worker, text: `Use ${tool}.` });
    const run = await muster.agent.wait({ runId });
    if (run.error) throw new Error(run.error.message);
    return run.reply;
  };
  const refresh = async (server: string): Promise<Receipt> => {
    const [receipt] = (await muster.workers.refresh({ worker, servers: [server] })).receipts;
    if (!receipt) throw new Error("the refresh gave no receipt.");
    return receipt;
  };
  const lastRequestNames = (tool: string): boolean =>
    JSON.stringify(model.requests.at(-1)?.body).includes(`### \`mcp__${tool.replace("/", "__")}\``);

  model.script = script;
  serve("notes", ["find_note"], DECLARED);
  const hired = await muster.workers.hire({ name: worker, cwd: project });
  await ask("notes/add_note");
  serve("notes", ["find_note", "add_note"], DECLARED);
  const lacking = await ask("notes/add_note");
  const before = (await muster.workers.tools({ worker })).tools.filter(({ server }) => server === "notes");
  yield {
    title: "The notes server has gained add_note, but a running Codex worker does not get it",
    ok: !lastRequestNames("notes/add_note") && before.length === 1 && before.every(isDeclared),
    reply: lacking,
    tools: before,
    fact: `Worker ${hired.name}: ${hired.model} (scripted), thread ${hired.threadId}, process ${hired.pid}.`,
  };

  const requestsBefore = model.requests.length;
  const receipt = await refresh("notes");
  const sent = model.requests.length - requestsBefore;
  yield {
    title: "muster refresh: the catalog is new, and the receipt claims no more than that",
    ok: receipt.reason === "original_codex_next_turn_tools_unverified" && sent === 0,
    receipt,
    fact: `The refresh sent ${count(sent, "model request")}.`,
  };

  const reply = await ask("notes/add_note");
  const settled = await muster.receipts.get({ id: receipt.id });
  const [now] = (await muster.workers.list()).workers;
  yield {
    title: "The next turn's real request settles the same receipt",
    ok:
      settled.outcome === "refreshed" &&
      lastRequestNames("notes/add_note") &&
      now?.pid === hired.pid &&
      model.requests.at(-1)?.threadId === hired.threadId,
    reply,
    receipt: settled,
    tools: settled.tools,
    fact: `Thread ${model.requests.at(-1)?.threadId}, process ${now?.pid}.`,
  };

  const { reports } = await muster.reports.inbox();
  yield {
    title: "muster inbox: the worker's report is stored",
    ok: reports.length === 1 && reports[0]?.text === reply,
    reports,
  };

  serve("archive", ["read_archive"], HIDDEN);
  const { id } = await refresh("archive");
  const refusal = await ask("archive/read_archive");
  const hidden = await muster.receipts.get({ id });
  const [archive] = hidden.servers;
  yield {
    title: 'A server that is "connected" and hidden from the model is not called a success',
    ok:
      archive?.status === "connected" &&
      hidden.reason === "next_turn_tools_missing" &&
      !lastRequestNames("archive/read_archive"),
    reply: refusal,
    receipt: hidden,
    fact: `Codex's catalog says: ${archive?.name} is ${archive?.status}, with ${count(archive?.toolCount ?? 0, "tool")}.`,
  };
}
