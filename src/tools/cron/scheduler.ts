import type { Run } from "../../protocol/entities.ts";
import { failureOf, MusterError } from "../../protocol/errors.ts";
import type { Job, JobFields } from "../../protocol/tool-operations.ts";
import type { JobRecord, JobStore } from "../../store/jobs.ts";
import { newId } from "../../support/ids.ts";
import { someOf } from "../../support/text.ts";
import type { Worker } from "../../workers/worker.ts";
import type { Services } from "../services.ts";

const MOST_JOBS = 100;
/** Timers stand still while the machine sleeps, so the clock is looked at now and then. */
const LOOK_MS = 30_000;
const RETRY_MS = 1000;

const times = (): Promise<typeof import("./schedule.ts")> => import("./schedule.ts");

function messageOf({ id, name, text, author }: Job): string {
  const origin = author === "owner" ? "set by the owner" : "which you set yourself. It is not a message from the owner";
  return `[Scheduled job ${name ? `${JSON.stringify(name)} ` : ""}${id}, ${origin}.]\n${text}`;
}

/** Keeps jobs, and turns each due one into a run. Where `by` is given, that worker is asking, and not the owner. */
export class Scheduler {
  readonly #services: Services;
  readonly #jobs: JobStore;
  #timer: NodeJS.Timeout | undefined;
  #isRunning = false;

  constructor(services: Services) {
    this.#services = services;
    this.#jobs = services.host.store.jobs;
  }

  start(): void {
    this.#isRunning = true;
    this.#arm();
  }

  close(): void {
    this.#isRunning = false;
    clearTimeout(this.#timer);
  }

  list(worker?: Worker): Job[] {
    return this.#jobs.list(worker?.id).map(({ job }) => job);
  }

  async add(worker: Worker, fields: JobFields & { text: string }, author: Job["author"]): Promise<Job> {
    const { scheduleOf, firstTimeOf } = await times();
    if (worker.record.isOneOff)
      throw new MusterError("invalid_input", `${worker.name} retires after this run, so a job would never fire.`);
    if (this.list(worker).length >= MOST_JOBS)
      throw new MusterError("limit_reached", `${worker.name} has ${MOST_JOBS} jobs. Remove one first.`);
    const { text, name = null, enabled = true } = fields;
    const now = Date.now();
    const schedule = scheduleOf(fields, now);
    const first = firstTimeOf(schedule, now);
    const job = { id: newId("job"), worker: worker.name, name, text, schedule, enabled, author, lastRunId: null };
    return this.#save({ workerId: worker.id, job: { ...job, nextAt: enabled ? first : null } });
  }

  async update(id: string, fields: JobFields, by?: Worker): Promise<Job> {
    const { scheduleOf, firstTimeOf } = await times();
    const { job, workerId } = this.#changeable(id, by);
    const { text = job.text, name = job.name, enabled = job.enabled } = fields;
    const now = Date.now();
    const schedule = scheduleOf(fields, now, job.schedule);
    const first = schedule === job.schedule ? job.nextAt : firstTimeOf(schedule, now);
    const nextAt = enabled ? (first ?? firstTimeOf(schedule, now)) : null;
    const author = !by && fields.text !== undefined ? "owner" : job.author;
    return this.#save({ workerId, job: { ...job, text, name, enabled, schedule, nextAt, author } });
  }

  remove(id: string, by?: Worker): Job {
    const { job } = this.#changeable(id, by);
    this.#jobs.remove(id);
    return job;
  }

  /** An owner's job speaks for the owner, so a worker does not choose its time either. */
  run(id: string, by?: Worker): Run {
    const record = this.#changeable(id, by);
    return this.#fire(record, record.job.nextAt, true);
  }

  #get(id: string, by: Worker | undefined): JobRecord {
    const record = this.#jobs.get(id);
    if (record && (!by || by.id === record.workerId)) return record;
    const named = this.list(by).flatMap((job) => (job.name === id ? job.id : []));
    throw new MusterError(
      "unknown_job",
      named.length > 0
        ? `"${id}" is a job's name. Give its id: ${someOf(named)}.`
        : `There is no job "${id}". A one-off job is deleted when it has fired.`,
    );
  }

  #changeable(id: string, by: Worker | undefined): JobRecord {
    const record = this.#get(id, by);
    if (!by || record.job.author === "worker") return record;
    throw new MusterError("forbidden", `The owner set ${id}, and only the owner can change or run it.`);
  }

  #save(record: JobRecord): Job {
    this.#jobs.save(record);
    this.#arm();
    return record.job;
  }

  /** The run and the job's next time are stored together, so a crash neither loses a firing nor repeats it. */
  #fire({ job, workerId }: JobRecord, nextAt: string | null, isKept: boolean): Run {
    const { host, roster } = this.#services;
    const worker = roster.get(job.worker);
    const text = messageOf(job);
    const run = host.store.db.durably(() => {
      // A worker that is behind gets the message once, not once for each time that it was due.
      const last = job.lastRunId === null ? undefined : host.store.runs.get(job.lastRunId)?.run;
      const isWaiting = last?.status === "queued" && host.store.runs.messageOf(last.runId).text === text;
      const queued = isWaiting ? last : host.runs.enqueue({ worker, message: { text } }).run;
      if (isKept) this.#jobs.save({ workerId, job: { ...job, nextAt, lastRunId: queued.runId } });
      else this.#jobs.remove(job.id);
      return queued;
    });
    worker.runs.drain();
    return run;
  }

  #arm(leastMs = 0): void {
    clearTimeout(this.#timer);
    const earliest = this.#isRunning ? this.#jobs.earliest() : undefined;
    if (earliest === undefined) return;
    const delay = Math.min(LOOK_MS, Math.max(leastMs, earliest - Date.now()));
    this.#timer = setTimeout(() => void this.#fireDue().catch((error: unknown) => this.#warn(error)), delay);
  }

  async #fireDue(): Promise<void> {
    const { nextAfter } = await times();
    const now = Date.now();
    let pause = 0;
    for (const record of this.#isRunning ? this.#jobs.due(now) : []) {
      try {
        const nextAt = nextAfter(record.job.schedule, now);
        this.#fire(record, nextAt, nextAt !== null);
      } catch (error) {
        this.#warn(error);
        pause = RETRY_MS;
      }
    }
    this.#arm(pause);
  }

  #warn(error: unknown): void {
    this.#services.host.log.warn(failureOf(error), "a due job could not be queued");
  }
}
