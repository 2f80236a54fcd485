import type { Thread } from "../codex/thread.ts";
import type { Observation } from "../exposure/declarations.ts";
import type { Config } from "../protocol/config.ts";
import type { Store } from "../store/store.ts";
import type { Layout } from "../support/paths.ts";
import type { Registry } from "../toolkit/registry.ts";
import type { ApprovalDesk } from "./approvals.ts";
import type { Capacity } from "./capacity.ts";
import type { RunLedger } from "./ledger.ts";
import type { Worker } from "./worker.ts";

export type Log = Record<"info" | "warn" | "error", (fields: object, message: string) => void>;

/** What the gateway gives its workers. */
export interface Host {
  layout: Layout;
  /** The environment of controllers. */
  env: NodeJS.ProcessEnv;
  config(): Config;
  log: Log;
  store: Store;
  runs: RunLedger;
  approvals: ApprovalDesk;
  capacity: Capacity;
  tools: Registry;
  /** `prepare` loads the server while Codex is starting, and would otherwise only be waited for. */
  fleet: { url: string; tokenFor(workerId: string): string; prepare(): void };
  /** The thread is idle and a turn is about to start. Returns warnings for its run. */
  beforeTurn(worker: Worker, thread: Thread): Promise<string[]>;
  /** The worker's model answered a request. */
  onObservation(worker: Worker, observation: Observation): void;
}
