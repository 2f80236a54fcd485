import type { Command } from "commander";
import { count } from "../../support/text.ts";
import { reportView } from "../../views/entities.ts";
import { notice } from "../../views/output.ts";
import { addCommand, show, withGateway } from "../command.ts";

export function addInboxCommands(program: Command): void {
  const inbox = addCommand(
    program,
    "inbox",
    "Show the reports that workers sent you",
    "inbox",
    "inbox ack rep_0123456789abcdef",
  )
    .option("--before <page>", "show older reports")
    .action(async (flags: { before?: string }, command: Command) => {
      const page = await withGateway((muster) => muster.reports.inbox(flags));
      await show(command, page, ({ reports }) => (reports.length > 0 ? reports.flatMap(reportView) : ["No reports."]));
      if (page.next) notice(`Older ones: muster inbox --before ${page.next}`, "dim");
    });

  addCommand(inbox, "ack <id...>", "Acknowledge reports", "inbox ack rep_0123456789abcdef").action(
    async (ids: string[], _flags: object, command: Command) => {
      const result = await withGateway((muster) => muster.reports.acknowledge({ ids }));
      await show(command, result, ({ reports }) => [`Acknowledged ${count(reports.length, "report")}.`]);
    },
  );
}
