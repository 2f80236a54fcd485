import type { Muster } from "../client/connect.ts";
import type { Run, Verbosity } from "../protocol/entities.ts";
import type { MusterEvent } from "../protocol/events.ts";
import { hasEnded } from "../protocol/outcomes.ts";
import { inert } from "../support/terminal-text.ts";
import { approvalView, howToAnswer, itemView } from "../views/entities.ts";
import { notice, paint, print, printJson, warn } from "../views/output.ts";
import { askOwner, hasTerminal } from "./ask.ts";
import { blockersOf, type ApprovalChange } from "./blockers.ts";

export interface Watching {
  json: boolean;
  /** With no terminal to ask at, return once the run waits for the owner, so that a script does not hang. */
  returnsWhenWaiting: boolean;
  timeoutMs?: number;
}

/** Writes the model's words as they come, and the rest of a message whose pieces were missed. */
function answerWriter(): {
  write(data: Extract<MusterEvent, { stream: "assistant" }>["data"]): void;
  endLine(): void;
  hasWritten(): boolean;
} {
  const written = new Map<string, string>();
  let isMidLine = false;
  const put = (text: string): void => {
    if (text) isMidLine = !text.endsWith("\n");
    process.stdout.write(inert(text));
  };
  const endLine = (): void => put(isMidLine ? "\n" : "");
  return {
    endLine,
    hasWritten: () => written.size > 0,
    write({ id, delta = "", text }) {
      const before = written.get(id) ?? "";
      written.set(id, text === undefined ? before + delta : "");
      if (text === undefined) return put(delta);
      if (!text.startsWith(before)) endLine();
      put(text.startsWith(before) ? text.slice(before.length) : text);
      endLine();
    },
  };
}

/** Shows a run until it ends, asks the owner what it waits for, and sets the exit code. */
export async function watchRun(
  muster: Muster,
  runId: string,
  { json, returnsWhenWaiting, timeoutMs }: Watching,
): Promise<void> {
  const answer = answerWriter();
  const prompts = new Map<string, AbortController>();
  const warned = new Set<string>();
  const [leaving, unblocked] = [new AbortController(), new AbortController()];
  if (timeoutMs !== undefined) setTimeout(() => leaving.abort(), timeoutMs).unref();
  let verbose: Verbosity = "off";
  let ended: Run | undefined;
  let asking = Promise.resolve();

  async function attend(approval: ApprovalChange, signal: AbortSignal): Promise<void> {
    if (approval.state !== "pending") return prompts.get(approval.id)?.abort();
    const { approvals } = await muster.approvals.list({}, { signal });
    if (prompts.has(approval.id) || !approvals.some(({ id }) => id === approval.id)) return;
    const withdrawn = new AbortController();
    prompts.set(approval.id, withdrawn);
    answer.endLine();
    if (approval.runId !== runId) notice(`${runId} is held up by an earlier run, which needs an answer.`, "yellow");
    const unneeded = AbortSignal.any([withdrawn.signal, signal]);
    if (hasTerminal()) asking = asking.then(() => askOwner(muster, approval, unneeded));
    else notice([...approvalView(approval), howToAnswer(approval)].join("\n"), "yellow");
    if (!hasTerminal() && returnsWhenWaiting) leaving.abort();
  }

  // It ends by an abort. A gateway that fails it fails the run's own stream too, which says why.
  (async () => {
    for await (const approval of blockersOf(muster, runId, unblocked.signal)) await attend(approval, unblocked.signal);
  })().catch(() => {});

  try {
    for await (const { stream, data } of muster.events.follow({ runId }, { signal: leaving.signal })) {
      if ((stream === "assistant" || stream === "item") && !unblocked.signal.aborted) unblocked.abort();
      if (stream === "assistant" && !json) answer.write(data);
      if (stream === "item" && !json && verbose !== "off") {
        answer.endLine();
        print(...itemView(data, verbose).map((line) => paint("dim", line)));
      }
      if (stream === "lifecycle" && data.phase === "start") verbose = data.verbose;
      if (stream === "lifecycle" && data.phase === "end") {
        const { phase: _phase, ...run } = data;
        ended = run;
      }
      if (stream === "lifecycle" && data.phase === "warning") {
        warned.add(data.message);
        warn([data.message]);
      }
      if (stream === "approval") await attend(data, leaving.signal);
    }
  } catch (error) {
    if (!leaving.signal.aborted) throw error;
  } finally {
    unblocked.abort();
    for (const prompt of prompts.values()) prompt.abort();
  }

  // Asking again after the end would start a gateway that was just stopped.
  const run = ended ?? (await muster.agent.wait({ runId, timeoutMs: 0 }));
  if (json) printJson(run);
  else if (run.reply && !answer.hasWritten()) answer.write({ id: "", text: run.reply });
  answer.endLine();
  warn(run.warnings.filter((warning) => !warned.has(warning)));
  if (run.status === "completed") return;
  process.exitCode = 1;
  const hint = hasEnded(run.status) ? "" : ` \`muster wait ${runId}\` follows it.`;
  if (!json) notice(run.error ? `${run.status}: ${run.error.message}` : `The run is ${run.status}.${hint}`, "red");
}
