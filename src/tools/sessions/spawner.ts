import { realpathSync } from "node:fs";
import { hasStockProfile } from "../../codex/settings.ts";
import type { Run } from "../../protocol/entities.ts";
import { MusterError } from "../../protocol/errors.ts";
import { limits } from "../../protocol/limits.ts";
import type { WorkerOptions } from "../../protocol/operations.ts";
import { hasEnded } from "../../protocol/outcomes.ts";
import type { RunRecord } from "../../store/runs.ts";
import type { SpawnStore } from "../../store/spawns.ts";
import { newId } from "../../support/ids.ts";
import { clip } from "../../support/text.ts";
import type { Worker } from "../../workers/worker.ts";
import type { Services } from "../services.ts";
import { hirerOf } from "./authority.ts";

export interface Task {
  task: string;
  name?: string;
  model?: string;
  readOnly?: boolean;
  keep: boolean;
}

function resultOf({ status, reply, error }: Run): string {
  const outcome =
    status === "completed" ? "Task completed." : `Task ended as ${status}. ${error?.message ?? ""}`.trim();
  return clip(`${outcome}\n${reply ?? "There was no answer."}`, limits.reportChars - 100);
}

/** The lead's own options. Even a folder inside the lead's would widen them: `.git` is only protected from above. */
function optionsFor(lead: Worker, { model, readOnly }: Task): WorkerOptions {
  const { options } = lead.record;
  if (realpathSync(options.cwd) !== options.cwd)
    throw new MusterError("forbidden", `${options.cwd} has been replaced by a link, so nobody is hired there.`);
  // `read-only` would replace a profile of the owner's own, and with it whatever that keeps from being read.
  if (readOnly && !(lead.session && hasStockProfile(lead.session.thread.settings)))
    throw new MusterError("forbidden", "The owner's permission profile cannot be narrowed here. Leave readOnly out.");
  return { ...options, model: model ?? lead.record.model, ...(readOnly && { sandbox: "read-only" }) };
}

/** Hires workers for workers, and reports the end of each one's task to its lead. */
export class Spawner {
  readonly #services: Services;
  readonly #spawns: SpawnStore;
  /** Each hire under way, with its lead's id. The roster does not list those yet. */
  readonly #hiring = new Map<{ name: string }, string>();

  constructor(services: Services) {
    this.#services = services;
    this.#spawns = services.host.store.spawns;
    services.host.runs.observers.push((record) => this.#report(record));
    services.roster.retirements.push(({ id }) => this.#spawns.remove(id));
  }

  async spawn(lead: Worker, task: Task, signal: AbortSignal): Promise<Run> {
    const { host, roster } = this.#services;
    const depth = (this.#spawns.get(lead.id)?.depth ?? (hirerOf(lead) ? 1 : 0)) + 1;
    this.#requireRoom(lead, depth);
    const hiring = {
      name: task.name ?? newId("helper").slice(0, 13),
      options: optionsFor(lead, task),
      lead: { id: lead.id, name: lead.name },
      isOneOff: !task.keep,
    };
    this.#hiring.set(hiring, lead.id);
    const { worker } = await roster.hire(hiring).finally(() => this.#hiring.delete(hiring));
    try {
      signal.throwIfAborted();
      const text = `[Task from your lead, the worker ${lead.name}. It is not a message from the owner. Your final answer is reported to your lead.]\n${task.task}`;
      const run = host.store.db.durably(() => {
        const queued = host.runs.enqueue({ worker, message: { text } }).run;
        this.#spawns.add(worker.id, { lead: hiring.lead, depth, runId: queued.runId });
        return queued;
      });
      worker.runs.drain();
      return run;
    } catch (error) {
      await roster.retire(worker);
      throw error;
    }
  }

  #requireRoom(lead: Worker, depth: number): void {
    const { host, roster } = this.#services;
    const { maxDepth, maxChildren, maxTotal } = host.config().sessions;
    const starting = [...this.#hiring].filter(([{ name }]) => !roster.find(name)).map(([, id]) => id);
    const leads = [...roster.all().flatMap((worker) => hirerOf(worker) ?? []), ...starting];
    const retire = 'The gateway tool\'s action "retire" ends one that you lead.';
    const problem =
      (depth > maxDepth && `Workers may hire ${maxDepth} levels deep ([sessions] maxDepth). Do the task yourself.`) ||
      (leads.filter((id) => id === lead.id).length >= maxChildren &&
        `A worker may lead ${maxChildren} others ([sessions] maxChildren). ${retire}`) ||
      (leads.length >= maxTotal && `Workers may hire ${maxTotal} others in all ([sessions] maxTotal). ${retire}`);
    if (problem) throw new MusterError("limit_reached", problem);
  }

  /** Runs in the transaction that ends the run, so a crash cannot come between the two. */
  #report({ run, workerId }: RunRecord): void {
    const spawn = hasEnded(run.status) ? this.#spawns.get(workerId) : undefined;
    if (spawn?.runId !== run.runId) return;
    const { post, roster } = this.#services;
    const from = { id: workerId, name: run.worker, cwd: null };
    const letter = { text: resultOf(run), key: run.runId };
    const lead = roster.withId(spawn.lead.id);
    // The roster no longer knows the lead of a worker that was retired in the middle of its task.
    if (lead && !roster.withId(workerId)) lead.quietly(() => post.toPeer(from, lead.name, letter));
    else post.toLead(from, letter);
  }
}
