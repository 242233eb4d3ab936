-- The proposer's version, and the last event that the tables had seen when the work arrived.
ALTER TABLE proposals ADD COLUMN version TEXT;
ALTER TABLE proposals ADD COLUMN tables_at INTEGER;

-- A row for each time that a proposer's version differed from that of its proposal before.
CREATE TABLE version_changes (
    id INTEGER PRIMARY KEY,
    method_id TEXT NOT NULL,
    proposer TEXT NOT NULL,
    version TEXT,
    at INTEGER NOT NULL
) STRICT;
CREATE INDEX version_changes_by_proposer ON version_changes (method_id, proposer, id);
CREATE INDEX version_changes_by_time ON version_changes (method_id, at);

-- Table N has its earlier rows in `h<N>`, for every event from this one on. NULL if it has no history.
ALTER TABLE tables ADD COLUMN history_from INTEGER;

-- The rows from `first_row` on were added to the table after this event.
CREATE TABLE row_arrivals (
    table_id INTEGER NOT NULL REFERENCES tables ON DELETE CASCADE,
    after INTEGER NOT NULL,
    first_row INTEGER NOT NULL,
    PRIMARY KEY (table_id, after)
) STRICT, WITHOUT ROWID;

-- The last event before each hour in which something was written. It tells the history's age.
CREATE TABLE history_hours (hour INTEGER PRIMARY KEY, event INTEGER NOT NULL, has_jewel INTEGER NOT NULL) STRICT;

CREATE TABLE backtests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    method_id TEXT NOT NULL,
    case_bytes INTEGER NOT NULL DEFAULT 0,
    json TEXT NOT NULL
) STRICT;

-- `outcome` is NULL until the case has been run. `json` has the candidate's proposal, if that differs from the old one.
CREATE TABLE backtest_cases (
    backtest_id INTEGER NOT NULL REFERENCES backtests ON DELETE CASCADE,
    pair_id INTEGER NOT NULL,
    outcome TEXT,
    json TEXT,
    PRIMARY KEY (backtest_id, pair_id)
) STRICT;

-- The run that answers under a method's tuned name.
CREATE TABLE runs_in_use (method_id TEXT PRIMARY KEY, run_id INTEGER NOT NULL, is_pinned INTEGER NOT NULL) STRICT;
INSERT INTO runs_in_use SELECT method_id, max(id), 0 FROM training_runs WHERE status = 'complete' GROUP BY method_id;
