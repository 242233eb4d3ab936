ALTER TABLE proposals ADD COLUMN confidence REAL;
ALTER TABLE proposals ADD COLUMN marked_wrong TEXT;
CREATE INDEX proposals_marked ON proposals (method_id, id) WHERE marked_wrong IS NOT NULL;

ALTER TABLE method_counts ADD COLUMN committed INTEGER NOT NULL DEFAULT 0;
UPDATE method_counts SET committed = found.n FROM (
    SELECT method_id, hours, resolved_at / 3600000 / hours * hours AS hour, count(*) AS n
    FROM proposals, (SELECT 1 AS hours UNION SELECT 24) WHERE resolution = 'committed' GROUP BY 1, 2, 3
) AS found WHERE (method_counts.method_id, method_counts.hours, method_counts.hour) = (found.method_id, found.hours, found.hour);

-- A method that has had `auto_approve`.
CREATE TABLE gates (
    method_id TEXT PRIMARY KEY,
    -- `gate_subjects` has the subjects of its proposals up to this one.
    seen_through INTEGER NOT NULL DEFAULT 0,
    -- People's decisions since the last fit began, and those that it was fitted on.
    news INTEGER NOT NULL DEFAULT 0,
    examples INTEGER NOT NULL DEFAULT 0,
    encoder TEXT,
    -- When to fit it again in any case, because a fit failed, is under way, or left work undone.
    retry_at INTEGER,
    problem TEXT
) STRICT;

-- Each fit has a new id, so that an engine can tell whether the one in its memory is current.
CREATE TABLE gate_models (id INTEGER PRIMARY KEY AUTOINCREMENT, method_id TEXT NOT NULL UNIQUE, model BLOB NOT NULL) STRICT;

-- The encoder's vectors of the texts that a gate was last fitted on.
CREATE TABLE gate_vectors (method_id TEXT NOT NULL, key BLOB NOT NULL, vector BLOB NOT NULL) STRICT;
CREATE UNIQUE INDEX gate_vectors_by_key ON gate_vectors (method_id, key);

-- The hash of each subject, or else input, that has been queued or has run.
CREATE TABLE gate_subjects (
    method_id TEXT NOT NULL,
    hash INTEGER NOT NULL,
    is_counted INTEGER NOT NULL,
    PRIMARY KEY (method_id, hash)
) STRICT, WITHOUT ROWID;

CREATE TABLE gate_accounts (
    method_id TEXT NOT NULL,
    proposer TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (method_id, proposer)
) STRICT;

-- Why a proposal went to people. It stands apart from the proposal, so that no reply can give a spot check away.
-- With no `hash`, it is not to be counted.
CREATE TABLE gate_passages (proposal_id INTEGER PRIMARY KEY, hash INTEGER, json TEXT NOT NULL) STRICT;

CREATE TABLE method_alerts (
    id INTEGER PRIMARY KEY,
    method_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    proposer TEXT NOT NULL,
    is_over INTEGER NOT NULL DEFAULT 0,
    json TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX method_alerts_standing ON method_alerts (method_id, kind, proposer) WHERE NOT is_over;

-- How many times in a row a step has failed with no person watching.
CREATE TABLE method_failures (
    method_id TEXT NOT NULL,
    proposer TEXT NOT NULL,
    step TEXT NOT NULL,
    n INTEGER NOT NULL,
    PRIMARY KEY (method_id, proposer, step)
) STRICT, WITHOUT ROWID;
