-- Times are milliseconds since 1970, UTC. JSON is text, exactly as users wrote its numbers and ordered its keys.

CREATE TABLE events (id INTEGER PRIMARY KEY, topic TEXT NOT NULL) STRICT;

CREATE TABLE activity (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    summary TEXT NOT NULL
) STRICT;

CREATE TABLE settings (id INTEGER PRIMARY KEY CHECK (id = 1), json TEXT NOT NULL) STRICT;

CREATE TABLE actors (name TEXT PRIMARY KEY, json TEXT NOT NULL) STRICT;

-- A token that has an expiry belongs to one run of a method.
CREATE TABLE tokens (hash BLOB PRIMARY KEY, name TEXT NOT NULL, actor TEXT NOT NULL, expires_at INTEGER) STRICT;

-- One row is both a pair of the ledger and, if it has a status, an item of the queue.
CREATE TABLE proposals (
    id INTEGER PRIMARY KEY,
    method_id TEXT NOT NULL,
    mode TEXT NOT NULL,
    key TEXT,
    subject_hash BLOB,
    proposed_by TEXT NOT NULL,
    proposed_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    revision INTEGER NOT NULL DEFAULT 0,
    status TEXT,
    verdict TEXT,
    resolution TEXT,
    resolved_by TEXT,
    resolved_at INTEGER,
    unacked INTEGER NOT NULL DEFAULT 0,
    owner TEXT,
    due_at INTEGER,
    intent TEXT,
    subject TEXT,
    proposed TEXT NOT NULL,
    reasoning TEXT,
    context TEXT,
    trace TEXT,
    edited TEXT,
    edited_fields TEXT NOT NULL DEFAULT '[]',
    final TEXT,
    actual TEXT,
    output TEXT,
    reason TEXT,
    error TEXT,
    notes TEXT,
    ack_error TEXT
) STRICT;
CREATE INDEX proposals_by_status ON proposals (status, id) WHERE status IS NOT NULL;
CREATE INDEX proposals_by_method ON proposals (method_id, id);
CREATE INDEX proposals_by_subject ON proposals (method_id, subject_hash) WHERE resolution IS NULL;
CREATE INDEX proposals_by_key ON proposals (key) WHERE resolution IS NULL AND key IS NOT NULL;
CREATE INDEX proposals_by_expiry ON proposals (expires_at) WHERE resolution IS NULL AND intent IS NULL;
CREATE INDEX proposals_leased ON proposals (due_at) WHERE owner IS NOT NULL;
CREATE INDEX proposals_unacked ON proposals (id) WHERE unacked;
CREATE INDEX proposals_resolved ON proposals (resolved_at) WHERE status IS NOT NULL AND resolved_at IS NOT NULL;

CREATE TABLE idempotency_keys (
    method_id TEXT NOT NULL,
    key TEXT NOT NULL,
    request_hash BLOB NOT NULL,
    outcome TEXT NOT NULL,
    proposal_id INTEGER,
    expires_at INTEGER NOT NULL,
    PRIMARY KEY (method_id, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX idempotency_keys_by_expiry ON idempotency_keys (expires_at);

-- Every run of a method for a person, whether or not anything had been proposed.
CREATE TABLE invocations (
    id INTEGER PRIMARY KEY,
    method_id TEXT NOT NULL,
    actor TEXT NOT NULL,
    at INTEGER NOT NULL,
    proposal_id INTEGER,
    -- Kept here only if no pair keeps it.
    input TEXT
) STRICT;

CREATE TABLE claims (actor TEXT PRIMARY KEY, item_id INTEGER NOT NULL UNIQUE, until INTEGER NOT NULL) STRICT;

CREATE TABLE drafts (
    actor TEXT NOT NULL,
    item_id INTEGER NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (actor, item_id)
) STRICT;

CREATE TABLE queue_counts (
    status TEXT NOT NULL,
    method_id TEXT NOT NULL,
    n INTEGER NOT NULL,
    PRIMARY KEY (status, method_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE method_counts (
    method_id TEXT NOT NULL,
    hour INTEGER NOT NULL,
    total INTEGER NOT NULL,
    agree INTEGER NOT NULL,
    disagree INTEGER NOT NULL,
    skip INTEGER NOT NULL,
    expired INTEGER NOT NULL,
    queued INTEGER NOT NULL,
    approved INTEGER NOT NULL,
    edited INTEGER NOT NULL,
    human INTEGER NOT NULL,
    covered INTEGER NOT NULL,
    PRIMARY KEY (method_id, hour)
) STRICT, WITHOUT ROWID;

-- kind 'field' counts edits by field name; kind 'wait' counts reviews by seconds waited.
CREATE TABLE method_histograms (
    method_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    hour INTEGER NOT NULL,
    value ANY NOT NULL,
    n INTEGER NOT NULL,
    PRIMARY KEY (method_id, kind, hour, value)
) STRICT, WITHOUT ROWID;

-- Table N keeps its rows in `t<N>`, and field M in its column `f<M>`, so that no user's name enters SQL.
CREATE TABLE tables (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    folded TEXT NOT NULL UNIQUE,
    rows INTEGER NOT NULL DEFAULT 0,
    last_row INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL
) STRICT;

CREATE TABLE fields (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    table_id INTEGER NOT NULL REFERENCES tables ON DELETE CASCADE,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    required INTEGER NOT NULL,
    options TEXT NOT NULL,
    target INTEGER
) STRICT;
CREATE INDEX fields_by_table ON fields (table_id);

CREATE TABLE imports (
    table_id INTEGER NOT NULL REFERENCES tables ON DELETE CASCADE,
    fingerprint TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (table_id, fingerprint)
) STRICT, WITHOUT ROWID;

CREATE TABLE ai_columns (
    field_id INTEGER PRIMARY KEY REFERENCES fields ON DELETE CASCADE,
    question TEXT NOT NULL,
    sources TEXT NOT NULL,
    advisory INTEGER NOT NULL,
    -- Goes up whenever the examples change.
    lesson INTEGER NOT NULL DEFAULT 0,
    -- The lesson and the model that all waiting cells were last scored with.
    scored_lesson INTEGER NOT NULL DEFAULT 0,
    scored_model TEXT,
    -- The engine whose built-in judge is at work on it.
    owner TEXT,
    due_at INTEGER,
    -- Why the last run stopped early, and when to try again.
    problem TEXT,
    retry_at INTEGER
) STRICT;

CREATE TABLE cells (
    field_id INTEGER NOT NULL REFERENCES ai_columns ON DELETE CASCADE,
    row_id INTEGER NOT NULL,
    status TEXT NOT NULL,
    revision INTEGER NOT NULL DEFAULT 0,
    suggestion TEXT,
    confidence REAL,
    runners_up TEXT,
    decision_id INTEGER,
    set_by TEXT,
    by_person INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    updated_at INTEGER NOT NULL,
    -- The engine that is asking for it. Nobody else asks before `due_at`.
    owner TEXT,
    due_at INTEGER,
    -- Cells are filled in row order, but reviewed evenly across the table (Fibonacci hashing): files are
    -- often sorted, and a run of rows that are all alike teaches little.
    position INTEGER GENERATED ALWAYS AS (iif(status = 'review', (row_id * 2654435761) % 4294967296, row_id)),
    PRIMARY KEY (field_id, row_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX cells_by_status ON cells (field_id, status, position);
CREATE INDEX cells_leased ON cells (owner) WHERE owner IS NOT NULL;

CREATE TABLE cell_counts (
    field_id INTEGER NOT NULL REFERENCES ai_columns ON DELETE CASCADE,
    status TEXT NOT NULL,
    n INTEGER NOT NULL,
    PRIMARY KEY (field_id, status)
) STRICT, WITHOUT ROWID;
CREATE TRIGGER cell_added AFTER INSERT ON cells BEGIN
    UPDATE cell_counts SET n = n + 1 WHERE field_id = new.field_id AND status = new.status;
END;
CREATE TRIGGER cell_removed AFTER DELETE ON cells BEGIN
    UPDATE cell_counts SET n = n - 1 WHERE field_id = old.field_id AND status = old.status;
END;
CREATE TRIGGER cell_moved AFTER UPDATE OF status ON cells WHEN old.status <> new.status BEGIN
    UPDATE cell_counts SET n = n - 1 WHERE field_id = old.field_id AND status = old.status;
    UPDATE cell_counts SET n = n + 1 WHERE field_id = new.field_id AND status = new.status;
END;

-- A person's decision on a cell, with the cell as it was, for undo.
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    field_id INTEGER NOT NULL REFERENCES ai_columns ON DELETE CASCADE,
    row_id INTEGER NOT NULL,
    actor TEXT NOT NULL,
    at INTEGER NOT NULL,
    suggestion TEXT,
    confidence REAL,
    value TEXT,
    -- NULL if the judge had suggested nothing.
    accepted INTEGER,
    cell_before TEXT NOT NULL,
    value_before TEXT
) STRICT;
CREATE INDEX reviews_by_cell ON reviews (field_id, row_id);

CREATE TABLE review_counts (
    field_id INTEGER NOT NULL REFERENCES ai_columns ON DELETE CASCADE,
    hour INTEGER NOT NULL,
    accepted INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    PRIMARY KEY (field_id, hour)
) STRICT, WITHOUT ROWID;

CREATE TABLE decision_log (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The id of the first of the request's answers, which stand together.
    decision_id INTEGER NOT NULL,
    at INTEGER NOT NULL,
    use TEXT NOT NULL,
    actor TEXT NOT NULL,
    model TEXT NOT NULL,
    question_key TEXT NOT NULL,
    question_type TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    value TEXT NOT NULL,
    confidence REAL NOT NULL,
    status TEXT NOT NULL,
    outcome TEXT
) STRICT;
CREATE INDEX decision_log_by_time ON decision_log (at);

CREATE TABLE usage (day INTEGER PRIMARY KEY, requests INTEGER NOT NULL) STRICT;

-- `key` is the SHA-256 of the encoder's name and the text; `vector` is little-endian f32.
CREATE TABLE encodings (key BLOB PRIMARY KEY, vector BLOB NOT NULL) STRICT;
