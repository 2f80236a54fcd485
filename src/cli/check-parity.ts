import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { compare } from "../check/parity/compare.ts";
import { parseLane } from "../check/parity/lane.ts";
import { runLane } from "../check/parity/run-lane.ts";
import { messageOf, MusterError } from "../protocol/errors.ts";
import { notice, paint, print, printJson, table } from "../views/output.ts";
import { parityGrids, parityMarkdown } from "./check-markdown.ts";
import { interruption } from "./interruption.ts";

export interface ParityFlags {
  baseline: string;
  candidate: string;
  model?: string;
  cwd?: string;
  out: string;
  timeout: string;
}

const MOST_SECONDS = 86_400;

export async function runParity(flags: ParityFlags, json: boolean): Promise<void> {
  const seconds = Number(flags.timeout);
  if (!(seconds > 0 && seconds <= MOST_SECONDS)) {
    throw new MusterError("usage", `--timeout takes seconds, up to ${MOST_SECONDS}, not "${flags.timeout}".`);
  }
  const [baseline, candidate] = [parseLane(flags.baseline, flags.model), parseLane(flags.candidate, flags.model)];
  const files = { markdown: resolve(flags.out, "parity.md"), json: resolve(flags.out, "parity.json") };
  try {
    mkdirSync(flags.out, { recursive: true });
  } catch (cause) {
    throw new MusterError("usage", `--out must name a folder: ${messageOf(cause)}`, { cause });
  }
  const options = { cwd: resolve(flags.cwd ?? "."), env: process.env, seconds, signal: interruption() };
  if (!json) notice("Running the baseline…", "dim");
  const before = await runLane(baseline, options);
  if (!json) notice("Running the candidate…", "dim");
  // The two versions may differ in their default model, which is not what is being compared.
  const report = compare(
    before,
    await runLane({ ...candidate, model: candidate.model ?? (baseline.model ? undefined : before.model) }, options),
  );

  writeFileSync(files.markdown, parityMarkdown(report).join("\n"));
  writeFileSync(files.json, `${JSON.stringify(report, null, 2)}\n`);
  if (!report.ok) process.exitCode = 1;
  if (json) return printJson({ ...report, files });
  for (const { header, rows } of parityGrids(report)) if (rows.length > 0) print(...(await table(header, rows)), "");
  print(
    ...report.failures.map(({ code, message }) => `${paint("red", code)} ${paint(undefined, message)}`),
    paint(
      report.ok ? "green" : "red",
      `Parity ${report.ok ? "holds" : "fails"}. Reports: ${join(flags.out, "parity.md")} and parity.json`,
    ),
  );
}
