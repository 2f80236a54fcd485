/** Applied in order; `user_version` counts them. A released entry is never edited: append another. */
export const migrations: string[] = [
  `
  CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;

  CREATE TABLE workers (id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, body TEXT NOT NULL) STRICT;

  CREATE TABLE exposure (worker_id TEXT PRIMARY KEY REFERENCES workers ON DELETE CASCADE, body TEXT NOT NULL) STRICT;

  CREATE TABLE runs (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    worker_id TEXT NOT NULL,
    key TEXT,
    is_open INTEGER NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (worker_id, key)
  ) STRICT;
  CREATE INDEX runs_of_worker ON runs (worker_id, seq);
  CREATE INDEX open_runs ON runs (worker_id, seq) WHERE is_open;

  CREATE TABLE messages (run_id TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT;

  CREATE TABLE tool_calls (
    worker_id TEXT NOT NULL REFERENCES workers ON DELETE CASCADE,
    turn_id TEXT NOT NULL,
    call_id TEXT NOT NULL,
    result TEXT,
    PRIMARY KEY (worker_id, turn_id, call_id)
  ) STRICT;

  CREATE TABLE events (seq INTEGER PRIMARY KEY AUTOINCREMENT, worker TEXT, run_id TEXT, body TEXT NOT NULL) STRICT;
  CREATE INDEX events_of_run ON events (run_id, seq) WHERE run_id IS NOT NULL;

  CREATE TABLE receipts (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    worker_id TEXT NOT NULL,
    worker TEXT NOT NULL,
    revision TEXT,
    step TEXT NOT NULL,
    body TEXT NOT NULL
  ) STRICT;
  CREATE INDEX receipts_of_worker ON receipts (worker, seq);
  CREATE INDEX receipts_of_revision ON receipts (worker_id, revision, seq) WHERE revision IS NOT NULL;
  CREATE INDEX open_receipts ON receipts (worker_id) WHERE step != 'closed';

  CREATE TABLE reports (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    sender_id TEXT NOT NULL,
    key TEXT,
    sender TEXT NOT NULL,
    recipient TEXT NOT NULL,
    in_inbox INTEGER NOT NULL,
    state TEXT NOT NULL,
    created_at TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (sender_id, recipient, key)
  ) STRICT;
  CREATE INDEX inbox ON reports (seq) WHERE in_inbox;

  CREATE TABLE outbox (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, node TEXT NOT NULL, body TEXT NOT NULL) STRICT;
  CREATE TABLE partial_mail (id TEXT PRIMARY KEY, base64 TEXT NOT NULL) STRICT;
  CREATE TABLE known_nodes (name TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT;

  CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    worker_id TEXT NOT NULL REFERENCES workers ON DELETE CASCADE,
    next_at INTEGER,
    body TEXT NOT NULL
  ) STRICT;
  CREATE INDEX jobs_of_worker ON jobs (worker_id);
  CREATE INDEX due_jobs ON jobs (next_at) WHERE next_at IS NOT NULL;

  CREATE TABLE sends (id TEXT PRIMARY KEY, changed_at INTEGER NOT NULL, body TEXT NOT NULL) STRICT;
  CREATE INDEX sends_by_age ON sends (changed_at);

  CREATE TABLE spawns (worker_id TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT;
  `,
];
