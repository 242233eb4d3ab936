-- A direct call whose method is running. If its `owner` ends and the row is still here, it becomes an interrupted item.
CREATE TABLE running_calls (
    owner TEXT PRIMARY KEY,
    method_id TEXT NOT NULL,
    subject TEXT,
    intent TEXT NOT NULL
) STRICT;

-- The run of a method that a token belongs to. The token is valid only while that run lasts.
ALTER TABLE tokens ADD COLUMN owner TEXT;
DELETE FROM tokens WHERE expires_at IS NOT NULL;

-- Why the same work may have been done already. It is shown to whoever decides the item.
ALTER TABLE proposals ADD COLUMN warning TEXT;

-- After a restore, the jewels may already have acted on the rows up to this one.
ALTER TABLE tables ADD COLUMN last_restored_row INTEGER NOT NULL DEFAULT 0;

-- Idempotency keys that may have been used after the restored backup was made. Their proposals go to a person.
CREATE TABLE doubtful_keys (
    method_id TEXT NOT NULL,
    key TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    PRIMARY KEY (method_id, key)
) STRICT, WITHOUT ROWID;

-- What a restore holds back until an admin releases or discards it: a verdict that its proposer had not acknowledged,
-- or a webhook message, which has a `url`. `about` is the item or the card.
CREATE TABLE withheld (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    about INTEGER,
    summary TEXT NOT NULL,
    url TEXT,
    message_id TEXT,
    body TEXT
) STRICT;
