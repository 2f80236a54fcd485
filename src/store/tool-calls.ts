import type { Database } from "./database.ts";

export interface CallKey {
  workerId: string;
  turnId: string;
  callId: string;
}

const WHERE = "WHERE worker_id = ? AND turn_id = ? AND call_id = ?";
const valuesOf = ({ workerId, turnId, callId }: CallKey): string[] => [workerId, turnId, callId];

/** Codex sends an unanswered call again to the next connection. This remembers which ones were begun. */
export class ToolCallStore {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /**
   * Returns false for a call that was begun before. A power cut ends the controller too, and nothing is sent again:
   * so none of this needs to be synced.
   */
  begin(key: CallKey): boolean {
    return this.#db.run("INSERT OR IGNORE INTO tool_calls VALUES (?, ?, ?, NULL)", ...valuesOf(key)) > 0;
  }

  /** `undefined` for a call that never finished. */
  resultOf(key: CallKey): string | undefined {
    const sql = `SELECT result FROM tool_calls ${WHERE}`;
    return this.#db.all<{ result: string | null }>(sql, ...valuesOf(key))[0]?.result ?? undefined;
  }

  finish(key: CallKey, result: string): void {
    this.#db.run(`UPDATE tool_calls SET result = ? ${WHERE}`, result, ...valuesOf(key));
  }

  forgetTurn(workerId: string, turnId: string): void {
    this.#db.run("DELETE FROM tool_calls WHERE worker_id = ? AND turn_id = ?", workerId, turnId);
  }
}
