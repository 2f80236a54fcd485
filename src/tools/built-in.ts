import type { HandlersOf } from "../protocol/operations.ts";
import type { toolOperations } from "../protocol/tool-operations.ts";
import { hidingSecrets } from "../toolkit/secrets.ts";
import { Browsers } from "./browser/browsers.ts";
import { Scheduler } from "./cron/scheduler.ts";
import { browser } from "./integration/browser.ts";
import { cron } from "./integration/cron.ts";
import { gateway } from "./integration/gateway.ts";
import { imageGenerate } from "./integration/image-generate.ts";
import { message } from "./integration/message.ts";
import { nodes } from "./integration/nodes.ts";
import { sessionsHistory } from "./integration/sessions-history.ts";
import { sessionsList } from "./integration/sessions-list.ts";
import { sessionsSend } from "./integration/sessions-send.ts";
import { sessionsSpawn } from "./integration/sessions-spawn.ts";
import { tts } from "./integration/tts.ts";
import { webFetch } from "./integration/web-fetch.ts";
import { webSearch } from "./integration/web-search.ts";
import type { Services } from "./services.ts";
import { applyPatch } from "./workspace/apply-patch.ts";
import { edit } from "./workspace/edit.ts";
import { exec } from "./workspace/exec.ts";
import { processTool } from "./workspace/process.ts";
import { read } from "./workspace/read.ts";
import { updatePlan } from "./workspace/update-plan.ts";
import { write } from "./workspace/write.ts";

/** Muster's own dynamic tools, running on one gateway. */
export interface BuiltInTools {
  handlers: HandlersOf<keyof typeof toolOperations>;
  /** Called once the gateway has taken over its workers. */
  start(): void;
  close(): Promise<void>;
}

export function addBuiltInTools(services: Services): BuiltInTools {
  const { host, roster } = services;
  const scheduler = new Scheduler(services);
  const browsers = new Browsers(host);
  roster.retirements.push(({ id }) => browsers.release(id));

  const outward = [
    ...[message, imageGenerate, tts, webSearch, webFetch].map((make) => make(services)),
    browser(services, browsers),
  ];
  host.tools.add(
    ...outward.map((tool) => hidingSecrets(tool, host)),
    ...[sessionsList, sessionsHistory, sessionsSend, sessionsSpawn, gateway, nodes].map((make) => make(services)),
    cron(services, scheduler),
    ...[read, write, edit, applyPatch, exec, processTool, updatePlan].map((make) => make(services)),
  );

  return {
    handlers: {
      "cron.add": ({ worker, ...fields }) => scheduler.add(roster.get(worker), fields, "owner"),
      "cron.list": ({ worker }) => ({ jobs: scheduler.list(worker === undefined ? undefined : roster.get(worker)) }),
      "cron.update": ({ id, ...fields }) => scheduler.update(id, fields),
      "cron.remove": ({ id }) => scheduler.remove(id),
      "cron.run": ({ id }) => scheduler.run(id),
    },
    start: () => scheduler.start(),
    async close() {
      scheduler.close();
      await browsers.close();
    },
  };
}
