import { InvalidArgumentError, type Command } from "commander";
import type { Input } from "../../protocol/operations.ts";
import { printJson } from "../../views/output.ts";
import { addCommand, withGateway } from "../command.ts";

function seq(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Give the `seq` of an event, or 0 for all that are kept.");
  return Number(text);
}

export function addEventCommands(program: Command): void {
  addCommand(
    program,
    "events",
    "Print events as JSON lines, from now or for one run",
    "events --run run_0123456789abcdef",
  )
    .option("--run <run>", "that run's events, from its start to its end")
    .option("--worker <name>", "only this worker's events")
    .option("--after <seq>", "start after this event; 0 for all that are kept", seq)
    .option("--node <node>", "another node's events")
    .option("--all-nodes", "add the other nodes' events, from now")
    .action(({ run: runId, ...flags }: { run?: string } & Input<"events.follow">) =>
      withGateway(async (muster) => {
        for await (const event of muster.events.follow({ runId, ...flags })) {
          printJson(event);
          // What a slow reader has not taken stays in the gateway's log, not in this process.
          if (process.stdout.writableNeedDrain) await new Promise((done) => process.stdout.once("drain", done));
        }
      }),
    );
}
