import { DryCodex, runTurn } from "../codex/dry-codex.ts";
import type { Settings } from "../codex/settings.ts";
import { siteIn } from "../codex/site.ts";
import type { Thread } from "../codex/thread.ts";
import type { ExpectedTool } from "../exposure/expected.ts";
import { judgeSearched, nativeTools } from "../exposure/verdicts.ts";
import { codeModeName } from "../exposure/wire-names.ts";
import { startScriptedModel, type ScriptedModel } from "../offline/scripted-model.ts";
import type { Tool } from "../protocol/entities.ts";
import { newId } from "../support/ids.ts";
import type { Table } from "../support/records.ts";
import type { Scratch } from "../support/scratch.ts";
import { MOST_OUTPUT_TOKENS, Search } from "./search.ts";
import type { Secrets } from "./secrets.ts";
import { ServerWatch, type SeenServer } from "./servers.ts";

export interface RunPlan {
  command: string;
  ownerHome: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  model: string | undefined;
  secrets: Secrets;
  failed: Map<string, SeenServer>;
  onVersion: (version: string) => void;
  onStarting: (servers: string[]) => void;
}

/** What one dry run observed. */
export interface Facts {
  version: string;
  model: string;
  settings: Settings;
  /** The owner's config, before the dry run changed it. */
  ownerValues: Table;
  servers: SeenServer[];
  /** A verdict for each tool of the catalog. */
  tools: Tool[];
  nativeTools: Tool[];
  givenAs: Search["givenAs"];
  requestBytes: number;
}

async function searchAll(thread: Thread, model: ScriptedModel): Promise<Search> {
  const { tools, descriptions } = thread.catalog.expectation;
  const search = new Search();
  const bytes = JSON.stringify(thread.catalog.servers).length;
  let turn: Promise<void> | undefined;
  const ask = async (words: string[]): Promise<void> => {
    await turn;
    await new Promise<void>((done, fail) => {
      model.script = search.script({ words: [...new Set(words)], toolCount: tools.length, bytes, descriptions }, done);
      turn = runTurn(thread, "List your tools.");
      turn.then(done, fail);
    });
  };
  await ask(tools.flatMap(({ server, name, wireName }) => [server, name, wireName]));
  // A search ignores common words, and a name may be made of nothing else.
  const isMissed = (tool: ExpectedTool): boolean => !tool.cause && !search.givenAs(tool);
  const missed = search.first.declarations.search === "tool_search" ? tools.filter(isMissed) : [];
  if (missed.length > 0) await ask(missed.map((tool) => `${tool.namespace} ${descriptions.get(codeModeName(tool))}`));
  return search;
}

/** Starts the configured servers under real Codex, and has a scripted model look for their tools. */
export async function dryRun({ folder, atEnd }: Scratch, plan: RunPlan): Promise<Facts> {
  const site = siteIn(folder, newId("check"));
  const model = await startScriptedModel({ capture: false });
  atEnd(() => model.close());
  const codex = new DryCodex({ ...plan, site, modelUrl: model.url });
  atEnd(() => codex.stop());
  plan.secrets.learn(codex.home.owner.values);
  const connection = await codex.start();
  plan.onVersion(connection.version);
  const { settings, isManaged } = await codex.configure(connection);
  plan.secrets.learn([codex.logins, ...settings.layers.map(({ values }) => values)]);

  const watch = new ServerWatch(connection, { ...plan, site, settings, isManaged, logins: codex.logins });
  atEnd(() => watch.close());
  const thread = await codex.open(connection, settings, plan.model, {
    mcp_servers: watch.overrides,
    mcp_optional_startup_grace_ms: 0,
    tool_output_token_limit: MOST_OUTPUT_TOKENS,
  });
  await thread.catalog.settled();
  watch.listHttpServers(thread.catalog.servers);
  const search = await searchAll(thread, model);
  const { declarations, bytes } = search.first;
  const { tools: expected } = thread.catalog.expectation;
  if (watch.hasUntapped) await thread.catalog.recheck();
  return {
    version: connection.version,
    model: thread.model,
    settings,
    ownerValues: codex.home.owner.values,
    servers: await watch.seen(thread.catalog.servers),
    tools: judgeSearched(expected, declarations, search.found),
    nativeTools: nativeTools(expected, declarations),
    givenAs: (tool) => search.givenAs(tool),
    requestBytes: bytes,
  };
}
