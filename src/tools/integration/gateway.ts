import * as z from "zod";
import { version } from "../../../package.json";
import type { Receipt, Tool } from "../../protocol/entities.ts";
import { Id } from "../../protocol/fields.ts";
import { defineTool, type ToolContext, type ToolDefinition } from "../../toolkit/define.ts";
import { withoutSecrets } from "../../toolkit/secrets.ts";
import { required } from "../arguments.ts";
import type { Services } from "../services.ts";

const RECEIPTS = 5;

/** Tools by verdict. A row for each would be cut off by Codex where a server has a hundred. */
function grouped(tools: Tool[]): object[] {
  const groups = new Map<string, Pick<Tool, "server" | "exposure" | "evidence" | "cause"> & { names: string[] }>();
  for (const { server, exposure, evidence, cause, name } of tools) {
    const key = JSON.stringify([server, exposure, evidence, cause]);
    const group = groups.get(key) ?? { server, exposure, evidence, cause, names: [] };
    groups.set(key, group);
    group.names.push(name);
  }
  return [...groups.values()];
}

const brief = (receipt: Receipt): object => ({ ...receipt, tools: grouped(receipt.tools) });

function status({ host, roster }: Services, { caller }: ToolContext): object {
  const workers = roster.all();
  return {
    version,
    now: new Date().toISOString(),
    you: caller.name,
    lead: roster.withId(caller.id)?.describe().lead,
    youLead: workers.filter(({ record }) => record.lead?.id === caller.id).map(({ name }) => name),
    workers: workers.length,
    busy: workers.filter(({ runs }) => runs.isBusy).length,
    approvalsPending: host.approvals.list().length,
    warnings: host.tools.warnings(),
  };
}

export function gateway(services: Services): ToolDefinition {
  return defineTool({
    name: "gateway",
    description:
      "Ask Muster's gateway for its status, its config (read-only), how each tool reaches a model, or refresh receipts. refresh reloads the MCP tools of workers that you lead; retire ends one of them.",
    input: z.strictObject({
      action: z.enum(["status", "config", "tools", "receipts", "refresh", "retire"]),
      worker: Id.optional().describe("By default you; for refresh, all that you lead"),
      servers: z.array(Id).max(100).optional().describe("For refresh; by default all"),
      revision: Id.optional().describe("For refresh: the same one returns its receipt"),
    }),
    defer: true,
    async run(input, context) {
      const { action, worker = context.caller.name, servers, revision } = input;
      switch (action) {
        case "status":
          return status(services, context);
        case "config":
          return withoutSecrets(services.host.config());
        case "tools": {
          const view = await services.call("workers.tools", { worker }, context);
          return { ...view, tools: grouped(view.tools) };
        }
        case "receipts": {
          const { receipts } = await services.call("receipts.list", { worker, limit: RECEIPTS }, context);
          return { receipts: receipts.map(brief) };
        }
        case "refresh": {
          const { receipts } = await services.call(
            "workers.refresh",
            { worker: input.worker, servers, revision },
            context,
          );
          return { receipts: receipts.map(brief) };
        }
        case "retire":
          return {
            retired: (await services.call("workers.retire", { worker: required(input, "worker") }, context)).name,
          };
      }
    },
  });
}
