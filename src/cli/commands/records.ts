import { InvalidArgumentError, type Command } from "commander";
import { inert } from "../../support/terminal-text.ts";
import { exchangeView } from "../../views/entities.ts";
import { notice } from "../../views/output.ts";
import { addCommand, show, withGateway } from "../command.ts";

function amount(text: string): number {
  if (!/^0*[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number, 1 or more.");
  return Number(text);
}

export function addRecordCommands(program: Command): void {
  addCommand(program, "history <name>", "Show a worker's conversation", "history api --limit 5")
    .option("--limit <count>", "how many messages (default: 100)", amount)
    .option("--before <page>", "show older messages")
    .action(async (worker: string, flags: { limit?: number; before?: string }, command: Command) => {
      const page = await withGateway((muster) => muster.agent.history({ worker, ...flags }));
      await show(command, page, ({ history }) =>
        history.length > 0 ? history.flatMap((exchange) => exchangeView(worker, exchange)) : ["No messages."],
      );
      if (page.next) notice(`Older ones: muster history ${worker} --before ${page.next}`, "dim");
    });

  addCommand(
    program,
    "logs [name]",
    "Show the end of the gateway's log, or of a worker's Codex log",
    "logs api --lines 20",
  )
    .option("--lines <count>", "how many lines (default: 100)", amount)
    .action(async (worker: string | undefined, { lines }: { lines?: number }, command: Command) => {
      const log = await withGateway((muster) => muster.gateway.logs({ worker, lines }));
      await show(command, log, ({ lines: found }) => (found.length > 0 ? found.map(inert) : ["The log is empty."]));
    });
}
