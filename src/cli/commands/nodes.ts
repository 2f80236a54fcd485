import type { Command } from "commander";
import type { ClusterNode, CommandResult } from "../../protocol/nodes.ts";
import { inert, oneLine } from "../../support/terminal-text.ts";
import { notice, paint, table } from "../../views/output.ts";
import { addCommand, show, wantsJson, withGateway } from "../command.ts";

async function nodesView(nodes: ClusterNode[]): Promise<string[]> {
  const rows = nodes.map(({ name, isSelf, state, stale, load, codexVersion, lastSeen }) => [
    isSelf ? `${name} (this)` : name,
    { text: state, style: stale ? ("red" as const) : ("green" as const) },
    String(load?.workers ?? "-"),
    String(load?.busy ?? "-"),
    load ? `${load.average.toFixed(2)}/${load.cpus}` : "-",
    codexVersion ?? "-",
    stale ? (lastSeen ?? "-") : "now",
  ]);
  return [
    ...(await table(["NODE", "STATE", "WORKERS", "BUSY", "LOAD/CPUS", "CODEX", "LAST SEEN"], rows)),
    ...nodes.flatMap(({ problem }) => (problem ? paint("yellow", oneLine(problem)) : [])),
  ];
}

async function nodeView(node: ClusterNode): Promise<string[]> {
  const { musterVersion, platform, load, unsentMail, commands = [] } = node;
  const free = load && `${(load.freeMemoryBytes / 2 ** 30).toFixed(1)} GiB free`;
  const rows = commands.map(({ name, description }) => [name, description]);
  return [
    ...(await nodesView([node])),
    ...(free ? [oneLine(`Muster ${musterVersion} on ${platform}, ${free}, unsent mail: ${unsentMail}.`)] : []),
    ...(rows.length > 0 ? await table(["COMMAND", ""], rows) : ["It offers no commands."]),
  ];
}

function tellEnd({ command, exitCode, timedOut, stderr, truncated }: CommandResult): void {
  if (stderr) notice(stderr.trimEnd());
  if (truncated) notice("Only the end of the output is shown.", "dim");
  if (exitCode !== 0)
    notice(`${command} ${timedOut ? "ran out of time" : `ended with ${exitCode ?? "a signal"}`}.`, "red");
}

export function addNodeCommands(program: Command): void {
  const nodes = addCommand(program, "nodes", "List the cluster's nodes", "nodes", "nodes invoke b disk").action(
    async (_flags: object, command: Command) => {
      const list = await withGateway((muster) => muster.nodes.list());
      await show(command, list, () => nodesView(list.nodes));
    },
  );

  addCommand(nodes, "describe <node>", "Show a node and the commands that it offers", "nodes describe b").action(
    async (node: string, _flags: object, command: Command) => {
      const described = await withGateway((muster) => muster.nodes.describe({ node }));
      await show(command, described, nodeView);
      if (described.stale) process.exitCode = 1;
    },
  );

  addCommand(
    nodes,
    "invoke <node> <command>",
    "Run a command that the node's config lists",
    "nodes invoke b disk",
  ).action(async (node: string, name: string, _flags: object, command: Command) => {
    const result = await withGateway((muster) => muster.nodes.invoke({ node, command: name }));
    await show(command, result, ({ stdout }) => (stdout ? [inert(stdout.trimEnd())] : []));
    if (!wantsJson(command)) tellEnd(result);
    if (result.exitCode !== 0) process.exitCode = 1;
  });

  addCommand(nodes, "forget <node>", "Drop a node that is gone for good, and free its name", "nodes forget b").action(
    async (node: string, _flags: object, command: Command) => {
      const forgotten = await withGateway((muster) => muster.nodes.forget({ node }));
      await show(command, forgotten, ({ name }) => [inert(`Forgot node ${name}.`)]);
    },
  );
}
