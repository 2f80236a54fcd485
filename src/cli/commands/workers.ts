import type { Command } from "commander";
import { inert } from "../../support/terminal-text.ts";
import { toolsView, workersView } from "../../views/entities.ts";
import { paint } from "../../views/output.ts";
import { addCommand, show, withGateway } from "../command.ts";
import { withWorkerOptions, type WorkerFlags } from "./worker-options.ts";

export function addWorkerCommands(program: Command): void {
  withWorkerOptions(
    addCommand(
      program,
      "hire <name>",
      "Start a long-lived worker",
      "hire api --cwd ~/code/api",
      "hire tests@b --cwd /srv/api --lead api",
    ),
  )
    .option("--worktree", "work in a git worktree and branch of its own, beside the repository")
    .option("--lead <name>", "the worker that gets its reports and may refresh it (default: you)")
    .action(async (name: string, flags: WorkerFlags & { worktree?: true; lead?: string }, command: Command) => {
      const hired = await withGateway((muster) => muster.workers.hire({ name, ...flags }));
      await show(command, hired, ({ cwd, model, threadId }) => [
        inert(`Hired ${hired.name}: ${model} in ${cwd}, thread ${threadId}.`),
      ]);
    });

  addCommand(program, "workers", "List the workers", "workers").action(async (_flags: object, command: Command) => {
    const list = await withGateway((muster) => muster.workers.list());
    await show(command, list, ({ workers }) =>
      workers.length > 0 ? workersView(workers) : ["No workers. `muster hire NAME` starts one."],
    );
  });

  addCommand(program, "tools <name>", "Show how each tool reaches a worker's model", "tools api").action(
    async (worker: string, _flags: object, command: Command) => {
      const view = await withGateway((muster) => muster.workers.tools({ worker }));
      await show(command, view, async ({ tools, servers, turnId, model }) => [
        paint(
          "dim",
          turnId
            ? `From the request that ${model} answered in turn ${turnId}.`
            : "No model request has been read yet, so nothing is proven.",
        ),
        ...(await toolsView(tools, servers)),
      ]);
    },
  );

  addCommand(
    program,
    "retire <name>",
    "End a worker and delete its thread; reports and receipts are kept",
    "retire api",
  ).action(async (worker: string, _flags: object, command: Command) => {
    const retired = await withGateway((muster) => muster.workers.retire({ worker }));
    await show(command, retired, ({ name }) => [inert(`Retired ${name}.`)]);
  });
}
