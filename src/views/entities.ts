import type { Approval, Exchange, Receipt, Report, Server, Tool, Verbosity, Worker } from "../protocol/entities.ts";
import type { Item } from "../protocol/events.ts";
import { isFault } from "../protocol/outcomes.ts";
import { inert, oneLine } from "../support/terminal-text.ts";
import { clip } from "../support/text.ts";
import { paint, table, type Style } from "./output.ts";

export const EXPOSURE_STYLES: Record<Tool["exposure"], Style> = {
  direct: "green",
  "code-mode": "green",
  deferred: "cyan",
  absent: "red",
  unknown: "yellow",
};

const indented = (text: string): string[] =>
  inert(text)
    .split("\n")
    .map((line) => `  ${line}`);

export function workersView(workers: Worker[]): Promise<string[]> {
  return table(
    ["NAME", "STATE", "MODEL", "LEAD", "PID", "FOLDER"],
    workers.map(({ name, state, model, lead, pid, cwd, stale }) => [
      name,
      stale
        ? { text: `${state} (old)`, style: "red" }
        : { text: state, style: state === "waiting" ? "yellow" : undefined },
      model,
      lead,
      String(pid ?? "-"),
      cwd,
    ]),
  );
}

/** Each cause is spelled out once, below the table. */
export async function toolsView(tools: Tool[], servers: Server[] = []): Promise<string[]> {
  const causes = [...new Set(tools.flatMap(({ cause }) => cause ?? []))];
  const numbers = new Map(causes.map((cause, index) => [cause, `[${index + 1}]`]));
  const rows = tools.map(({ server, name, wireName, exposure, evidence, cause }) => [
    server,
    name,
    { text: exposure, style: EXPOSURE_STYLES[exposure] },
    evidence ?? "-",
    [server !== "codex" && wireName !== name && `as ${wireName}`, cause && numbers.get(cause)]
      .filter(Boolean)
      .join(" "),
  ]);
  const troubled = servers.filter(({ status, toolCount }) => status !== "connected" || toolCount === 0);
  return [
    ...(tools.length > 0 ? await table(["SERVER", "TOOL", "EXPOSURE", "EVIDENCE", ""], rows) : []),
    ...causes.map((cause) => `${numbers.get(cause)} ${oneLine(cause)}`),
    ...troubled.map(({ name, status, error }) =>
      paint(
        status === "failed" ? "red" : "yellow",
        oneLine(
          `Server ${name}: ${status === "connected" ? "connected, with no tools" : status}${error ? `. ${error}` : ""}`,
        ),
      ),
    ),
  ];
}

export function receiptStyle(receipt: Receipt): Style {
  if (isFault(receipt)) return "red";
  return receipt.outcome === "refreshed" || receipt.reason === "next_turn_tools_deferred" ? "green" : "yellow";
}

export function receiptView(receipt: Receipt): string[] {
  const { id, worker, outcome, reason, summary, next } = receipt;
  return [
    `${paint("bold", worker)}: ${paint(receiptStyle(receipt), reason ? `${outcome} (${reason})` : outcome)}  ${paint("dim", id)}`,
    ...indented(summary),
    ...(next ? indented(`Next: ${next}`) : []),
  ];
}

export function reportView({ id, from, to, state, createdAt, text }: Report): string[] {
  return [
    `${paint("bold", to === "owner" ? from : `${from}, undelivered to ${to}`)}  ${state}  ${paint("dim", `${createdAt}  ${id}`)}`,
    ...indented(text),
  ];
}

export function approvalView({ worker, summary, detail }: Approval): string[] {
  return [`${inert(worker)} asks:`, ...indented(summary), ...(detail ? indented(detail) : [])];
}

export function howToAnswer({ id, questions }: Approval): string {
  const answers = questions
    .map((question) => ` --answer ${question.id}=${question.options.join("|") || "TEXT"}`)
    .join("");
  return inert(`Answer with \`muster approvals accept ${id}${answers}\` or \`muster approvals decline ${id}\`.`);
}

export function exchangeView(worker: string, { runId, text, status, reply, error }: Exchange): string[] {
  const outcome =
    status === "completed" ? [] : [paint(error ? "red" : "yellow", error ? `${status}: ${error.message}` : status)];
  return [
    `${paint("bold", "message")}  ${paint("dim", runId)}`,
    ...indented(text),
    ...(reply ? [paint("bold", worker), ...indented(reply)] : []),
    ...outcome,
    "",
  ];
}

/** A line for what a turn did, and at `full` its output or diff. */
export function itemView(item: Item, verbose: Verbosity): string[] {
  if (item.kind === "plan")
    return verbose === "off" ? [] : item.steps.map(({ step, status }) => oneLine(`plan: ${step} (${status})`));
  if (verbose === "off" || item.phase === "start") return [];
  const [line, ...details] =
    item.kind === "command"
      ? [`command: ${item.command}`, item.output]
      : item.kind === "patch"
        ? [
            `patch: ${item.changes.map(({ change, path }) => `${change} ${path}`).join(", ")}`,
            ...item.changes.map(({ diff }) => diff),
          ]
        : [`tool: ${item.server}/${item.tool}`, item.arguments, item.output];
  const ending = item.status === "completed" ? "" : ` (${item.status})`;
  if (verbose === "on") return [clip(oneLine(line), 160) + ending];
  return [inert(line) + ending, ...details.flatMap((detail) => (detail ? indented(detail.trimEnd()) : []))];
}
