import { InvalidArgumentError, type Command } from "commander";
import { inert } from "../../support/terminal-text.ts";
import { approvalView, howToAnswer } from "../../views/entities.ts";
import { addCommand, show, withGateway } from "../command.ts";

function collectAnswer(pair: string, earlier: Record<string, string> = {}): Record<string, string> {
  const split = pair.indexOf("=");
  if (split < 1) throw new InvalidArgumentError("Write it as QUESTION=TEXT.");
  return { ...earlier, [pair.slice(0, split)]: pair.slice(split + 1) };
}

export function addApprovalCommands(program: Command): void {
  const approvals = addCommand(
    program,
    "approvals",
    "List what workers are waiting for, or answer it",
    "approvals",
    "approvals accept ask_0123456789ab",
  );
  approvals.action(async (_flags: object, command: Command) => {
    const list = await withGateway((muster) => muster.approvals.list());
    await show(command, list, ({ approvals: open }) =>
      open.length > 0
        ? open.flatMap((approval) => [...approvalView(approval), howToAnswer(approval)])
        : ["No worker is waiting for an answer."],
    );
  });

  const answerWith =
    (decision: "accept" | "decline") =>
    async (id: string, flags: { answer?: Record<string, string> }, command: Command) => {
      const answered = await withGateway((muster) => muster.approvals.answer({ id, decision, answers: flags.answer }));
      await show(command, answered, ({ summary }) => [
        inert(`${decision === "accept" ? "Accepted" : "Declined"}: ${summary}`),
      ]);
    };
  addCommand(
    approvals,
    "accept <id>",
    "Allow it, or answer its questions",
    "approvals accept ask_0123456789ab --answer database=postgres",
  )
    .option("--answer <question=text>", "the answer to one question (repeatable)", collectAnswer)
    .action(answerWith("accept"));
  addCommand(approvals, "decline <id>", "Refuse it; the turn goes on", "approvals decline ask_0123456789ab").action(
    answerWith("decline"),
  );
}
