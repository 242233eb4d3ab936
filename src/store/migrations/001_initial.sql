-- Times are milliseconds since 1970, UTC. JSON is text, exactly as users wrote its numbers and ordered its keys.

-- `about` is the item or the card that `happening` happened to.
CREATE TABLE events (id INTEGER PRIMARY KEY, topic TEXT NOT NULL, happening TEXT, about INTEGER) STRICT;

-- Webhook messages that no receiver has taken yet.
CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL,
    message_id TEXT NOT NULL,
    body TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    -- Nobody sends it before this. An engine that takes it moves this on, as its lease.
    due_at INTEGER NOT NULL,
    error TEXT
) STRICT;
CREATE INDEX deliveries_due ON deliveries (url, due_at, id);
CREATE INDEX deliveries_by_age ON deliveries (created_at);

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
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    method_id TEXT NOT NULL,
    mode TEXT NOT NULL,
    key TEXT,
    subject_hash INTEGER,
    proposed_by TEXT NOT NULL,
    is_control INTEGER NOT NULL,
    proposed_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    revision INTEGER NOT NULL DEFAULT 0,
    status TEXT,
    verdict TEXT,
    resolution TEXT,
    resolved_by TEXT,
    resolved_at INTEGER,
    is_bulk INTEGER NOT NULL DEFAULT 0,
    unacked INTEGER NOT NULL DEFAULT 0,
    owner TEXT,
    due_at INTEGER,
    -- Its input is null where it has the very text of `proposed`.
    intent TEXT,
    subject TEXT,
    proposed TEXT NOT NULL,
    reasoning TEXT,
    context TEXT,
    trace TEXT,
    edited TEXT,
    edited_fields TEXT NOT NULL DEFAULT '[]',
    -- These two are empty where they have the very text of `proposed`.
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
CREATE INDEX proposals_leased ON proposals (status IS 'scheduled', due_at, owner) WHERE owner IS NOT NULL;
CREATE INDEX proposals_unacked ON proposals (id) WHERE unacked;
CREATE INDEX proposals_graded ON proposals (method_id, resolved_at) WHERE verdict IN ('agree', 'disagree');
CREATE INDEX proposals_resolved ON proposals (resolved_at) WHERE status IS NOT NULL AND resolved_at IS NOT NULL;

-- The transcripts that a jewel attached to a pair. They stand apart, so that the queue never reads them.
CREATE TABLE traces (id INTEGER PRIMARY KEY, proposal_id INTEGER NOT NULL, json TEXT NOT NULL) STRICT;
CREATE INDEX traces_by_pair ON traces (proposal_id);

-- What a commit has left for jewels to do, and the engine that is to do it.
CREATE TABLE jewel_jobs (id INTEGER PRIMARY KEY, owner TEXT NOT NULL, work TEXT NOT NULL) STRICT;
CREATE INDEX jewel_jobs_by_owner ON jewel_jobs (owner);

CREATE TABLE idempotency_keys (
    method_id TEXT NOT NULL,
    key TEXT NOT NULL,
    request_hash BLOB NOT NULL,
    outcome TEXT NOT NULL,
    proposal_id INTEGER,
    expires_at INTEGER NOT NULL,
    -- The engine whose jewel is still at work on it.
    owner TEXT,
    PRIMARY KEY (method_id, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX idempotency_keys_by_expiry ON idempotency_keys (expires_at);

-- Each run of a method for a person for which nothing had been proposed. Who and when are kept as evidence.
CREATE TABLE invocations (
    id INTEGER PRIMARY KEY,
    method_id TEXT NOT NULL,
    actor TEXT NOT NULL,
    at INTEGER NOT NULL,
    proposal_id INTEGER,
    input TEXT NOT NULL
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

-- A row sums up 1 or 24 `hours`, from `hour` on. A pair counts in the hour in which it was resolved, or else proposed.
CREATE TABLE method_counts (
    method_id TEXT NOT NULL,
    hours INTEGER NOT NULL,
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
    histograms TEXT NOT NULL,
    PRIMARY KEY (method_id, hours, hour)
) STRICT;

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
    -- The manifest's judge that all waiting answers are from. Empty if they are from several.
    answered_by TEXT,
    -- The engine whose built-in judge is at work on it.
    owner TEXT,
    due_at INTEGER,
    -- Why the last run stopped early, and when to try again.
    problem TEXT,
    retry_at INTEGER,
    max_error REAL,
    -- The risk that attempts at a proof have used up. Nothing resets it.
    spent TEXT,
    -- The way to finish that looked cheapest, and the lesson and counts that it was made for.
    plan TEXT,
    planned_for TEXT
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
    -- Under 8000 a spot check, 16000 in a frozen set, and between them by what the cell would teach.
    turn INTEGER NOT NULL DEFAULT 9000,
    -- Cells are filled in row order. Within a turn they are reviewed evenly across the table (Fibonacci hashing):
    -- files are often sorted, and a run of rows that are all alike teaches little.
    position INTEGER GENERATED ALWAYS AS (
        iif(status = 'review', (turn << 32) + (row_id * 2654435761) % 4294967296, row_id)
    ),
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
    -- NULL unless it was the first decision on an answer of the judge, and made by itself.
    accepted INTEGER,
    cell_before TEXT NOT NULL,
    value_before TEXT,
    -- 'single', 'spot_check', 'bulk', or 'second_look' on a cell that had been set.
    kind TEXT NOT NULL,
    -- `frozen.upheld` as it was.
    upheld_before INTEGER
) STRICT;
CREATE INDEX reviews_by_cell ON reviews (field_id, row_id);
CREATE INDEX reviews_by_column ON reviews (field_id, id);

-- `band` is the lower end of a range of confidence, in percent.
CREATE TABLE review_counts (
    field_id INTEGER NOT NULL REFERENCES ai_columns ON DELETE CASCADE,
    hour INTEGER NOT NULL,
    band INTEGER NOT NULL,
    accepted INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    PRIMARY KEY (field_id, hour, band)
) STRICT, WITHOUT ROWID;

-- `value` is empty where no option fitted.
CREATE TABLE confusions (
    field_id INTEGER NOT NULL REFERENCES ai_columns ON DELETE CASCADE,
    hour INTEGER NOT NULL,
    suggestion TEXT NOT NULL,
    value TEXT NOT NULL,
    n INTEGER NOT NULL,
    PRIMARY KEY (field_id, hour, suggestion, value)
) STRICT, WITHOUT ROWID;

-- Options that were added to a column that had been reviewed, and when.
CREATE TABLE added_options (
    field_id INTEGER NOT NULL REFERENCES ai_columns ON DELETE CASCADE,
    name TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (field_id, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE proofs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    field_id INTEGER NOT NULL REFERENCES ai_columns ON DELETE CASCADE,
    state TEXT NOT NULL,
    json TEXT NOT NULL,
    -- The column's latest review when it was last saved.
    last_review INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX proofs_by_column ON proofs (field_id, id);

-- The built-in judge as it was when a set was frozen. `labels` is a JSON list, in the order of its weights.
CREATE TABLE models (
    proof_id INTEGER PRIMARY KEY REFERENCES proofs ON DELETE CASCADE,
    labels TEXT NOT NULL,
    bytes BLOB NOT NULL
) STRICT;

-- The answers that a proof stands for. Its set is numbered from 0 in the random order of the draw. Rows that its
-- certificate answered later have `later` set, and are numbered from 1 as they came; `drawn` marks their checks.
CREATE TABLE frozen (
    proof_id INTEGER NOT NULL REFERENCES proofs ON DELETE CASCADE,
    later INTEGER NOT NULL,
    number INTEGER NOT NULL,
    row_id INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    answer TEXT NOT NULL,
    drawn INTEGER NOT NULL DEFAULT 0,
    -- Whether people found the answer right. NULL until one has decided the cell.
    upheld INTEGER,
    PRIMARY KEY (proof_id, later, number)
) STRICT, WITHOUT ROWID;
CREATE INDEX frozen_by_row ON frozen (row_id, proof_id);
CREATE INDEX frozen_drawn ON frozen (proof_id, later, number) WHERE drawn;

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
    outcome TEXT,
    -- What an app's viewer chose in the end.
    chosen TEXT
) STRICT;
CREATE INDEX decision_log_by_time ON decision_log (at);

CREATE TABLE usage (day INTEGER PRIMARY KEY, requests INTEGER NOT NULL) STRICT;

-- `key` is the SHA-256 of the encoder's name and the text; `vector` is little-endian f32.
CREATE TABLE encodings (key BLOB PRIMARY KEY, vector BLOB NOT NULL) STRICT;

CREATE TABLE tasks (id INTEGER PRIMARY KEY, agent TEXT NOT NULL, is_open INTEGER NOT NULL, json TEXT NOT NULL) STRICT;

-- Every action that the guardrail has screened, also those that the judge let pass.
CREATE TABLE cards (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL,
    status TEXT NOT NULL,
    -- Hashes of the exact call, and of what it would do however it is worded.
    binding BLOB NOT NULL,
    effect BLOB NOT NULL,
    table_id INTEGER,
    raised_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    json TEXT NOT NULL,
    patches TEXT NOT NULL
) STRICT;
CREATE INDEX cards_by_status ON cards (status, id);
CREATE INDEX cards_by_binding ON cards (binding, id);
CREATE INDEX cards_by_effect ON cards (effect);
CREATE INDEX cards_by_time ON cards (raised_at, status);
CREATE INDEX cards_open ON cards (agent, table_id) WHERE status IN ('checking', 'pending', 'allowed');

-- The rows that a card's agent has written since it was raised.
CREATE TABLE card_writes (
    card_id INTEGER NOT NULL REFERENCES cards ON DELETE CASCADE,
    first_row INTEGER NOT NULL,
    last_row INTEGER NOT NULL,
    PRIMARY KEY (card_id, first_row, last_row)
) STRICT, WITHOUT ROWID;

-- The rows that agents have changed in calls too small to be screened, for an hour.
CREATE TABLE small_writes (
    agent TEXT NOT NULL,
    table_id INTEGER NOT NULL REFERENCES tables ON DELETE CASCADE,
    row_id INTEGER NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (agent, table_id, row_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE apps (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, json TEXT NOT NULL) STRICT;

CREATE TABLE app_versions (
    app_id INTEGER NOT NULL REFERENCES apps,
    number INTEGER NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (app_id, number)
) STRICT;

-- Each time that a viewer asked. `decision_id` is NULL until the judge has answered.
CREATE TABLE app_calls (
    id INTEGER PRIMARY KEY,
    app_id INTEGER NOT NULL REFERENCES apps,
    viewer TEXT NOT NULL,
    at INTEGER NOT NULL,
    version INTEGER NOT NULL,
    set_name TEXT NOT NULL,
    decision_id INTEGER UNIQUE
) STRICT;
CREATE INDEX app_calls_by_viewer ON app_calls (app_id, viewer, at);
CREATE INDEX app_calls_by_time ON app_calls (at);

-- `owner` is the engine that works on it, once one does. `json` has the run without its log.
CREATE TABLE training_runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    method_id TEXT NOT NULL,
    status TEXT NOT NULL,
    owner TEXT,
    json TEXT NOT NULL
) STRICT;

CREATE TABLE training_log (id INTEGER PRIMARY KEY, run_id INTEGER NOT NULL, json TEXT NOT NULL) STRICT;
CREATE INDEX training_log_by_run ON training_log (run_id);
