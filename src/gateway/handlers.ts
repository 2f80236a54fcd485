import { stripVTControlCharacters } from "node:util";
import { codexCommand } from "../codex/binary.ts";
import { OWNER } from "../protocol/entities.ts";
import { codeOf, MusterError } from "../protocol/errors.ts";
import { limits } from "../protocol/limits.ts";
import type { Actor, HandlersOf, OperationName } from "../protocol/operations.ts";
import { hasEnded } from "../protocol/outcomes.ts";
import type { toolOperations } from "../protocol/tool-operations.ts";
import { readFrom } from "../support/files.ts";
import { newId } from "../support/ids.ts";
import { within } from "../support/signal.ts";
import { callFleetTool } from "../tools/fleet/index.ts";
import type { Services } from "../tools/services.ts";
import { historyOf } from "../workers/history.ts";
import { steer } from "../workers/steer.ts";
import { environmentWarnings } from "../workers/warnings.ts";
import type { Worker } from "../workers/worker.ts";
import { chatCommand, refuseChatCommand } from "./chat.ts";
import { noCluster } from "./dispatch.ts";
import { followEvents } from "./follow.ts";

export interface Lifecycle {
  url: string;
  stop(keepWorkers: boolean): Promise<void>;
}

export function handlersFor(
  services: Services,
  lifecycle: Lifecycle,
): HandlersOf<Exclude<OperationName, keyof typeof toolOperations>> {
  const { host, roster, refresher, post } = services;
  const { store, runs, approvals } = host;
  const ledBy = (actor: Actor | undefined): Worker[] =>
    roster.all().filter(({ record }) => !record.isOneOff && (!actor || record.lead?.id === actor.id));
  const leadNamed = (name = OWNER): Actor | null => {
    const lead = name === OWNER ? null : roster.get(name);
    return lead && { id: lead.id, name: lead.name };
  };

  return {
    "gateway.status": () => ({
      pid: process.pid,
      url: lifecycle.url,
      home: host.layout.home,
      seq: store.events.range().last,
    }),
    async "gateway.stop"({ keepWorkers }) {
      // A restart into a config that the next gateway would refuse leaves workers with none.
      if (keepWorkers) host.config();
      await lifecycle.stop(keepWorkers);
      return { pid: process.pid };
    },

    "gateway.logs"({ worker, lines }) {
      const files = worker === undefined ? [`${host.layout.log}.1`, host.layout.log] : [roster.get(worker).site.log];
      const text = files.map((file) => readFrom(file, -limits.logBytes).toString()).join("");
      return { lines: stripVTControlCharacters(text).split("\n").filter(Boolean).slice(-lines) };
    },

    async "workers.hire"({ name, lead, worktree, callerEnv, ...options }, _signal, actor) {
      const { worker, warnings } = await roster.hire({ name, options, worktree, lead: actor ?? leadNamed(lead) });
      return { ...worker.describe(), warnings: [...warnings, ...environmentWarnings(worker, callerEnv)] };
    },
    "workers.list": () => ({ workers: roster.all().map((worker) => worker.describe()) }),
    async "workers.wake"({ worker: name }) {
      const worker = roster.get(name);
      await worker.wake();
      worker.rest();
      return {
        ...worker.describe(),
        codexCommand: codexCommand(host.config().codex.command, host.layout.home),
        codexHome: worker.site.home,
      };
    },
    async "workers.retire"({ worker: name }) {
      const worker = roster.get(name);
      return { name: worker.name, warnings: await roster.retire(worker) };
    },
    "workers.tools": ({ worker }) => roster.get(worker).exposure.freshView(),
    async "workers.refresh"({ worker: name, callerEnv, ...request }, signal, actor) {
      const workers = name === undefined ? ledBy(actor) : [roster.get(name)];
      const refreshing = workers.map((worker) =>
        refresher.refresh(worker, { ...request, callerId: actor?.id, signal }).catch((error: unknown) => {
          // One that left meanwhile must not cost the others their receipts.
          if (name === undefined && codeOf(worker.closing.reason) === "worker_retired") return [];
          throw error;
        }),
      );
      const receipts = (await Promise.all(refreshing)).flat();
      return { receipts, warnings: workers.flatMap((worker) => environmentWarnings(worker, callerEnv)) };
    },

    "agent.send"({ worker: name, key, steer: steers, callerEnv, ...message }) {
      const worker = roster.get(name);
      const command = chatCommand(services, worker, message.text, key);
      if (command) return command;
      host.config();
      if (steers && message.outputSchema)
        throw new MusterError("invalid_input", "A turn in progress cannot be given an output schema.");
      const run = { message, key, warnings: environmentWarnings(worker, callerEnv) };
      return steers ? steer(worker, run) : worker.runs.add(run);
    },
    async "agent.run"({ text, images, outputSchema, callerEnv, ...options }) {
      refuseChatCommand(text);
      const { worker, warnings } = await roster.hire({ name: newId("once").slice(0, 13), options, isOneOff: true });
      return worker.runs.add({
        message: { text, images, outputSchema },
        warnings: [...warnings, ...environmentWarnings(worker, callerEnv)],
      });
    },
    async "agent.wait"({ runId, timeoutMs = Infinity }, signal) {
      const run = (await within(timeoutMs, runs.wait(runId, signal))) ?? runs.get(runId);
      return { ...run, timedOut: !hasEnded(run.status) };
    },
    "agent.interrupt": async ({ worker }) => ({ run: await roster.get(worker).runs.interrupt() }),
    "agent.history": ({ worker, limit, before }) => historyOf(roster.get(worker), limit, before),

    "approvals.list": () => ({ approvals: approvals.list() }),
    "approvals.answer": ({ id, ...answer }) => approvals.answer(id, answer),

    "receipts.get"({ id }) {
      const earlier = store.receipts.get(id);
      if (!earlier)
        throw new MusterError(
          "unknown_receipt",
          `There is no receipt "${id}". \`muster receipt\` lists the latest ones.`,
        );
      roster.find(earlier.receipt.worker)?.exposure.read();
      return (store.receipts.get(id) ?? earlier).receipt;
    },
    "receipts.list"({ worker, ...page }) {
      for (const each of roster.all()) if (worker === undefined || worker === each.name) each.exposure.read();
      return store.receipts.list(worker, page);
    },

    "reports.inbox": (page) => post.inbox(page),
    "reports.acknowledge": ({ ids }) => ({ reports: post.acknowledge(ids) }),
    "guests.call"({ name, tool, arguments: input }, signal) {
      if (roster.find(name))
        throw new MusterError(
          "worker_exists",
          `"${name}" is the name of a hired worker. Give \`muster mcp\` another --name.`,
        );
      return callFleetTool(services, tool, input, { caller: { id: `guest:${name}`, name, cwd: null }, signal });
    },

    "nodes.list": noCluster,
    "nodes.describe": noCluster,
    "nodes.invoke": noCluster,
    "nodes.forget": noCluster,

    "events.follow": (input, signal) => followEvents(host, input, signal),
  };
}
