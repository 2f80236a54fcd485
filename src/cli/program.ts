import type { Command } from "commander";
import { version } from "../../package.json";
import { addApprovalCommands } from "./commands/approvals.ts";
import { addCheckCommands } from "./commands/check.ts";
import { addCronCommands } from "./commands/cron.ts";
import { addDemoCommand } from "./commands/demo.ts";
import { addEventCommands } from "./commands/events.ts";
import { addGatewayCommands } from "./commands/gateway.ts";
import { addInboxCommands } from "./commands/inbox.ts";
import { addMcpCommand } from "./commands/mcp.ts";
import { addNodeCommands } from "./commands/nodes.ts";
import { addRecordCommands } from "./commands/records.ts";
import { addRefreshCommands } from "./commands/refresh.ts";
import { addRunCommands } from "./commands/runs.ts";
import { addTerminalCommands } from "./commands/terminal.ts";
import { addWorkerCommands } from "./commands/workers.ts";
import { Parser } from "./parser.ts";

export function createProgram(): Command {
  const program = new Parser("muster")
    .description("Run long-lived Codex workers, refresh their tools live, and prove which tools each model has.")
    .version(version)
    .option("--json", "print one JSON value")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
    .exitOverride();
  addDemoCommand(program);
  addCheckCommands(program);
  addRunCommands(program);
  addWorkerCommands(program);
  addRefreshCommands(program);
  addInboxCommands(program);
  addRecordCommands(program);
  addApprovalCommands(program);
  addEventCommands(program);
  addCronCommands(program);
  addTerminalCommands(program);
  addNodeCommands(program);
  addGatewayCommands(program);
  addMcpCommand(program);
  return program;
}
