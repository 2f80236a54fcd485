import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ifPresent, readText } from "../../support/files.ts";
import { isTable, jsonIn } from "../../support/records.ts";
import type { Descriptions } from "../code-mode.ts";
import type { Observation } from "../declarations.ts";
import { Bundle } from "./bundle.ts";

/** Follows one thread's model requests under a `CODEX_ROLLOUT_TRACE_ROOT`. */
export class TraceReader {
  readonly #root: string;
  readonly #threadId: string;
  readonly #descriptions: () => Descriptions;
  readonly #bundles = new Map<string, Bundle>();

  constructor(root: string, threadId: string, descriptions: () => Descriptions) {
    this.#root = root;
    this.#threadId = threadId;
    this.#descriptions = descriptions;
  }

  get awaitingModelSince(): number | undefined {
    return [...this.#bundles.values()].findLast((bundle) => bundle.awaitingModelSince)?.awaitingModelSince;
  }

  get isDueForTruncation(): boolean {
    return [...this.#bundles.values()].some((bundle) => bundle.isDueForTruncation);
  }

  /** The requests that the model answered since the last call, oldest first. */
  read(): Observation[] {
    for (const name of this.#folders().filter((folder) => this.#isOurs(folder) && !this.#bundles.has(folder))) {
      const manifest = jsonIn(readText(join(this.#root, name, "manifest.json")));
      if (!isTable(manifest)) continue;
      this.#bundles.set(
        name,
        new Bundle(join(this.#root, name), this.#threadId, manifest.schema_version, this.#descriptions),
      );
    }
    return [...this.#bundles.values()].flatMap((bundle) => bundle.read()).toSorted((a, b) => a.sentAt - b.sentAt);
  }

  /** Deletes what has been read, and the traces of other root threads. Call it once the observations are stored. */
  release(isIdle: boolean, savesPosition = true): void {
    for (const bundle of this.#bundles.values()) bundle.release(isIdle, savesPosition);
    for (const name of this.#folders().filter((folder) => !this.#isOurs(folder))) {
      rmSync(join(this.#root, name), { recursive: true, force: true, maxRetries: 2 });
    }
  }

  #folders(): string[] {
    return ifPresent(() => readdirSync(this.#root)) ?? [];
  }

  #isOurs(folder: string): boolean {
    return folder.endsWith(`-${this.#threadId}`);
  }
}
