-- The queue's order: `rank` is 0 for normal priority and lower for higher, and `late_at` is the due time.
ALTER TABLE proposals ADD COLUMN rank INTEGER NOT NULL DEFAULT 0;
ALTER TABLE proposals ADD COLUMN late_at INTEGER NOT NULL DEFAULT 9223372036854775807;
ALTER TABLE proposals ADD COLUMN assignee TEXT;
-- For a revision, the item that was first returned for changes. It has that one's place.
ALTER TABLE proposals ADD COLUMN first_id INTEGER;
ALTER TABLE proposals ADD COLUMN place INTEGER GENERATED ALWAYS AS (coalesce(first_id, id));
-- Its approvals, and its links to revisions.
ALTER TABLE proposals ADD COLUMN teamwork TEXT;
ALTER TABLE proposals ADD COLUMN is_erased INTEGER NOT NULL DEFAULT 0;
CREATE INDEX proposals_waiting ON proposals (rank, late_at, place) WHERE status = 'pending';
CREATE INDEX proposals_assigned ON proposals (assignee, rank, late_at, place) WHERE status = 'pending' AND assignee NOTNULL;

ALTER TABLE ai_columns ADD COLUMN second_opinion REAL;

-- Decided work that a second person is asked about. It is on an item (`method_id`) or on a cell (`field_id`).
-- `about` is the item or the row. Each label is a hash of an answer, and outlasts the erasing of that answer.
CREATE TABLE opinions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    method_id TEXT,
    field_id INTEGER REFERENCES ai_columns ON DELETE CASCADE,
    about INTEGER NOT NULL,
    state TEXT NOT NULL,
    first_by TEXT NOT NULL,
    first_label INTEGER NOT NULL,
    second_by TEXT,
    second_label INTEGER,
    second_at INTEGER,
    json TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX opinions_on_items ON opinions (about) WHERE method_id NOTNULL;
CREATE UNIQUE INDEX opinions_on_cells ON opinions (field_id, about) WHERE field_id NOTNULL;
CREATE INDEX opinions_open ON opinions (state) WHERE state IN ('waiting', 'disagreed');
CREATE INDEX opinions_answered ON opinions (method_id, field_id, second_at) WHERE second_at NOTNULL;

-- The values that people wrote to AI cells by updating their rows. Reviews are in `reviews`.
CREATE TABLE cell_writes (
    id INTEGER PRIMARY KEY,
    field_id INTEGER NOT NULL REFERENCES ai_columns ON DELETE CASCADE,
    row_id INTEGER NOT NULL,
    actor TEXT NOT NULL,
    at INTEGER NOT NULL,
    value TEXT
) STRICT;

-- Where backups were made, so that `forget` can name them.
CREATE TABLE backups (path TEXT PRIMARY KEY, at INTEGER NOT NULL) STRICT;

-- The last day on which `retention` was applied.
CREATE TABLE retention (id INTEGER PRIMARY KEY CHECK (id = 1), day INTEGER NOT NULL) STRICT;
