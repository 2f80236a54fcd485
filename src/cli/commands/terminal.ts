import type { Command } from "commander";
import { MusterError } from "../../protocol/errors.ts";
import { printJson } from "../../views/output.ts";
import { addCommand, wantsJson } from "../command.ts";

function requireTerminal(command: Command, instead: string): void {
  if (process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== "dumb") return;
  throw new MusterError("no_terminal", `\`muster ${command.name()}\` needs a terminal. In a script, use ${instead}.`);
}

export function addTerminalCommands(program: Command): void {
  addCommand(program, "tui", "Watch and direct the fleet on one screen; ? lists the keys", "tui").action(
    async (_flags: object, command: Command) => {
      requireTerminal(command, "`muster workers` and `muster events`");
      const { runTui } = await import("../../tui/app.ts");
      await runTui();
      if (wantsJson(command)) printJson({ exitCode: 0 });
    },
  );

  addCommand(program, "attach <name>", "Open Codex's own terminal interface on a worker's thread", "attach api").action(
    async (worker: string, _flags: object, command: Command) => {
      requireTerminal(command, "`muster send`");
      const { attach } = await import("../attach.ts");
      process.exitCode = await attach(worker);
      if (wantsJson(command)) printJson({ exitCode: process.exitCode });
    },
  );

  addCommand(
    program,
    "heavy [command...]",
    "Run a command under a machine-wide permit, or list who holds and awaits one",
    "heavy -- npm test",
  )
    .usage("[options] [--] [command...]")
    .action(async (words: string[], _flags: object, command: Command) => {
      const { heavy } = await import("../heavy.ts");
      await heavy(words, command);
    });

  program
    .command("heavy-sweep <ticket> [root]", { hidden: true })
    .description("End what a dead `muster heavy` left running; its guard calls this")
    .action(async (ticket: string, root: string | undefined) => {
      const { sweep } = await import("../../heavy/guard.ts");
      await sweep(ticket, root);
    });
}
