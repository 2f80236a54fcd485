import { causes } from "../exposure/causes.ts";
import type { ExpectedTool } from "../exposure/expected.ts";
import { DYNAMIC_SERVER, judge, nativeTools, unproven } from "../exposure/verdicts.ts";
import type { Tool, ToolView } from "../protocol/entities.ts";
import { isDeclared } from "../protocol/outcomes.ts";
import type { ExposureRecord } from "../store/workers.ts";
import type { Worker } from "./worker.ts";

const FROZEN =
  "It came after this thread was started, and a thread's dynamic tools never change. The model can reach it through fleet's call_tool.";

const absent = (tool: Tool, cause: string): Tool => ({ ...tool, exposure: "absent", evidence: null, cause });

function judgeLatest(expected: ExpectedTool[], { observation }: ExposureRecord): Tool[] {
  return observation
    ? judge(expected, observation.declarations)
    : expected.map((tool) => unproven(tool, causes.noRequest));
}

function mcpTools(record: ExposureRecord): Tool[] {
  const { observation, loadedAt, late, servers } = record;
  const dead = new Set(servers.filter(({ status }) => status === "failed").map(({ name }) => name));
  return judgeLatest(record.expected, record).map((tool, index) => {
    if (dead.has(tool.server)) return absent(tool, causes.dead);
    // What an earlier request declared still stands, unless the new catalog gives a reason to doubt it.
    if (!observation || (isDeclared(tool) && !record.expected[index]?.cause)) return tool;
    if (observation.sentAt < loadedAt) return unproven(tool, causes.noRequestSince);
    return tool.exposure === "absent" && late.includes(tool.server) ? absent(tool, causes.late) : tool;
  });
}

function dynamicTools({ host, caller, record: { dynamicTools: frozen } }: Worker, record: ExposureRecord): Tool[] {
  const started = new Map(frozen.map(({ name, isDeferred }) => [name, isDeferred]));
  const expected = [...new Set([...started.keys(), ...host.tools.namesInProfile()])].map((name) => ({
    server: DYNAMIC_SERVER,
    name,
    namespace: DYNAMIC_SERVER,
    wireName: name,
    omittedFrom: started.get(name) ? [] : ["deferred"],
    cause: null,
  }));
  return judgeLatest(expected, record).map((tool) => {
    const obstacle = host.tools.obstacleTo(tool.name, caller);
    if (!started.has(tool.name)) return absent(tool, obstacle ?? FROZEN);
    return obstacle ? absent(tool, `${obstacle} The thread still declares it, but calls are refused.`) : tool;
  });
}

/** The tools of MCP servers, then Muster's, then Codex's own. */
export function toolsOf(worker: Worker, record: ExposureRecord): Tool[] {
  const declarations = record.observation?.declarations;
  return [
    ...mcpTools(record),
    ...dynamicTools(worker, record),
    ...(declarations ? nativeTools(record.expected, declarations) : []),
  ];
}

export function viewOf(worker: Worker, record: ExposureRecord): ToolView {
  const { observation, loadedAt, servers } = record;
  const isStale = observation !== null && observation.sentAt < loadedAt;
  return {
    worker: worker.name,
    threadId: worker.record.threadId,
    turnId: observation?.turnId ?? null,
    model: observation?.model ?? null,
    tools: toolsOf(worker, record),
    servers,
    warnings: [
      ...(isStale
        ? ["The servers were loaded again after this request. The next turn shows what the model has now."]
        : []),
      ...worker.host.tools.warnings(),
    ],
  };
}

/** The required tools that are known to be out of the model's reach, each with the reason. */
export function unmetRequirements(
  { tools, servers }: ToolView,
  { expected }: ExposureRecord,
  required: string[],
): string[] {
  return required.flatMap((wanted) => {
    const listed = expected.find(({ server, name }) => `${server}/${name}` === wanted);
    // No request is needed to know that a tool which is omitted everywhere reaches no model.
    if (listed && new Set(listed.omittedFrom).size === 3) return [`${wanted}: ${listed.cause}`];
    const tool = tools.find(({ server, name }) => `${server}/${name}` === wanted);
    // What was only late for the last turn may well be in time for this one.
    if (tool) return tool.exposure === "absent" && tool.cause !== causes.late ? [`${wanted}: ${tool.cause}`] : [];
    const [serverName] = wanted.split("/");
    // Codex's own tools are only known from a request.
    if (serverName === "codex" && !tools.some(({ server }) => server === serverName)) return [];
    const server = servers.find(({ name }) => name === serverName);
    if (!server || server.status === "connected") return [`${wanted}: There is no such tool in the catalog.`];
    return [`${wanted}: Its server is ${server.status}. ${server.error ?? ""}`.trim()];
  });
}
