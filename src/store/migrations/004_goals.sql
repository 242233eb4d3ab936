-- A goal of accuracy or recall, and the estimates that were made with the last plan.
ALTER TABLE ai_columns ADD COLUMN goal TEXT;
ALTER TABLE ai_columns ADD COLUMN outlook TEXT;
UPDATE ai_columns SET planned_for = NULL;

-- The terms of a test for such a goal, and each answer's weight in its draw.
ALTER TABLE proofs ADD COLUMN audit TEXT;
ALTER TABLE frozen ADD COLUMN weight REAL NOT NULL DEFAULT 1;
CREATE INDEX frozen_judged ON frozen (proof_id) WHERE upheld IS NOT NULL;

-- How a cell came by its value. `made` is NULL for a cell that has none.
ALTER TABLE cells ADD COLUMN how TEXT;
ALTER TABLE cells ADD COLUMN made TEXT GENERATED ALWAYS AS (
    CASE status WHEN 'auto' THEN coalesce(how, 'threshold') WHEN 'manual' THEN coalesce(how, 'written') END
);
-- The last answer that the judge wrote there and that is gone. An old export may bring it back.
ALTER TABLE cells ADD COLUMN reopened TEXT;

UPDATE cells SET how = coalesce(
    (SELECT CASE kind WHEN 'bulk' THEN 'bulk' WHEN 'spot_check' THEN 'spot_check' ELSE 'reviewed' END
     FROM reviews r INDEXED BY reviews_by_cell
     WHERE r.field_id = cells.field_id AND r.row_id = cells.row_id AND r.at = cells.updated_at ORDER BY r.id DESC),
    iif(revision = 0, 'imported', 'written')
) WHERE status = 'manual';
UPDATE cells SET how = (
    SELECT iif(later, 'unproven', 'proven') FROM frozen f INDEXED BY frozen_by_row CROSS JOIN proofs p ON p.id = f.proof_id
    WHERE f.row_id = cells.row_id AND p.field_id = cells.field_id AND f.revision = cells.revision ORDER BY p.id DESC
) WHERE status = 'auto';

-- A set that was kept when its certificate ended, and has been reopened since, stands no more.
UPDATE proofs SET json = json_set(json, '$.isSetKept', json('false')) WHERE json ->> 'isSetKept' AND NOT EXISTS (
    SELECT 1 FROM frozen f CROSS JOIN cells c ON c.field_id = proofs.field_id AND c.row_id = f.row_id
    WHERE f.proof_id = proofs.id AND NOT f.later AND c.revision = f.revision AND c.status = 'auto'
);

CREATE TABLE how_counts (
    field_id INTEGER NOT NULL REFERENCES ai_columns ON DELETE CASCADE,
    how TEXT NOT NULL,
    n INTEGER NOT NULL,
    PRIMARY KEY (field_id, how)
) STRICT, WITHOUT ROWID;
INSERT INTO how_counts SELECT field_id, made, count(*) FROM cells WHERE made IS NOT NULL GROUP BY 1, 2;

CREATE TRIGGER value_added AFTER INSERT ON cells WHEN new.made IS NOT NULL BEGIN
    INSERT INTO how_counts VALUES (new.field_id, new.made, 1) ON CONFLICT DO UPDATE SET n = n + 1;
END;
CREATE TRIGGER value_removed AFTER DELETE ON cells WHEN old.made IS NOT NULL BEGIN
    UPDATE how_counts SET n = n - 1 WHERE field_id = old.field_id AND how = old.made;
END;
CREATE TRIGGER value_remade AFTER UPDATE OF status, how ON cells WHEN old.made IS NOT new.made BEGIN
    UPDATE how_counts SET n = n - 1 WHERE field_id = old.field_id AND how = old.made;
    INSERT INTO how_counts SELECT new.field_id, new.made, 1 WHERE new.made IS NOT NULL
        ON CONFLICT DO UPDATE SET n = n + 1;
    UPDATE cells SET reopened = old.suggestion
        WHERE old.status = 'auto' AND new.status <> 'auto' AND field_id = new.field_id AND row_id = new.row_id;
END;

-- A column as it was before its proofs were last withdrawn, so that this can be undone.
CREATE TABLE undo_points (
    field_id INTEGER PRIMARY KEY REFERENCES ai_columns ON DELETE CASCADE,
    json TEXT NOT NULL
) STRICT;

CREATE TABLE saved_cells (
    field_id INTEGER NOT NULL REFERENCES undo_points ON DELETE CASCADE,
    row_id INTEGER NOT NULL,
    status TEXT NOT NULL,
    revision INTEGER NOT NULL,
    -- Its revision once the proofs were withdrawn. A cell that has changed since is not put back.
    revision_after INTEGER,
    suggestion TEXT,
    confidence REAL,
    runners_up TEXT,
    decision_id INTEGER,
    set_by TEXT,
    turn INTEGER NOT NULL,
    how TEXT,
    PRIMARY KEY (field_id, row_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE saved_frozen (
    field_id INTEGER NOT NULL REFERENCES undo_points ON DELETE CASCADE,
    proof_id INTEGER NOT NULL,
    later INTEGER NOT NULL,
    number INTEGER NOT NULL,
    row_id INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    answer TEXT NOT NULL,
    drawn INTEGER NOT NULL,
    upheld INTEGER,
    weight REAL NOT NULL,
    PRIMARY KEY (field_id, proof_id, later, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE saved_models (
    field_id INTEGER NOT NULL REFERENCES undo_points ON DELETE CASCADE,
    proof_id INTEGER PRIMARY KEY,
    labels TEXT NOT NULL,
    bytes BLOB NOT NULL
) STRICT;
