import { InvalidArgumentError, type Command } from "commander";
import type { Muster } from "../../client/connect.ts";
import type { Run } from "../../protocol/entities.ts";
import { hasEnded } from "../../protocol/outcomes.ts";
import { inert } from "../../support/terminal-text.ts";
import { notice } from "../../views/output.ts";
import { addCommand, show, wantsJson, withGateway } from "../command.ts";
import type { Watching } from "../watch-run.ts";
import { messageFrom, withMessageOptions, type MessageFlags } from "./message-options.ts";
import { withWorkerOptions, type WorkerFlags } from "./worker-options.ts";

function milliseconds(seconds: string): number {
  const ms = Math.round(Number(seconds) * 1000);
  if (seconds.trim() === "" || !(ms >= 0 && ms < 2 ** 31)) throw new InvalidArgumentError("Give a number of seconds.");
  return ms;
}

async function watch(muster: Muster, runId: string, command: Command, watching: Omit<Watching, "json">): Promise<void> {
  const { watchRun } = await import("../watch-run.ts");
  await watchRun(muster, runId, { json: wantsJson(command), ...watching });
}

/** Ctrl-C ends only this command, and still by its signal, so that a shell's loop stops too. */
function tellAtInterrupt({ runId, worker }: Run): void {
  process.once("SIGINT", () => {
    const ways = `\`muster wait ${runId}\` follows it, and \`muster interrupt ${worker}\` ends the worker's current run.`;
    notice(`${process.stderr.isTTY ? "\n" : ""}The run goes on. ${ways}`, "yellow");
    process.kill(process.pid, "SIGINT");
  });
}

export function addRunCommands(program: Command): void {
  withMessageOptions(
    withWorkerOptions(
      addCommand(
        program,
        "run <text>",
        "Give one message to a one-off worker and stream its answer (`-` reads stdin)",
        'run "Explain this repository"',
      ),
    ),
  ).action((text: string, { image, outputSchema, ...flags }: WorkerFlags & MessageFlags, command: Command) =>
    withGateway(async (muster) => {
      const starting = muster.agent.run({ ...(await messageFrom(text, { image, outputSchema })), ...flags });
      // Nobody else knows this worker, so Ctrl-C ends it.
      const end = (): void => void starting.then(({ worker }) => muster.workers.retire({ worker })).catch(() => {});
      process.once("SIGINT", end).once("SIGTERM", end);
      await watch(muster, (await starting).runId, command, { returnsWhenWaiting: true });
    }),
  );

  withMessageOptions(
    addCommand(
      program,
      "send <name> <text>",
      "Queue a message for a worker (`-` reads stdin)",
      'send api "Fix the failing test" --wait',
    ),
  )
    .option("--steer", "add it to the turn in progress, if there is one")
    .option("--wait", "stream the answer and wait for the run to end")
    .option("--key <key>", "sending the same key again gives the same run")
    .action(
      (
        worker: string,
        text: string,
        { wait, key, steer, ...flags }: MessageFlags & { wait?: true; key?: string; steer?: true },
        command: Command,
      ) =>
        withGateway(async (muster) => {
          const run = await muster.agent.send({ worker, key, steer, ...(await messageFrom(text, flags)) });
          if (wait) tellAtInterrupt(run);
          // A chat command has its answer at once.
          if (wait || hasEnded(run.status)) await watch(muster, run.runId, command, { returnsWhenWaiting: true });
          else
            await show(command, run, ({ runId, status }) => [
              inert(`${runId} is ${status}. \`muster wait ${runId}\` follows it.`),
            ]);
        }),
    );

  addCommand(program, "wait <run>", "Stream a run's answer and wait for its end", "wait run_0123456789abcdef")
    .option("--timeout <seconds>", "give up after this long; the run goes on", milliseconds)
    .action((runId: string, { timeout }: { timeout?: number }, command: Command) =>
      withGateway(async (muster) => {
        tellAtInterrupt(await muster.agent.wait({ runId, timeoutMs: 0 }));
        await watch(muster, runId, command, { returnsWhenWaiting: false, timeoutMs: timeout });
      }),
    );

  addCommand(
    program,
    "interrupt <name>",
    "End a worker's current run and the commands that it started",
    "interrupt api",
  ).action(async (worker: string, _flags: object, command: Command) => {
    const result = await withGateway((muster) => muster.agent.interrupt({ worker }));
    await show(command, result, ({ run }) => [
      inert(run ? `${run.runId} is ${run.status}.` : `${worker} has no run in progress.`),
    ]);
  });
}
