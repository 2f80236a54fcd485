import { InvalidArgumentError, type Command } from "commander";
import { MusterError } from "../../protocol/errors.ts";
import type { Job, JobFields, Schedule } from "../../protocol/tool-operations.ts";
import { inert } from "../../support/terminal-text.ts";
import { clip } from "../../support/text.ts";
import { table } from "../../views/output.ts";
import { addCommand, show, withGateway } from "../command.ts";

interface JobFlags extends Pick<JobFields, "at" | "cron" | "timezone" | "name" | "text"> {
  in?: number;
  every?: number;
}

const UNITS = Object.entries({ d: 86_400, h: 3600, m: 60, s: 1 });
const JOB = "job_0123456789abcdef";

function secondsOf(text: string): number {
  if (!/^(\d+[dhms])+$/.test(text)) throw new InvalidArgumentError("Write it as 90s, 15m, 1h30m or 2d.");
  const seconds = new Map(UNITS);
  return [...text.matchAll(/(\d+)(\D)/g)].reduce(
    (sum, [, n, unit = ""]) => sum + Number(n) * (seconds.get(unit) ?? 0),
    0,
  );
}

function when(schedule: Schedule): string {
  if (schedule.kind === "once") return "once";
  if (schedule.kind === "cron") return `${schedule.cron} (${schedule.timezone})`;
  const [unit, seconds] = UNITS.find(([, length]) => schedule.everySeconds % length === 0) ?? ["s", 1];
  return `every ${schedule.everySeconds / seconds}${unit}`;
}

function jobsView(jobs: Job[]): Promise<string[]> | string[] {
  if (jobs.length === 0) return ["No jobs. `muster cron add` makes one."];
  return table(
    ["ID", "WORKER", "SCHEDULE", "NEXT", "SET BY", "JOB"],
    jobs.map(({ id, worker, schedule, nextAt, author, name, text }) => [
      id,
      worker,
      when(schedule),
      nextAt?.replace(/\.\d+Z$/, "Z") ?? { text: "paused", style: "yellow" },
      author,
      name ?? clip(text, 60),
    ]),
  );
}

function withJobFlags(command: Command): Command {
  return command
    .option("--at <time>", "once, at a time such as 2030-01-31T09:00")
    .option("--in <duration>", "once, after 90s, 15m, 1h30m or 2d", secondsOf)
    .option("--every <duration>", "at this interval", secondsOf)
    .option("--cron <expression>", "on a cron schedule")
    .option("--timezone <zone>", "an IANA zone for --cron and --at (default: the gateway's)")
    .option("--name <name>", "a label for the job");
}

/** The gateway checks the same, but names its own fields, which are not what is typed here. */
function fieldsOf({ in: inSeconds, every, ...rest }: JobFlags, needsTime = false): JobFields {
  const times = [rest.at, inSeconds, every, rest.cron].filter((time) => time !== undefined).length;
  if (times > 1 || (times === 0 && needsTime))
    throw new MusterError("usage", "Say when, with exactly one of --at, --in, --every or --cron.");
  return { ...rest, inSeconds, everySeconds: every };
}

async function list(command: Command, worker?: string): Promise<void> {
  await show(command, await withGateway((muster) => muster.cron.list({ worker })), ({ jobs }) => jobsView(jobs));
}

async function update(command: Command, id: string, fields: JobFields): Promise<void> {
  await show(command, await withGateway((muster) => muster.cron.update({ id, ...fields })), (job) => jobsView([job]));
}

export function addCronCommands(program: Command): void {
  const example = `cron add api "Summarise yesterday's commits" --cron "0 9 * * 1-5" --timezone Europe/Berlin`;
  const cron = addCommand(program, "cron", "List and manage scheduled messages to workers", "cron", example);
  cron.action((_flags: object, command: Command) => list(command));

  addCommand(cron, "list [worker]", "List the jobs", "cron list api").action(
    (worker: string | undefined, _flags: object, command: Command) => list(command, worker),
  );

  withJobFlags(addCommand(cron, "add <worker> <text>", "Schedule a message", example)).action(
    async (worker: string, text: string, flags: JobFlags, command: Command) => {
      const fields = { ...fieldsOf(flags, true), worker, text };
      const added = await withGateway((muster) => muster.cron.add(fields));
      await show(command, added, (job) => jobsView([job]));
    },
  );

  withJobFlags(addCommand(cron, "update <id>", "Change a job", `cron update ${JOB} --every 2h`))
    .option("--text <text>", "the message")
    .action((id: string, flags: JobFlags, command: Command) => update(command, id, fieldsOf(flags)));

  for (const [verb, description, enabled] of [
    ["pause", "Keep a job from firing", false],
    ["resume", "Let a paused job fire again", true],
  ] as const) {
    addCommand(cron, `${verb} <id>`, description, `cron ${verb} ${JOB}`).action(
      (id: string, _flags: object, command: Command) => update(command, id, { enabled }),
    );
  }

  addCommand(cron, "remove <id>", "Delete a job", `cron remove ${JOB}`).action(
    async (id: string, _flags: object, command: Command) => {
      await show(command, await withGateway((muster) => muster.cron.remove({ id })), (job) => [`Removed ${job.id}.`]);
    },
  );

  addCommand(cron, "run <id>", "Queue a job's message now", `cron run ${JOB}`).action(
    async (id: string, _flags: object, command: Command) => {
      const run = await withGateway((muster) => muster.cron.run({ id }));
      await show(command, run, ({ runId, worker }) => [inert(`Queued for ${worker}. Follow it: muster wait ${runId}`)]);
    },
  );
}
