import type { Table } from "../../support/records.ts";
import type { Change } from "../changes.ts";

/** How one trace schema stores request bodies. */
export interface Payloads {
  /** The changes that make up the whole logical request of an `inference_started` event. */
  changesOf(started: Table): Change[];
  /** Told of every event, in order, after `changesOf`. */
  note(event: Table): void;
  /** What a later reader needs once `release` has deleted what was read. It holds tool facts only. */
  memory(): unknown;
  readonly hasSpentFiles: boolean;
  release(): void;
}

export const UNREADABLE: Change[] = [{ kind: "unreadable" }];
