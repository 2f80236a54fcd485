import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { readFrom } from "../../support/files.ts";
import { isTable, jsonIn, listOf, tableOf, textOf, type Table } from "../../support/records.ts";
import { changeOfTools, changesOfItem, type Change } from "../changes.ts";
import type { Descriptions } from "../code-mode.ts";
import { UNREADABLE, type Payloads } from "./payloads.ts";
import { ShardDecoder } from "./shard.ts";

// A record does not say what it is, and most are prompts that need not be parsed. Their first bytes tell.
const OPENING_BYTES = 256;
const REQUEST = /^\{(?:"type":"response\.create",)?"model":/;
const DECLARING_ITEM =
  /^\{"type":"(?:additional_tools"|tool_search_output"|message",(?:"id":"[^"]*",)?"role":"developer")/;

const idOf = (reference: unknown): string => textOf(tableOf(reference).raw_payload_id) ?? "";

/**
 * Schema 3: compressed shards. A request's items are taken from its prepared prompt, which lists all of them even
 * where the request continues an untraced WebSocket warm-up, and says who wrote each text.
 */
export class ShardPayloads implements Payloads {
  readonly #folder: string;
  readonly #descriptions: () => Descriptions;
  readonly #items: Map<string, Change[]>;
  readonly #requestTools = new Map<string, Change>();
  #shard: { name: string; offset: number; decoder: ShardDecoder } | undefined;
  #spent: string[] = [];

  constructor(folder: string, descriptions: () => Descriptions, memory: unknown) {
    this.#folder = folder;
    this.#descriptions = descriptions;
    this.#items = new Map(memory as [string, Change[]][] | undefined);
  }

  changesOf(started: Table): Change[] {
    // The prompt's parts are written after the request's own record, so having that one is not enough.
    this.#decodeNewBytes();
    const tools = this.#requestTools.get(idOf(started.request_payload));
    const parts = listOf(tableOf(started.prepared_prompt_payload).parts);
    if (!tools || parts.length === 0 || parts.some((part) => tableOf(part).shard === undefined)) return UNREADABLE;
    return [tools, ...parts.flatMap((part) => this.#items.get(idOf(part)) ?? [])];
  }

  note(event: Table): void {
    this.#requestTools.delete(idOf(event.request_payload));
  }

  memory(): [string, Change[]][] {
    return [...this.#items];
  }

  get hasSpentFiles(): boolean {
    return this.#spent.length > 0;
  }

  release(): void {
    for (const name of this.#spent.splice(0)) rmSync(join(this.#folder, name), { force: true });
  }

  #decodeNewBytes(): void {
    const names = readdirSync(this.#folder).filter(
      (name) => name.endsWith(".zst") && name >= (this.#shard?.name ?? ""),
    );
    for (const name of names.toSorted()) {
      if (this.#shard?.name !== name) {
        if (this.#shard) this.#spent.push(this.#shard.name);
        this.#shard = { name, offset: 0, decoder: new ShardDecoder((id, body) => this.#keepFacts(id, body)) };
      }
      const bytes = readFrom(join(this.#folder, name), this.#shard.offset);
      this.#shard.offset += bytes.length;
      this.#shard.decoder.push(bytes);
    }
  }

  #keepFacts(id: string, body: Buffer): void {
    const opening = body.toString("latin1", 0, OPENING_BYTES);
    if (REQUEST.test(opening)) {
      const request = jsonIn(body.toString());
      if (isTable(request)) this.#requestTools.set(id, changeOfTools(request.tools, this.#descriptions()));
    } else if (DECLARING_ITEM.test(opening) && !this.#items.has(id)) {
      const item = jsonIn(body.toString());
      const changes = item === undefined ? UNREADABLE : changesOfItem(item, this.#descriptions());
      if (changes.length > 0) this.#items.set(id, changes);
    }
  }
}
