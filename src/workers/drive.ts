import { setTimeout as sleep } from "node:timers/promises";
import { extraRootsOf } from "../codex/settings.ts";
import { findMessage, type Thread } from "../codex/thread.ts";
import { failureOf, MusterError } from "../protocol/errors.ts";
import { within } from "../support/signal.ts";
import type { ActiveRun } from "./active-run.ts";
import { requireOwnFolder, type Session } from "./session.ts";
import { unmetRequirements } from "./tool-view.ts";
import { watch } from "./watchdog.ts";
import type { Worker } from "./worker.ts";

const HALT_MS = 5000;
const HISTORY_POLL_MS = 100;
/** A controller that dies whenever it is started must not be started for ever. */
const MOST_LOSSES = 5;

/** Waits for servers that are starting, for a bounded time, and says which ones the turn will be without. */
async function awaitServers(worker: Worker, run: ActiveRun, thread: Thread): Promise<void> {
  const { mcpWaitSeconds } = worker.host.config().runs;
  const { require } = worker.record.options;
  const deadline = Date.now() + mcpWaitSeconds * 1000;
  await within(
    Math.max(mcpWaitSeconds * 1000, HISTORY_POLL_MS),
    thread.catalog.recheck(require.length > 0 || worker.exposure.awaitsEvidence),
    run.halting,
  );
  run.warn(...(await worker.host.beforeTurn(worker, thread)));
  await within(deadline - Date.now(), thread.catalog.settled(), run.halting);
  const { servers } = thread.catalog;
  const late = servers.filter(({ status }) => status === "starting").map(({ name }) => name);
  run.warn(
    ...late.map(
      (name) => `MCP server "${name}" was still starting after ${mcpWaitSeconds} s, so this turn may lack its tools.`,
    ),
    ...servers
      .filter(({ status }) => status === "failed")
      .map(({ name, error }) => `MCP server "${name}" is down, so its tools are out of reach: ${error}`),
  );
  const unmet = require.length > 0 ? unmetRequirements(worker.exposure.view(), worker.exposure.record, require) : [];
  if (unmet.length > 0) {
    throw new MusterError(
      "required_tool_unreachable",
      `Nothing was sent to the model. ${unmet.join(" ")} Fix that and run \`muster refresh ${worker.name}\`.`,
    );
  }
  worker.exposure.note({ late });
}

async function send(worker: Worker, run: ActiveRun, { thread, controller }: Session): Promise<void> {
  const { runs, store } = worker.host;
  const untilIdle = (): Promise<void> =>
    thread.changed.until(() => !thread.isActive || !thread.connection.isOpen, run.halting);
  await untilIdle();
  run.update({ status: "running" });
  requireOwnFolder(worker);
  await awaitServers(worker, run, thread);
  await untilIdle();
  run.halting.throwIfAborted();
  if (!thread.connection.isOpen) return;
  worker.placeholders.expectIn([worker.record.options.cwd, ...extraRootsOf(thread.settings)]);
  runs.markSent(run.record, controller.process.started);
  // Not awaited: if Codex never answers, the watchdog is what ends the wait.
  thread.startTurn(store.runs.messageOf(run.id), run.id).then(
    (turnId) => run.noteTurn(turnId),
    (error: unknown) => {
      if (failureOf(error).code === "codex_refused") run.finish({ status: "failed", error: failureOf(error) });
    },
  );
}

/** Finds out from history what became of a message that may have been sent. It never guesses. */
async function rejoin(worker: Worker, run: ActiveRun, { thread, controller }: Session): Promise<void> {
  const isOriginal = run.record.sentTo === controller.process.started;
  while (!run.end) {
    const wasActive = thread.isActive;
    const turns = await thread.recentTurns();
    const turn = turns.find(({ id }) => id === run.turnId) ?? findMessage(turns, run.id);
    if (turn && !run.end) run.replay(turn);
    if (!isOriginal && (!turn || turn.status === "interrupted" || turn.status === "inProgress")) {
      const message = run.turnId
        ? "The worker's Codex process ended during the turn."
        : "The worker's Codex process ended just as the message was sent. It was not sent again.";
      run.finish(
        run.halt ?? { status: run.turnId ? "failed" : "uncertain", error: { code: "controller_died", message } },
      );
    }
    if (run.end || (turn && thread.isActive)) return run.noteApprovals();
    if (!wasActive && !thread.isActive) {
      if (!run.turnId) return worker.host.runs.markSent(run.record, null);
      return run.finish({
        status: "uncertain",
        error: { code: "turn_lost", message: "The turn is over, but Codex's history does not say how it ended." },
      });
    }
    await sleep(HISTORY_POLL_MS);
  }
}

async function halt(worker: Worker, run: ActiveRun, session: Session): Promise<void> {
  run.record.halt = run.halt;
  worker.quietly(() => run.update({}));
  const interrupt = async (): Promise<true> => {
    await run.changed.until(() => Boolean(run.turnId ?? run.end));
    if (run.turnId) await session.thread.interrupt(run.turnId, run.commands);
    await run.changed.until(() => Boolean(run.end));
    return true;
  };
  const hasHalted = await within(
    HALT_MS,
    interrupt().catch(() => false),
  );
  if (!hasHalted) await worker.abandon(session);
}

async function follow(worker: Worker, run: ActiveRun, session: Session, stallSeconds: number): Promise<void> {
  const { connection } = session.thread;
  const wakeUp = (): void => run.changed.raise();
  const unwatch = watch(worker, run, stallSeconds);
  connection.on("close", wakeUp);
  try {
    await run.changed.until(() => Boolean(run.end ?? run.halt) || !connection.isOpen);
    if (!run.end && run.halt && connection.isOpen) await halt(worker, run, session);
  } finally {
    unwatch();
    connection.off("close", wakeUp);
  }
}

/**
 * Takes a run to its end through lost connections and dead controllers, and sets `run.end`. It returns without one
 * when the gateway is closing and the run is left to the next.
 */
export async function drive(worker: Worker, run: ActiveRun): Promise<void> {
  const stallSeconds = (): number => worker.host.config().runs.stallSeconds;
  for (let losses = 0; !run.end && !worker.closing.aborted; losses++) {
    let session: Session | undefined;
    try {
      if (losses === MOST_LOSSES)
        throw new MusterError(
          "controller_died",
          `The worker's Codex process keeps ending. Its log is ${worker.site.log}.`,
        );
      // What may have been sent has to be looked into, even when it is no longer wanted.
      const abort = run.record.sentTo ? worker.closing : run.halting;
      if (!run.record.sentTo) await within(Infinity, worker.renew(), abort);
      session = await within(Infinity, worker.wake(abort), abort);
      if (!session) return;
      if (run.record.sentTo) await rejoin(worker, run, session);
      if (!run.record.sentTo && !run.end) await send(worker, run, session);
      if (run.record.sentTo) await follow(worker, run, session, stallSeconds());
      if (run.halt && !run.end && !worker.session && !worker.closing.aborted) run.finish(run.halt);
    } catch (error) {
      const failure = failureOf(error);
      if (worker.closing.aborted) return;
      if (/^(storage|database)_/.test(failure.code)) throw error;
      if (run.halt && !run.record.sentTo) run.finish(run.halt);
      else if (failure.code === "codex_timeout" && session) await worker.abandon(session);
      else if (failure.code !== "codex_disconnected")
        run.finish({ status: run.record.sentTo ? "uncertain" : "failed", error: failure });
    }
  }
}
