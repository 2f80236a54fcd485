import * as z from "zod";
import { parseAddress } from "./address.ts";
import { NodeName } from "./cluster.ts";
import { Answer, Approval, Exchange, Receipt, Report, Run, Sandbox, ToolView, Worker, WorkerName } from "./entities.ts";
import { MusterEvent } from "./events.ts";
import { Id, leftOut } from "./fields.ts";
import { limits } from "./limits.ts";
import { nodeOperations } from "./nodes.ts";
import { toolOperations } from "./tool-operations.ts";

const Name = Id.describe("A worker's name, or NAME@NODE");
const NewName = Name.superRefine((address, context) => {
  const { error } = WorkerName.safeParse(parseAddress(address).name);
  for (const { message } of error?.issues ?? []) context.addIssue({ code: "custom", message });
});
const onNode = NodeName.optional().describe("Another node of the cluster");
const AbsolutePath = z.string().startsWith("/", "must be an absolute path").max(4096);
const Warnings = z.array(z.string());

const callerEnv = z
  .array(z.string())
  .optional()
  .describe("Names of the caller's environment variables, to warn of those that the gateway lacks");

const page = {
  limit: z.int().min(1).max(limits.pageSize).default(100),
  // In a cluster it holds a position for each node.
  before: z.string().min(1).max(65_536).optional().describe("The `next` of the page before"),
};
const nextPage = z.string().nullable().describe("Pass as `before` for older entries");

const workerOptions = {
  cwd: AbsolutePath,
  codexHome: AbsolutePath.optional().describe("The Codex home to derive from; by default the gateway's"),
  model: Id.optional(),
  trust: z.boolean().default(false).describe("Trust the project, in this worker's home only"),
  sandbox: Sandbox.optional(),
  network: z.boolean().optional(),
  instructions: z.string().max(limits.reportChars).optional(),
  require: z
    .array(z.string().regex(/^[^/]+\/.+$/, "write it as SERVER/TOOL"))
    .max(limits.pageSize)
    .default([])
    .describe("Refuse runs while one of these tools is known to be unreachable"),
};
export const WorkerOptions = z.object(workerOptions);
export type WorkerOptions = z.infer<typeof WorkerOptions>;

const message = {
  text: z.string().max(limits.messageChars).regex(/\S/, "the message is empty"),
  images: z
    .array(z.string().startsWith("data:image/", "must be a data: URL of an image"))
    .max(100)
    .optional()
    .describe("data: URLs; the library also takes paths"),
  outputSchema: z.record(z.string(), z.unknown()).optional().describe("A JSON Schema that the answer has to follow"),
};

/** Every operation, once. HTTP, the library and the CLI's JSON all follow from this table. */
export const operations = {
  "gateway.status": {
    summary: "Describe the running gateway",
    input: z.strictObject({ node: onNode }),
    output: z.object({ pid: z.int(), url: z.string(), home: z.string(), seq: z.int().describe("Of the latest event") }),
  },
  "gateway.stop": {
    summary: "Stop the gateway, and unless `keepWorkers` every worker's process",
    input: z.strictObject({ keepWorkers: z.boolean().default(false) }),
    output: z.object({ pid: z.int() }),
  },
  "gateway.logs": {
    summary: "Read the end of the gateway's log, or of a worker's Codex log",
    input: z.strictObject({ worker: Name.optional(), node: onNode, lines: z.int().min(1).max(100_000).default(100) }),
    output: z.object({ lines: z.array(z.string()) }),
  },
  "workers.hire": {
    summary: "Start a worker",
    input: z.strictObject({
      name: NewName,
      lead: Name.optional().describe("The worker that gets its reports and may refresh it; by default the owner"),
      ...workerOptions,
      worktree: z.boolean().default(false).describe("Work in a git worktree and branch of its own"),
      callerEnv,
    }),
    output: Worker.extend({ warnings: Warnings }),
  },
  "workers.list": {
    summary: "List the workers",
    input: z.strictObject({}),
    output: z.object({ workers: z.array(Worker), warnings: leftOut }),
  },
  "workers.wake": {
    summary: "Make sure that a worker has a process, and say how a Codex client can join it",
    input: z.strictObject({ worker: Name }),
    output: Worker.extend({
      codexCommand: z.string(),
      codexHome: z.string().describe("The worker's own derived home"),
    }),
  },
  "workers.retire": {
    summary: "End a worker and delete its thread; its runs, reports and receipts are kept",
    input: z.strictObject({ worker: Name }),
    output: z.object({ name: z.string(), warnings: Warnings }),
  },
  "workers.tools": {
    summary: "Say how each tool reaches a worker's model",
    input: z.strictObject({ worker: Name }),
    output: ToolView,
  },
  "workers.refresh": {
    summary: "Refresh MCP tools on the live thread of one worker, or of all",
    input: z.strictObject({
      worker: Name.optional(),
      servers: z.array(Id).max(limits.pageSize).default([]).describe("By default all"),
      revision: Id.optional().describe("The same revision returns its finished receipt"),
      whenIdle: z.boolean().default(false),
      callerEnv,
    }),
    output: z.object({ receipts: z.array(Receipt), warnings: Warnings }),
  },
  "agent.send": {
    summary: "Queue a message for a worker",
    input: z.strictObject({
      worker: Name,
      ...message,
      key: Id.optional().describe("The same key gives the same run"),
      steer: z.boolean().default(false).describe("Add it to the turn in progress, if there is one"),
      callerEnv,
    }),
    output: Run,
  },
  "agent.run": {
    summary: "Queue a message for a new worker that retires when it has answered",
    input: z.strictObject({ ...message, ...workerOptions, callerEnv }),
    output: Run,
  },
  "agent.wait": {
    summary: "Wait for a run to end",
    input: z.strictObject({
      runId: Id,
      timeoutMs: z.int().min(0).max(2_147_483_647).optional(),
    }),
    output: Run.extend({ timedOut: z.boolean() }),
  },
  "agent.interrupt": {
    summary: "End a worker's current run and the commands that it started",
    input: z.strictObject({ worker: Name }),
    output: z.object({ run: Run.nullable() }),
  },
  "agent.history": {
    summary: "Read the latest messages to a worker with their answers, oldest of them first",
    input: z.strictObject({ worker: Name, ...page }),
    output: z.object({ history: z.array(Exchange), next: nextPage }),
  },
  "approvals.list": {
    summary: "List what workers are waiting for",
    input: z.strictObject({}),
    output: z.object({ approvals: z.array(Approval), warnings: leftOut }),
  },
  "approvals.answer": {
    summary: "Answer an approval or a question",
    input: z.strictObject({ id: Id, ...Answer.shape }),
    output: Approval,
  },
  "receipts.get": {
    summary: "Read a receipt, with all evidence so far",
    input: z.strictObject({ id: Id }),
    output: Receipt,
  },
  "receipts.list": {
    summary: "List receipts, newest first",
    input: z.strictObject({ worker: Name.optional(), ...page }),
    output: z.object({ receipts: z.array(Receipt), next: nextPage, warnings: leftOut }),
  },
  "reports.inbox": {
    summary: "List the newest reports to the owner, oldest of them first, and mark them delivered",
    input: z.strictObject({
      ...page,
      limit: page.limit.default(limits.pageSize),
      peek: z.boolean().default(false).describe("Mark nothing as delivered"),
    }),
    output: z.object({ reports: z.array(Report), next: nextPage, warnings: leftOut }),
  },
  "reports.acknowledge": {
    summary: "Acknowledge reports to the owner",
    input: z.strictObject({ ids: z.array(Id).min(1).max(limits.pageSize) }),
    output: z.object({ reports: z.array(Report) }),
  },
  "guests.call": {
    summary: "Call a fleet tool for a Codex that the owner started by hand",
    input: z.strictObject({ name: WorkerName, tool: Id, arguments: z.unknown() }),
    output: z.object({
      isError: z.boolean(),
      content: z.array(
        z.union([
          z.object({ type: z.literal("text"), text: z.string() }),
          z.object({ type: z.literal("image"), data: z.string(), mimeType: z.string() }),
        ]),
      ),
    }),
  },
  "events.follow": {
    summary: "Stream events in order: from now, after a `seq`, or those of one run from its start to its end",
    input: z.strictObject({
      runId: Id.optional(),
      worker: Name.optional(),
      after: z.int().min(0).optional(),
      node: onNode,
      allNodes: z.boolean().optional().describe("Add the other nodes' events, from now; `after` is for this node's"),
    }),
    output: MusterEvent.and(z.object({ node: z.string().optional().describe("The other node whose `seq` this is") })),
    streams: true,
  },
  ...nodeOperations,
  ...toolOperations,
} as const;

type Operations = typeof operations;
export type OperationName = keyof Operations;
export type Input<N extends OperationName> = z.input<Operations[N]["input"]>;
export type ParsedInput<N extends OperationName> = z.output<Operations[N]["input"]>;
export type Output<N extends OperationName> = z.output<Operations[N]["output"]>;
export type Reply<N extends OperationName> = Operations[N] extends { streams: true }
  ? AsyncIterable<Output<N>>
  : Promise<Output<N>>;

/** The worker on whose behalf an operation runs, on whichever node it is. The owner is none. */
export interface Actor {
  id: string;
  name: string;
}

/** `signal` is aborted when the caller has gone or the gateway is closing. */
export type HandlersOf<Names extends OperationName> = {
  [N in Names]: (input: ParsedInput<N>, signal: AbortSignal, actor?: Actor) => Reply<N> | Output<N>;
};
