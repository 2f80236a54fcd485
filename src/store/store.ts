import { KnownNodeStore, MailStore } from "./cluster.ts";
import { Database } from "./database.ts";
import { EventStore } from "./events.ts";
import { JobStore } from "./jobs.ts";
import { ReceiptStore } from "./receipts.ts";
import { ReportStore } from "./reports.ts";
import { RunStore } from "./runs.ts";
import { SendStore } from "./sends.ts";
import { SettingStore } from "./settings.ts";
import { SpawnStore } from "./spawns.ts";
import { ToolCallStore } from "./tool-calls.ts";
import { WorkerStore } from "./workers.ts";

export interface Store {
  db: Database;
  settings: SettingStore;
  workers: WorkerStore;
  runs: RunStore;
  toolCalls: ToolCallStore;
  events: EventStore;
  receipts: ReceiptStore;
  reports: ReportStore;
  jobs: JobStore;
  sends: SendStore;
  spawns: SpawnStore;
  mail: MailStore;
  knownNodes: KnownNodeStore;
}

export function openStore(file: string): Store {
  const db = new Database(file);
  return {
    db,
    settings: new SettingStore(db),
    workers: new WorkerStore(db),
    runs: new RunStore(db),
    toolCalls: new ToolCallStore(db),
    events: new EventStore(db),
    receipts: new ReceiptStore(db),
    reports: new ReportStore(db),
    jobs: new JobStore(db),
    sends: new SendStore(db),
    spawns: new SpawnStore(db),
    mail: new MailStore(db),
    knownNodes: new KnownNodeStore(db),
  };
}
