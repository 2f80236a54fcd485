import { readdirSync, realpathSync, rmSync } from "node:fs";
import { stopController, sweep } from "../codex/controller.ts";
import { siteIn, type Site } from "../codex/site.ts";
import { parseAddress } from "../protocol/address.ts";
import { OWNER, type Worker as Description } from "../protocol/entities.ts";
import { MusterError } from "../protocol/errors.ts";
import type { WorkerOptions } from "../protocol/operations.ts";
import { hasEnded } from "../protocol/outcomes.ts";
import type { WorkerRecord } from "../store/workers.ts";
import { ifPresent } from "../support/files.ts";
import { newId } from "../support/ids.ts";
import { codexHome, isInside, type Layout } from "../support/paths.ts";
import type { Host } from "./host.ts";
import { requireFolder } from "./session.ts";
import { hiringWarnings } from "./warnings.ts";
import { Worker } from "./worker.ts";
import { addWorktree, removeWorktree } from "./worktree.ts";

export interface Hiring extends Partial<Pick<WorkerRecord, "lead" | "isOneOff">> {
  name: string;
  options: WorkerOptions;
  worktree?: boolean;
}

/** The folders of all workers, also of those that a crash kept from being stored. */
export function sitesOf(layout: Layout): Site[] {
  return (ifPresent(() => readdirSync(layout.workers)) ?? []).map((id) => siteIn(layout.workers, id));
}

/**
 * A worker that shows the owner as its lead once its own has retired. Its record keeps the retired one: without that, a
 * worker that a worker named would pass for one that the owner named, and get the rights of that name.
 */
class Member extends Worker {
  readonly #roster: Roster;

  constructor(roster: Roster, host: Host, record: WorkerRecord) {
    super(host, record);
    this.#roster = roster;
  }

  override describe(): Description {
    const { lead } = this.record;
    const isOrphan = lead && !parseAddress(lead.name).node && this.#roster.find(lead.name)?.id !== lead.id;
    return { ...super.describe(), ...(isOrphan && { lead: OWNER }) };
  }
}

/** The gateway's workers by name. */
export class Roster {
  /** Called when a worker has been retired. */
  readonly retirements: ((worker: Worker) => unknown)[] = [];
  readonly #host: Host;
  readonly #workers = new Map<string, Worker>();
  readonly #leaving = new Set<Promise<unknown>>();
  #isClosing = false;

  constructor(host: Host) {
    this.#host = host;
    for (const record of host.store.workers.all()) this.#workers.set(record.name, new Member(this, host, record));
    host.runs.observers.push(({ run }) => {
      const worker = this.#workers.get(run.worker);
      if (worker?.record.isOneOff && hasEnded(run.status)) queueMicrotask(() => this.#retireIfDone(worker));
    });
  }

  /** Takes over from the gateway before: adopts processes, rejoins turns, and clears away what belongs to no worker. */
  async recover(): Promise<void> {
    const workers = this.all();
    const known = new Set(workers.map(({ id }) => id));
    const strays = sitesOf(this.#host.layout).filter(({ id }) => !known.has(id));
    for (const record of this.#host.store.runs.openWithoutWorker()) {
      this.#host.runs.update(record, {
        status: "interrupted",
        error: { code: "worker_retired", message: `${record.run.worker} was retired.` },
      });
    }
    for (const worker of workers) {
      worker.runs.resume();
      this.#retireIfDone(worker);
    }
    await Promise.allSettled([
      ...workers
        .filter(({ record, closing }) => record.controller && !closing.aborted)
        .map((worker) => worker.recover()),
      ...strays.map(async (site) => {
        await stopController(site, undefined);
        rmSync(site.folder, { recursive: true, force: true });
      }),
    ]);
  }

  all(): Worker[] {
    return [...this.#workers.values()].filter(({ record }) => record.threadId);
  }

  find(name: string): Worker | undefined {
    const worker = this.#workers.get(name.normalize());
    return worker?.record.threadId ? worker : undefined;
  }

  /** Also finds a worker that is still being hired: its servers start before its thread has an id. */
  withId(id: string | undefined): Worker | undefined {
    return [...this.#workers.values()].find((worker) => worker.id === id);
  }

  get(name: string): Worker {
    const worker = this.find(name);
    if (worker) return worker;
    throw new MusterError(
      "unknown_worker",
      `There is no worker named "${name}". \`muster workers\` lists them, and \`muster hire\` starts one.`,
    );
  }

  async hire({
    name: typed,
    options,
    worktree = false,
    lead = null,
    isOneOff = false,
  }: Hiring): Promise<{ worker: Worker; warnings: string[] }> {
    const name = typed.normalize();
    if (this.#isClosing) throw new MusterError("gateway_stopped", "The gateway is stopping.");
    if (this.#workers.has(name))
      throw new MusterError(
        "worker_exists",
        `There is a worker named "${name}" already. Choose another name, or retire it first.`,
      );
    const worker = new Member(this, this.#host, {
      id: newId("w"),
      name,
      lead,
      isOneOff,
      options: {
        ...options,
        cwd: this.#folderFor(options.cwd),
        codexHome: options.codexHome ?? codexHome(this.#host.env),
      },
      verbose: "off",
      threadId: "",
      model: "",
      dynamicTools: [],
      variables: [],
      generations: {},
      controller: null,
    });
    this.#workers.set(name, worker);
    try {
      if (worktree) {
        const added = await addWorktree(worker.record.options.cwd, name);
        worker.save({ worktree: added.worktree, options: { ...worker.record.options, cwd: added.cwd } });
      }
      const { thread } = await worker.wake();
      worker.rest();
      return { worker, warnings: hiringWarnings(worker, thread.settings) };
    } catch (error) {
      await this.#dismiss(worker);
      throw error;
    }
  }

  /** Returns what the owner should know. */
  async retire(worker: Worker): Promise<string[]> {
    if (this.#workers.get(worker.name) !== worker) return [];
    this.#host.store.workers.remove(worker.id);
    const led = this.all().flatMap(({ name, record }) => (record.lead?.id === worker.id ? name : []));
    const left =
      led.length > 0 ? [`The workers that ${worker.name} led now report to the owner: ${led.join(", ")}.`] : [];
    return [...left, ...(await this.#dismiss(worker))];
  }

  async close(how: "detach" | "stop"): Promise<void> {
    this.#isClosing = true;
    await Promise.allSettled([...this.#workers.values()].map((worker) => worker.close(how)));
    await Promise.allSettled(this.#leaving);
    if (how === "stop") await sweep(sitesOf(this.#host.layout));
  }

  async #dismiss(worker: Worker): Promise<string[]> {
    if (this.#workers.get(worker.name) === worker) this.#workers.delete(worker.name);
    const leaving = (async (): Promise<string[]> => {
      await worker.close("retire");
      await sweep([worker.site]);
      await Promise.all(this.retirements.map((listener) => listener(worker)));
      return worker.record.worktree ? removeWorktree(worker.record.worktree) : [];
    })();
    this.#leaving.add(leaving);
    return leaving.finally(() => this.#leaving.delete(leaving));
  }

  #retireIfDone(worker: Worker): void {
    const isDone =
      worker.record.isOneOff && !worker.closing.aborted && this.#host.store.runs.countOpen(worker.id) === 0;
    if (isDone) worker.quietly(() => this.retire(worker));
  }

  #folderFor(cwd: string): string {
    requireFolder(cwd);
    const folder = realpathSync(cwd);
    const { home } = this.#host.layout;
    if (!isInside(home, folder)) return folder;
    throw new MusterError(
      "invalid_folder",
      `${cwd} lies in Muster's own home ${home}, which workers cannot read. Choose another folder with --cwd.`,
    );
  }
}
