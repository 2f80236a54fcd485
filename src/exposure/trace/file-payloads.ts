import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import { readText } from "../../support/files.ts";
import { isTable, jsonIn, listOf, tableOf, textOf, type Table } from "../../support/records.ts";
import { changeOfTools, changesOfItem, type Change } from "../changes.ts";
import type { Descriptions } from "../code-mode.ts";
import { UNREADABLE, type Payloads } from "./payloads.ts";

/** Over WebSocket a request holds only the items that are new since the response it names. */
interface Chain {
  callId?: unknown;
  responseId?: unknown;
  changes: Change[];
}

/** Schema 1: one JSON file for each payload. */
export class FilePayloads implements Payloads {
  readonly #folder: string;
  readonly #descriptions: () => Descriptions;
  #chain: Chain;
  #spent: string[] = [];

  constructor(folder: string, descriptions: () => Descriptions, memory: unknown) {
    this.#folder = folder;
    this.#descriptions = descriptions;
    this.#chain = (memory as Chain | undefined) ?? { changes: [] };
  }

  changesOf(started: Table): Change[] {
    const file = this.#fileOf(started.request_payload);
    const request = jsonIn(file && readText(file));
    const descriptions = this.#descriptions();
    const { input, tools, previous_response_id: previous } = tableOf(request);
    const earlier = previous ? (previous === this.#chain.responseId ? this.#chain.changes : UNREADABLE) : [];
    const changes = isTable(request)
      ? [...earlier, ...listOf(input).flatMap((item) => changesOfItem(item, descriptions))]
      : UNREADABLE;
    this.#chain = { callId: started.inference_call_id, changes };
    return [changeOfTools(tools, descriptions), ...changes];
  }

  note(event: Table): void {
    if (event.type === "inference_completed" && event.inference_call_id === this.#chain.callId) {
      this.#chain.responseId = event.response_id;
    }
    this.#spent.push(...Object.values(event).flatMap((value) => this.#fileOf(value) ?? []));
  }

  memory(): Chain {
    return this.#chain;
  }

  get hasSpentFiles(): boolean {
    return this.#spent.length > 0;
  }

  release(): void {
    for (const file of this.#spent.splice(0)) rmSync(file, { force: true });
  }

  #fileOf(reference: unknown): string | undefined {
    const path = textOf(tableOf(reference).path);
    return path && join(this.#folder, basename(path));
  }
}
