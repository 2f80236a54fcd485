import * as z from "zod";
import { Run } from "./entities.ts";
import { Id, leftOut } from "./fields.ts";

const YEAR_SECONDS = 366 * 24 * 3600;
const seconds = z
  .int()
  .min(1)
  .max(10 * YEAR_SECONDS);

/** What the owner or a worker may set on a job. */
export const jobFields = {
  text: z
    .string()
    .max(64 * 1024)
    .regex(/\S/, "the message is empty")
    .optional()
    .describe("The message that the worker gets"),
  name: z.string().min(1).max(100).optional(),
  at: z.string().max(64).optional().describe("Once, at an ISO time such as 2030-01-31T09:00"),
  inSeconds: seconds.optional().describe("Once, after this long"),
  everySeconds: seconds.optional(),
  cron: z.string().max(200).optional().describe("A cron expression such as 0 9 * * 1-5"),
  timezone: z.string().max(64).optional().describe("An IANA zone for cron and at; by default the gateway's"),
  enabled: z.boolean().optional(),
};
export type JobFields = z.infer<z.ZodObject<typeof jobFields>>;

const Schedule = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("once"), at: z.string() }),
  z.object({ kind: z.literal("interval"), everySeconds: z.int(), from: z.string() }),
  z.object({ kind: z.literal("cron"), cron: z.string(), timezone: z.string() }),
]);
export type Schedule = z.infer<typeof Schedule>;

const Job = z.object({
  id: z.string(),
  worker: z.string(),
  name: z.string().nullable(),
  text: z.string(),
  schedule: Schedule,
  enabled: z.boolean(),
  author: z.enum(["owner", "worker"]),
  nextAt: z.string().nullable(),
  lastRunId: z.string().nullable(),
});
export type Job = z.infer<typeof Job>;

/** The operations through which the owner manages what tools keep. */
export const toolOperations = {
  "cron.add": {
    summary: "Schedule a message to a worker",
    input: z.strictObject({ worker: Id, ...jobFields, text: jobFields.text.unwrap() }),
    output: Job,
  },
  "cron.list": {
    summary: "List the scheduled jobs of one worker, or of all",
    input: z.strictObject({ worker: Id.optional() }),
    output: z.object({ jobs: z.array(Job), warnings: leftOut }),
  },
  "cron.update": {
    summary: "Change, pause or resume a job",
    input: z.strictObject({ id: Id, ...jobFields }),
    output: Job,
  },
  "cron.remove": { summary: "Delete a job", input: z.strictObject({ id: Id }), output: Job },
  "cron.run": {
    summary: "Queue a job's message now, and leave its schedule as it is",
    input: z.strictObject({ id: Id }),
    output: Run,
  },
} as const;
