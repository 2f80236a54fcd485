import { codexCommand } from "../codex/binary.ts";
import type { ServerRequest } from "../codex/protocol.ts";
import { isAllowedByRules, type RuleCheck } from "../codex/rules.ts";
import { hasStockProfile, type Settings } from "../codex/settings.ts";
import { controllerEnv } from "./setup.ts";
import type { Worker } from "./worker.ts";

export function ruleCheckFor(worker: Worker, settings: Settings, signal: AbortSignal): RuleCheck {
  const { host, site } = worker;
  const codex = codexCommand(host.config().codex.command, host.layout.home);
  return { codex, env: { ...controllerEnv(worker), CODEX_HOME: site.home }, settings, signal };
}

/** Whether the request is for a command that the owner's own Codex would run unasked, by an `allow` rule. */
export async function isApprovedByRule(worker: Worker, { method, params }: ServerRequest): Promise<boolean> {
  if (method !== "item/commandExecution/requestApproval") return false;
  const { kind, command, networkApprovalContext, additionalPermissions } = params;
  const { sandbox, network } = worker.record.options;
  const wasNarrowed = sandbox === "read-only" || network === false;
  const isOrdinary = kind !== "humanCommand" && kind !== "writeStdin";
  if (!isOrdinary || !command || networkApprovalContext || additionalPermissions || wasNarrowed) return false;
  // Codex repeats its open requests to a new gateway before the adoption is complete.
  const settings = (worker.session ?? (await worker.exclusive(() => worker.session)))?.thread.settings;
  if (!settings || !hasStockProfile(settings)) return false;
  return isAllowedByRules(command, ruleCheckFor(worker, settings, worker.closing));
}
