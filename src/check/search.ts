import { changeOfTools, changesOfItem } from "../exposure/changes.ts";
import type { Descriptions } from "../exposure/code-mode.ts";
import { fold, type Declarations } from "../exposure/declarations.ts";
import { codeModeName, wireKey, type WireName } from "../exposure/wire-names.ts";
import { runScript, say, searchTools, toolResults, type ModelRequest, type ResponseItem } from "../offline/items.ts";
import type { Script } from "../offline/scripted-model.ts";
import { MusterError } from "../protocol/errors.ts";
import { jsonIn, listOf, tableOf, textOf } from "../support/records.ts";

/** A tool as the model got it. In code mode it has no `parameters`, and its description ends with a signature. */
export interface Given {
  description: string;
  parameters?: unknown;
  bytes: number;
}

export interface Quarry {
  /** Words for `tool_search`. */
  words: string[];
  toolCount: number;
  /** About how large the definitions are. */
  bytes: number;
  descriptions: Descriptions;
}

export const MOST_OUTPUT_TOKENS = 10_000_000;
/** Codex cuts a script's output at 1 MiB. */
const BYTES_PER_SCRIPT = 250_000;
/** Codex's own deferred tools compete for a place in the results. */
const SPARE_RESULTS = 200;

const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

/** The names come first, so that they survive should the definitions be cut. */
const listingScript = (share: number, shares: number): string => `// @exec: {"max_output_tokens": ${MOST_OUTPUT_TOKENS}}
const share = ALL_TOOLS.filter((_, index) => index % ${shares} === ${share});
const lines = [share.map(({ name }) => name), ...share.map(({ name, description }) => ({ name, description }))];
text(lines.map((line) => "\\n" + JSON.stringify(line)).join(""));`;

function parsedLines(text: string): unknown[] {
  return text
    .split("\n")
    .map(jsonIn)
    .filter((value) => value !== undefined);
}

/** Plays a model that searches for every tool and calls none. It keeps what Codex gave it. */
export class Search {
  /** The wire keys that `tool_search` returned, and the names that a script listed. */
  readonly found = new Set<string>();
  readonly #given = new Map<string, Given>();
  #first: { declarations: Declarations; bytes: number } | undefined;
  #unansweredScripts = 0;

  /** The first request. This throws unless Codex sent one and ran each script. */
  get first(): { declarations: Declarations; bytes: number } {
    if (this.#first && this.#unansweredScripts <= 0) return this.#first;
    const problem = this.#first ? "did not run the script that lists its tools" : "sent no model request";
    throw new MusterError("check_turn_failed", `Codex ${problem}, so nothing is known of what the model gets.`);
  }

  givenAs(tool: WireName): Given | undefined {
    return this.#given.get(wireKey(tool)) ?? this.#given.get(codeModeName(tool));
  }

  hasFound(tool: WireName): boolean {
    return this.found.has(wireKey(tool)) || this.found.has(codeModeName(tool));
  }

  /** The script for one turn. `onDone` is called once all is known, which is before the turn ends. */
  script(quarry: Quarry, onDone?: () => void): Script {
    let requests = 0;
    return (request) => {
      requests++;
      const calls = requests === 1 ? this.#callsFor(request, quarry) : [];
      if (requests === 2) this.#readResults(request);
      if (calls.length > 0) return calls;
      onDone?.();
      return [say("Done.")];
    };
  }

  #callsFor(request: ModelRequest, { words, toolCount, bytes, descriptions }: Quarry): ResponseItem[] {
    const { body, input } = request;
    const changes = [
      changeOfTools(body.tools, descriptions),
      ...input.flatMap((item) => changesOfItem(item, descriptions)),
    ];
    const declarations = fold(changes);
    if (!declarations) return [];
    this.#first ??= { declarations, bytes: request.bytes };
    for (const specs of [body.tools, ...input.map((item) => item.type === "additional_tools" && item.tools)])
      this.#keep(specs);
    if (toolCount === 0) return [];
    const hasScripts = declarations.codeMode.length > 0 || declarations.search === "exec";
    const shares = hasScripts ? Math.ceil((bytes + 1) / BYTES_PER_SCRIPT) : 0;
    this.#unansweredScripts = shares;
    return [
      ...Array.from({ length: shares }, (_, share) => runScript(listingScript(share, shares))),
      ...(declarations.search === "tool_search" ? [searchTools(words.join(" "), toolCount + SPARE_RESULTS)] : []),
    ];
  }

  #readResults(request: ModelRequest): void {
    for (const item of request.input.filter(({ type }) => type === "tool_search_output")) {
      for (const name of this.#keep(item.tools)) this.found.add(name);
    }
    // A large result makes Codex append a request to compact, which would pass for the start of a new turn.
    const others = { ...request, input: request.input.filter(({ type }) => type === "custom_tool_call_output") };
    for (const line of toolResults(others).flatMap(parsedLines)) {
      if (Array.isArray(line)) this.#unansweredScripts--;
      for (const name of listOf(line)) this.found.add(String(name));
      const { name, description } = tableOf(line);
      if (typeof name === "string" && typeof description === "string" && !this.#given.has(name)) {
        this.#given.set(name, { description, bytes: bytesOf(`### \`${name}\`\n${description}`) });
      }
    }
  }

  #keep(specs: unknown, namespace: string | null = null): string[] {
    return listOf(specs).flatMap((entry) => {
      const spec = tableOf(entry);
      const wireName = textOf(spec.name) ?? "";
      if (spec.type === "namespace") return this.#keep(spec.tools, wireName);
      const name = wireKey({ namespace, wireName });
      this.#given.set(name, {
        description: textOf(spec.description) ?? "",
        parameters: spec.parameters,
        bytes: bytesOf(spec),
      });
      return [name];
    });
  }
}
