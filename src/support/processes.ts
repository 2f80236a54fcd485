import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** A pid with its start time, so that a reused pid is never taken for the original. */
export interface ProcessId {
  pid: number;
  started: string;
}

interface ProcessEntry extends ProcessId {
  parent: number;
  /** Only known on Linux. */
  session?: number;
}

interface ProcessTable {
  entry(pid: number): ProcessEntry | undefined;
  all(): ProcessEntry[];
  /** Takes one look, which then answers for any process. */
  environments(): (pid: number) => string[];
}

/** A process can end, or be another user's, between any two reads. */
export function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}

const bootId = readProc("sys/kernel/random/boot_id").trim();

export const procPids = (): number[] =>
  readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map(Number);

const procTable: ProcessTable = {
  entry(pid) {
    const stat = readProc(`${pid}/stat`);
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    if (!stat || fields[0] === "Z") return undefined;
    return { pid, parent: Number(fields[1]), session: Number(fields[3]), started: `${bootId}/${fields[19]}` };
  },
  all: () => procPids().flatMap((pid) => procTable.entry(pid) ?? []),
  environments: () => (pid) => readProc(`${pid}/environ`).split("\0"),
};

function ps(...args: string[]): string {
  const env = { PATH: process.env.PATH, LC_ALL: "C", TZ: "UTC" };
  return spawnSync("ps", args, { encoding: "utf8", env, maxBuffer: Infinity }).stdout;
}

function psEntries(...selection: string[]): ProcessEntry[] {
  const rows = ps(...selection, "-o", "pid=,ppid=,stat=,lstart=").matchAll(/^ *(\d+) +(\d+) +[^Z\s]\S* +(.+)$/gm);
  return [...rows].map(([, pid, parent, started = ""]) => ({ pid: Number(pid), parent: Number(parent), started }));
}

const psTable: ProcessTable = {
  entry: (pid) => psEntries("-p", String(pid))[0],
  all: () => psEntries("-A"),
  environments() {
    const rows = ps("-AEww", "-o", "pid=,command=").matchAll(/^ *(\d+) (.*)$/gm);
    const commands = new Map([...rows].map(([, pid, command]) => [Number(pid), command]));
    return (pid) => commands.get(pid)?.split(/\s/) ?? [];
  },
};

const table = process.platform === "linux" ? procTable : psTable;

export function identify(pid: number): ProcessId | undefined {
  const entry = table.entry(pid);
  return entry && { pid, started: entry.started };
}

export function isRunning({ pid, started }: ProcessId): boolean {
  return table.entry(pid)?.started === started;
}

/** The `NAME=value` entries that a process was started with. */
export function environmentOf(pid: number): string[] {
  return table.environments()(pid);
}

/** `root` with its descendants, and whatever inherited one of the `NAME=value` marks and then lost its parent. */
export function familyOf(root: ProcessId | undefined, marks: ReadonlySet<string> = new Set()): ProcessId[] {
  // A gateway that a full-access worker started carries that worker's mark.
  const others = table.all().filter(({ pid }) => pid !== process.pid);
  const environment = marks.size > 0 ? table.environments() : (): string[] => [];
  const isMarked = (pid: number): boolean => environment(pid).some((entry) => marks.has(entry));
  const family = new Set(
    others.filter(({ pid, started }) => (pid === root?.pid && started === root.started) || isMarked(pid)),
  );
  for (const member of family) {
    for (const child of others) if (child.parent === member.pid) family.add(child);
  }
  return [...family];
}

/** What is left of the session of a leader that ended just now. Later, its pid may be another's. */
export function sessionOf(leader: ProcessId): ProcessId[] {
  return table.all().filter(({ session }) => session === leader.pid);
}

/** Signals those that still run, and waits at most `waitMs` for them to end. */
export async function endProcesses(targets: ProcessId[], signal: NodeJS.Signals, waitMs: number): Promise<void> {
  for (const { pid } of targets.filter(isRunning)) {
    try {
      process.kill(pid, signal);
    } catch {
      // It ended by itself just now.
    }
  }
  const deadline = Date.now() + waitMs;
  while (targets.some(isRunning) && Date.now() < deadline) await sleep(5);
}
