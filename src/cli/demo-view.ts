import { demoSteps, type DemoStep } from "../demo/steps.ts";
import { failureOf, type Failure } from "../protocol/errors.ts";
import { withScratch } from "../support/scratch.ts";
import { inert } from "../support/terminal-text.ts";
import { receiptView, reportView, toolsView } from "../views/entities.ts";
import { notice, paint, print, printJson } from "../views/output.ts";
import { interruption } from "./interruption.ts";

async function viewOf(
  { title, reply, tools, servers, receipt, reports = [], fact }: DemoStep,
  number: number,
): Promise<string[]> {
  const body = [
    ...(reply === undefined ? [] : [`model: ${inert(reply ?? "(no answer)")}`]),
    ...(receipt ? receiptView(receipt) : []),
    ...(tools ? await toolsView(tools, servers) : []),
    ...reports.flatMap(reportView),
    ...(fact ? [inert(fact)] : []),
  ];
  return [paint("bold", `${number}. ${title}`), ...body.map((line) => `   ${line}`), ""];
}

export async function showDemo(json: boolean): Promise<void> {
  const steps: DemoStep[] = [];
  let error: Failure | undefined;
  try {
    await withScratch(interruption(), async (scratch) => {
      for await (const step of demoSteps(scratch)) {
        steps.push(step);
        if (!json) print(...(await viewOf(step, steps.length)));
        if (!step.ok) break;
      }
    });
  } catch (cause) {
    error = failureOf(cause);
  }
  const ok = !error && steps.every((step) => step.ok);
  if (!ok) process.exitCode = 1;
  if (json) printJson({ ok, steps, error });
  else if (ok) print(paint("green", "Every step went as described. The demo's files and processes are gone."));
  else notice(error ? `The demo failed: ${error.message}` : `Step ${steps.length} did not go as described.`, "red");
}
