import { bySeverity, idOf, isReachable, type CheckReport, type Finding, type Severity } from "../check/report.ts";
import type { Tool } from "../protocol/entities.ts";
import { inert } from "../support/terminal-text.ts";
import { count } from "../support/text.ts";
import { EXPOSURE_STYLES } from "../views/entities.ts";
import { paint, table, type Cell, type Style } from "../views/output.ts";

export interface Grid {
  header: string[];
  rows: Cell[][];
}

/** A finding with the models that it holds for, unless that is all, and how many of its kind are not shown. */
export type Shown = Finding & { models: string[]; more: number };

const SEVERITY_STYLES: Record<Severity, Style> = { error: "red", warning: "yellow", info: "dim" };
/** Above this many, tools that fare alike share a row. */
const MOST_ALIKE = 8;

function groupBy<T>(items: T[], keyOf: (item: T) => string): T[][] {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups.values()];
}

export function matrixOf({ models }: CheckReport, isFull: boolean): Grid {
  const columns = models.map(({ tools }) => new Map(tools.map((tool) => [idOf(tool), tool.exposure])));
  const tools = [...new Map(models.flatMap((model) => model.tools).map((tool) => [idOf(tool), tool])).values()];
  const exposuresOf = (tool: Tool): Tool["exposure"][] => columns.map((column) => column.get(idOf(tool)) ?? "absent");
  const row = (tool: Tool, label: string): Cell[] => [
    tool.server,
    label,
    ...exposuresOf(tool).map((text) => ({ text, style: EXPOSURE_STYLES[text] })),
  ];
  const rows = groupBy(tools, (tool) => JSON.stringify([tool.server, exposuresOf(tool)])).flatMap((alike) => {
    const [first] = alike;
    const isFolded = first && !isFull && alike.length > MOST_ALIKE;
    return isFolded
      ? [row(first, `${first.name} and ${alike.length - 1} more`)]
      : alike.map((tool) => row(tool, tool.name));
  });
  return { header: ["SERVER", "TOOL", ...models.map(({ model }) => model)], rows };
}

export function serversOf({ models }: CheckReport): Grid {
  const rows = (models[0]?.servers ?? []).map(({ name, status, startMs, listedCount, toolCount }): Cell[] => [
    name,
    { text: status, style: status === "failed" ? "red" : undefined },
    startMs === null ? "-" : `${startMs} ms`,
    String(listedCount ?? "-"),
    String(toolCount),
    ...models.map(({ servers, requestBytes }) => {
      const { reachableCount = 0, requestBytes: bytes = 0 } = servers.find((server) => server.name === name) ?? {};
      return `${count(reachableCount, "tool")}, ${bytes} bytes (${Math.round((100 * bytes) / (requestBytes || 1))}% of request)`;
    }),
  ]);
  return { header: ["SERVER", "STATUS", "START", "LISTED", "CATALOG", ...models.map(({ model }) => model)], rows };
}

export function findingsOf({ models }: CheckReport, isFull: boolean): Shown[] {
  const all = models.flatMap(({ model, findings }) => findings.map((finding) => ({ finding, model })));
  // Start-up is timed anew for each model.
  const keyOf = ({ finding }: (typeof all)[number]): string =>
    JSON.stringify(finding.code === "server_late" ? [finding.code, finding.server] : finding);
  const merged = groupBy(all, keyOf).flatMap((same) =>
    same.slice(0, 1).map(({ finding }) => ({
      ...finding,
      models: same.length < models.length ? same.map(({ model }) => model) : [],
    })),
  );
  return groupBy(merged, ({ code, server }) => `${code} ${server}`)
    .flatMap((kind) => {
      const shown = isFull ? kind : kind.slice(0, kind[0]?.severity === "info" ? 1 : 5);
      return shown.map((finding, index) => ({
        ...finding,
        more: index === shown.length - 1 ? kind.length - shown.length : 0,
      }));
    })
    .toSorted(bySeverity);
}

export function subjectOf({ server, tool, models }: Shown): string {
  return [[server, tool].filter(Boolean).join("/"), models.length > 0 && `on ${models.join(", ")}`]
    .filter(Boolean)
    .join(" ");
}

export function verdictOf(report: CheckReport): string {
  const findings = findingsOf(report, true);
  const tally = (severity: Severity): string =>
    count(findings.filter((finding) => finding.severity === severity).length, severity);
  const reach = report.models.map(
    ({ model, tools }) => `${model} reaches ${tools.filter(isReachable).length} of ${count(tools.length, "tool")}`,
  );
  return `${tally("error")}, ${tally("warning")}. ${reach.join("; ")} (Codex ${report.codex}).`;
}

function findingView(finding: Shown): string[] {
  const { severity, code, message, fix, more } = finding;
  const body = [...message.split("\n"), ...(fix ? [`${severity === "info" ? "" : "Fix: "}${fix}`] : [])];
  return [
    `${paint(SEVERITY_STYLES[severity], severity)} ${paint("bold", code)} ${inert(subjectOf(finding))}`.trimEnd(),
    ...body.map((line) => `  ${inert(line)}`),
    ...(more > 0 ? [paint("dim", `  And ${more} more like it; --all shows them.`)] : []),
    "",
  ];
}

export async function checkView(report: CheckReport, isFull: boolean): Promise<string[]> {
  const grids = [matrixOf(report, isFull), serversOf(report)].filter(({ rows }) => rows.length > 0);
  const tables = await Promise.all(grids.map(({ header, rows }) => table(header, rows)));
  return [
    ...tables.flatMap((lines) => [...lines, ""]),
    ...findingsOf(report, isFull).flatMap(findingView),
    paint(report.ok ? "green" : "red", verdictOf(report)),
  ];
}
