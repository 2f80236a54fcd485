import type { Connection } from "../codex/connection.ts";
import { canSearchTools } from "../codex/models.ts";
import type { v2 } from "../codex/protocol.ts";
import type { Settings } from "../codex/settings.ts";
import { DYNAMIC_SERVER } from "../exposure/verdicts.ts";
import type { WorkerRecord } from "../store/workers.ts";
import { inputSchemaOf } from "../toolkit/invoke.ts";
import type { Worker } from "./worker.ts";

interface Advertisement {
  specs: v2.DynamicToolSpec[];
  instructions: string;
  frozen: WorkerRecord["dynamicTools"];
}

/** Older versions of Codex say nothing of deferred tools in code mode, so they are named here. */
function instructionFor({ name, lead }: WorkerRecord, deferred: string[]): string {
  const identity = `You are the Muster worker "${name}". Your lead is ${lead ? `the worker "${lead.name}"` : "the owner"}.`;
  if (deferred.length === 0) return identity;
  return `${identity} Use tool search (ALL_TOOLS in a script) to load these tools of the ${DYNAMIC_SERVER} namespace: ${deferred.join(", ")}.`;
}

/** What a new thread is told of Muster: its dynamic tools, and who it is. */
export async function advertise(
  { host, record, site, caller }: Worker,
  connection: Connection,
  settings: Settings,
): Promise<Advertisement> {
  // In doubt nothing is deferred: a declared tool costs tokens, and one that cannot be found is lost.
  const canSearch = await canSearchTools(connection, settings, site, record.options.model).catch(() => false);
  const tools = host.tools.available(caller).map((tool): v2.DynamicToolNamespaceTool => ({
    type: "function",
    name: tool.name,
    description: tool.description,
    inputSchema: inputSchemaOf(tool) as v2.DynamicToolFunctionSpec["inputSchema"],
    deferLoading: canSearch && tool.defer === true,
  }));
  const frozen = tools.map(({ name, deferLoading }) => ({ name, isDeferred: deferLoading === true }));
  const deferred = frozen.filter(({ isDeferred }) => isDeferred).map(({ name }) => name);
  return {
    // Codex refuses an empty namespace.
    specs: tools.length > 0 ? [{ type: "namespace", name: DYNAMIC_SERVER, description: "Muster's tools.", tools }] : [],
    instructions: [instructionFor(record, deferred), record.options.instructions].filter(Boolean).join("\n\n"),
    frozen,
  };
}
