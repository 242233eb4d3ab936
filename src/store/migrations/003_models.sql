-- The judge that a column names, and the fields that hold models' answers and their confidence.
ALTER TABLE ai_columns ADD COLUMN judge TEXT;
ALTER TABLE ai_columns ADD COLUMN predictions TEXT NOT NULL DEFAULT '[]';
ALTER TABLE ai_columns ADD COLUMN confidence TEXT;
-- Options that have been renamed, old to new, since those fields still have the old names.
ALTER TABLE ai_columns ADD COLUMN renamed TEXT NOT NULL DEFAULT '{}';
ALTER TABLE ai_columns ADD COLUMN predates_learning INTEGER NOT NULL DEFAULT 0;

-- What its outside judges have cost, and the model that answered last.
ALTER TABLE ai_columns ADD COLUMN requests INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ai_columns ADD COLUMN input_tokens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ai_columns ADD COLUMN output_tokens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE ai_columns ADD COLUMN outside_model TEXT;

-- What its texts' vectors are kept under in `encodings`. That used to be the encoder's name.
ALTER TABLE ai_columns ADD COLUMN encoding TEXT;
UPDATE ai_columns SET predates_learning = 1, encoding = scored_model;

-- Each outside judge's latest answer to a cell. `request` is the SHA-256 of what it was asked.
CREATE TABLE outside_answers (
    field_id INTEGER NOT NULL,
    row_id INTEGER NOT NULL,
    judge TEXT NOT NULL,
    request BLOB NOT NULL,
    -- The cell's revision when it last had this answer.
    revision INTEGER NOT NULL,
    model TEXT NOT NULL,
    label TEXT NOT NULL,
    confidence REAL NOT NULL,
    probabilities TEXT NOT NULL,
    PRIMARY KEY (field_id, row_id, judge),
    FOREIGN KEY (field_id, row_id) REFERENCES cells ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
