import type { Command } from "commander";
import { isFault } from "../../protocol/outcomes.ts";
import { receiptStyle, receiptView, toolsView } from "../../views/entities.ts";
import { notice, table } from "../../views/output.ts";
import { addCommand, collect, show, withGateway } from "../command.ts";

interface RefreshFlags {
  server?: string[];
  revision?: string;
  whenIdle?: true;
}

async function listReceipts(command: Command, before: string | undefined): Promise<void> {
  const page = await withGateway((muster) => muster.receipts.list({ before, limit: 30 }));
  await show(command, page, ({ receipts }) =>
    receipts.length === 0
      ? ["No receipts. `muster refresh` makes them."]
      : table(
          ["ID", "TIME", "WORKER", "OUTCOME", "REASON"],
          receipts.map((receipt) => [
            receipt.id,
            receipt.createdAt,
            receipt.worker,
            { text: receipt.outcome, style: receiptStyle(receipt) },
            receipt.reason ?? "",
          ]),
        ),
  );
  if (page.next) notice(`Older ones: muster receipt --before ${page.next}`, "dim");
}

export function addRefreshCommands(program: Command): void {
  addCommand(
    program,
    "refresh [name]",
    "Refresh MCP tools on the live thread of one worker, or of all",
    "refresh api --server notes",
  )
    .option("--server <name>", "only this server (repeatable)", collect)
    .option("--revision <label>", "the same revision returns its finished receipt and changes nothing")
    .option("--when-idle", "wait for a busy worker")
    .action(async (worker: string | undefined, { server: servers, ...flags }: RefreshFlags, command: Command) => {
      const result = await withGateway((muster) => muster.workers.refresh({ worker, servers, ...flags }));
      await show(command, result, ({ receipts }) =>
        receipts.length > 0 ? receipts.flatMap(receiptView) : ["There is no worker to refresh."],
      );
      if (result.receipts.some(isFault)) process.exitCode = 1;
    });

  addCommand(
    program,
    "receipt [id]",
    "Show what a refresh has proven so far, or list the latest receipts",
    "receipt rcpt_0123456789abcdef",
  )
    .option("--before <page>", "list older receipts")
    .action(async (id: string | undefined, { before }: { before?: string }, command: Command) => {
      if (id === undefined) return listReceipts(command, before);
      const receipt = await withGateway((muster) => muster.receipts.get({ id }));
      await show(command, receipt, async () => [...receiptView(receipt), ...(await toolsView(receipt.tools))]);
      if (isFault(receipt)) process.exitCode = 1;
    });
}
