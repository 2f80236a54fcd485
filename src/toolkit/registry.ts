import type { Config } from "../protocol/config.ts";
import { MusterError } from "../protocol/errors.ts";
import type { Caller, RichResult, ToolContext, ToolDefinition } from "./define.ts";
import { runTool } from "./invoke.ts";

/** What Codex already does with tools of its own. */
const WORKSPACE_TOOLS = new Set(["read", "write", "edit", "apply_patch", "exec", "process", "update_plan"]);
/** Codex's rule. One bad name would fail `thread/start`. */
const TOOL_NAME = /^[a-zA-Z0-9_-]{1,128}$/;

/** The dynamic tools. Every question is answered from the config as it is at that moment. */
export class Registry {
  readonly #tools = new Map<string, ToolDefinition>();
  readonly #config: () => Config;

  constructor(config: () => Config) {
    this.#config = config;
  }

  add(...tools: ToolDefinition[]): void {
    for (const tool of tools) {
      if (!TOOL_NAME.test(tool.name)) {
        throw new MusterError(
          "invalid_tool",
          `${JSON.stringify(tool.name)} is not a tool name. Use 1 to 128 letters, digits, hyphens or underscores.`,
        );
      }
      // Code mode spells a hyphen as an underscore, and silently keeps one of two tools that then agree.
      const twin = [...this.#tools.keys()].find((name) => name.replaceAll("-", "_") === tool.name.replaceAll("-", "_"));
      if (twin)
        throw new MusterError("invalid_tool", `The tool name "${tool.name}" clashes with "${twin}". Choose another.`);
      this.#tools.set(tool.name, tool);
    }
  }

  available(caller: Caller): ToolDefinition[] {
    const config = this.#config();
    return [...this.#tools.values()].filter(({ name }) => this.obstacleTo(name, caller, config) === undefined);
  }

  /** The tools that the profile allows, available or not. */
  namesInProfile(): string[] {
    const config = this.#config();
    return [...this.#tools.keys()].filter((name) => !isLeftToCodex(name, config));
  }

  /** Why a tool cannot be called now, if it cannot. */
  obstacleTo(name: string, caller: Caller, config = this.#config()): string | undefined {
    const tool = this.#tools.get(name);
    if (config.codexDynamicToolsExclude.includes(name)) return "It is excluded by codexDynamicToolsExclude.";
    if (isLeftToCodex(name, config)) return "Under the native-first profile, Codex's own tool does this.";
    return tool ? tool.needs?.(config, caller) : "There is no such tool.";
  }

  warnings(): string[] {
    const unmatched = this.#config().codexDynamicToolsExclude.filter(
      (name) => !this.#tools.has(name) && !WORKSPACE_TOOLS.has(name),
    );
    return unmatched.map((name) => `codexDynamicToolsExclude names "${name}", which is not a tool of this gateway.`);
  }

  isReadOnly(name: string): boolean {
    return this.#tools.get(name)?.readOnly === true;
  }

  async call(name: string, input: unknown, context: ToolContext): Promise<RichResult> {
    const tool = this.#tools.get(name);
    const obstacle = this.obstacleTo(name, context.caller);
    if (!tool || obstacle) throw new MusterError("tool_unavailable", `${name} cannot be called. ${obstacle}`);
    return runTool(tool, input, context);
  }
}

function isLeftToCodex(name: string, config: Config): boolean {
  return config.codexDynamicToolsProfile === "native-first" && WORKSPACE_TOOLS.has(name);
}
