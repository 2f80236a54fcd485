import { createInterface } from "node:readline/promises";
import type { Muster } from "../client/connect.ts";
import type { Answer, Approval } from "../protocol/entities.ts";
import { codeOf, messageOf } from "../protocol/errors.ts";
import { oneLine } from "../support/terminal-text.ts";
import { approvalView } from "../views/entities.ts";
import { notice } from "../views/output.ts";

type Ask = (question: string) => Promise<string>;

export function hasTerminal(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

async function answerTo({ kind, questions }: Approval, ask: Ask): Promise<Answer> {
  if (kind !== "question" && !/^y(es)?$/i.test(await ask("Allow? [y/N] "))) return { decision: "decline" };
  const answers: [string, string][] = [];
  for (const { id, text, options, required } of questions) {
    const typed = await ask(`${oneLine(text + (options.length > 0 ? ` (${options.join(" / ")})` : ""))} `);
    if (!typed && required) return { decision: "decline" };
    answers.push([id, typed]);
  }
  return { decision: "accept", answers: Object.fromEntries(answers) };
}

/** Asks at the terminal until there is an answer that fits, or `withdrawn` says that none is needed any more. */
export async function askOwner(muster: Muster, approval: Approval, withdrawn: AbortSignal): Promise<void> {
  if (withdrawn.aborted) return;
  notice(approvalView(approval).join("\n"), "yellow");
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const endOfInput = new AbortController();
  terminal.once("close", () => endOfInput.abort());
  // Ctrl-C is no answer, whereas the end of input declines.
  let isInterrupted = false;
  terminal.once("SIGINT", () => {
    isInterrupted = true;
    terminal.close();
    process.kill(process.pid, "SIGINT");
  });
  const signal = AbortSignal.any([withdrawn, endOfInput.signal]);
  try {
    for (;;) {
      const answer = await answerTo(approval, async (question) =>
        (await terminal.question(question, { signal })).trim(),
      ).catch((): Answer => ({ decision: "decline" }));
      if (withdrawn.aborted || isInterrupted) return;
      try {
        await muster.approvals.answer({ id: approval.id, ...answer });
        return;
      } catch (error) {
        notice(messageOf(error), "red");
        if (codeOf(error) !== "invalid_input") return;
      }
    }
  } finally {
    terminal.close();
  }
}
