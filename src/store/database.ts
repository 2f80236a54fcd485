import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from "@photostructure/sqlite";
import { messageOf, MusterError } from "../protocol/errors.ts";
import { migrations } from "./migrations.ts";

type Value = string | number | null;

/** SQLite's fixed texts for its result codes. The driver leaves the code itself off the errors of queries. */
const SQLITE = {
  busy: "database is locked",
  ioError: "disk I/O error",
  corrupt: "database disk image is malformed",
  full: "database or disk is full",
  cannotOpen: "unable to open database file",
  notADatabase: "file is not a database",
};

const resultOf = (error: unknown): string | undefined =>
  Object.values(SQLITE).find((text) => messageOf(error).includes(text));

function explain(cause: unknown, file: string): unknown {
  const because = `(${messageOf(cause)})`;
  switch (resultOf(cause)) {
    case SQLITE.full:
      return new MusterError(
        "storage_full",
        `The disk that holds ${file} is full, and nothing was stored. Free some space and try again.`,
        { cause },
      );
    case SQLITE.ioError:
    case SQLITE.cannotOpen:
      return new MusterError(
        "storage_failed",
        `${file} cannot be written ${because}. Check the disk's free space and the folder's permissions.`,
        { cause },
      );
    case SQLITE.corrupt:
    case SQLITE.notADatabase:
      return new MusterError(
        "database_damaged",
        `${file} is damaged ${because}. Restore it from a backup, or move it away to start with no workers; Muster has not changed it.`,
        { cause },
      );
    default:
      return cause;
  }
}

/** Takes a lock that the system frees when this process ends, however it ends. Returns its release, if it was free. */
export function tryLock(file: string): (() => void) | undefined {
  const lock = new DatabaseSync(file);
  try {
    lock.exec("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE");
    return () => lock.close();
  } catch (error) {
    lock.close();
    if (resultOf(error) === SQLITE.busy) return undefined;
    throw explain(error, file);
  }
}

export class Database {
  readonly #file: string;
  readonly #sqlite: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();

  constructor(file: string) {
    this.#file = file;
    this.#sqlite = this.#explained(() => new DatabaseSync(file, { timeout: 5000 }));
    try {
      this.#migrate();
    } catch (error) {
      this.#sqlite.close();
      throw error;
    }
  }

  /** Returns how many rows were changed. */
  run(sql: string, ...values: Value[]): number {
    return Number(this.#explained(() => this.#prepared(sql).run(...values)).changes);
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#explained(() => this.#prepared(sql).all(...values)) as Row[];
  }

  /** For queries that select one JSON column, `body`. */
  bodies<Body>(sql: string, ...values: Value[]): Body[] {
    return this.all<{ body: string }>(sql, ...values).map(({ body }) => JSON.parse(body) as Body);
  }

  /** All or nothing. It survives a crash of the gateway, but the last ones may not survive a power cut. */
  transaction<T>(work: () => T): T {
    if (this.#sqlite.isTransaction) return work();
    this.run("BEGIN IMMEDIATE");
    try {
      const result = work();
      this.run("COMMIT");
      return result;
    } finally {
      if (this.#sqlite.isTransaction) this.run("ROLLBACK");
    }
  }

  /** A transaction that is on the disk when this returns: for what is acknowledged, and for intent before an effect. */
  durably<T>(work: () => T): T {
    if (this.#sqlite.isTransaction) return work();
    this.#exec("PRAGMA synchronous = FULL");
    try {
      return this.transaction(work);
    } finally {
      this.#exec("PRAGMA synchronous = NORMAL");
    }
  }

  close(): void {
    try {
      // The handle lingers until its statements are collected, so this is not left to it.
      this.#sqlite.exec("PRAGMA wal_checkpoint(TRUNCATE)");
    } catch {
      // The log stays, and the next gateway reads it.
    }
    this.#sqlite.close();
  }

  #migrate(): void {
    const version = this.all<{ user_version: number }>("PRAGMA user_version")[0]?.user_version ?? 0;
    if (version > migrations.length) {
      throw new MusterError(
        "database_too_new",
        `${this.#file} was written by a later version of Muster. Upgrade Muster to open it.`,
      );
    }
    this.#exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608");
    for (const [index, migration] of [...migrations.entries()].slice(version)) {
      this.durably(() => this.#exec(`${migration}; PRAGMA user_version = ${index + 1}`));
    }
  }

  #exec(sql: string): void {
    this.#explained(() => this.#sqlite.exec(sql));
  }

  #prepared(sql: string): StatementSyncInstance {
    const statement = this.#statements.get(sql) ?? this.#sqlite.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #explained<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw explain(error, this.#file);
    }
  }
}
