import * as z from "zod";
import { NodeName } from "./cluster.ts";
import { Id } from "./fields.ts";

/** What a node says of itself. */
export const NodeFacts = z.object({
  lastSeen: z.string().describe("By the node's own clock"),
  musterVersion: z.string(),
  codexVersion: z.string().nullable(),
  platform: z.string(),
  load: z.object({
    average: z.number().describe("The system's load over the last minute"),
    cpus: z.int(),
    freeMemoryBytes: z.number(),
    workers: z.int(),
    busy: z.int().describe("Workers in a turn"),
  }),
  unsentMail: z.int().describe("Reports, and news of their states, that JetStream has not taken yet"),
  commands: z.array(z.object({ name: z.string(), description: z.string() })),
});
export type NodeFacts = z.infer<typeof NodeFacts>;

export const ClusterNode = z.object({
  name: z.string(),
  isSelf: z.boolean(),
  state: z.enum(["online", "unreachable", "incompatible"]),
  stale: z.boolean().describe("It did not answer, and the rest is what was last known, if anything"),
  problem: z.string().nullable(),
  ...NodeFacts.partial().shape,
});
export type ClusterNode = z.infer<typeof ClusterNode>;

export const CommandResult = z.object({
  node: z.string(),
  command: z.string(),
  exitCode: z.int().nullable().describe("Null if a signal ended it"),
  timedOut: z.boolean(),
  stdout: z.string(),
  stderr: z.string(),
  truncated: z.boolean().describe("Only the end of the output is given"),
});
export type CommandResult = z.infer<typeof CommandResult>;

export const nodeOperations = {
  "nodes.list": {
    summary: "List the cluster's nodes",
    input: z.strictObject({}),
    output: z.object({ nodes: z.array(ClusterNode), warnings: z.array(z.string()) }),
  },
  "nodes.describe": {
    summary: "Describe one node, with the commands that it offers",
    input: z.strictObject({ node: NodeName }),
    output: ClusterNode,
  },
  "nodes.invoke": {
    summary: "Run a command that a node's owner has listed in its config",
    input: z.strictObject({ node: NodeName, command: Id }),
    output: CommandResult,
  },
  "nodes.forget": {
    summary: "Take a node that is gone out of the registry, which frees its name",
    input: z.strictObject({ node: NodeName }),
    output: z.object({ name: z.string() }),
  },
} as const;
