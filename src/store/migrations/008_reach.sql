-- A [[notify]] channel's progress. What it has yet to tell of is in `deliveries`, under the url `notify:NAME`.
CREATE TABLE channels (name TEXT PRIMARY KEY, json TEXT NOT NULL) STRICT;

-- The due time for which `item.overdue` has been raised.
ALTER TABLE proposals ADD COLUMN told_late_at INTEGER NOT NULL DEFAULT 9223372036854775807;
CREATE INDEX proposals_becoming_late ON proposals (late_at) WHERE status = 'pending' AND late_at != told_late_at;

-- The address at which the page was last served.
CREATE TABLE page_address (id INTEGER PRIMARY KEY CHECK (id = 1), url TEXT NOT NULL) STRICT;

-- A browser's own sign-in is a row of `tokens` that expires.
CREATE TABLE sign_in_links (
    hash BLOB PRIMARY KEY,
    name TEXT NOT NULL REFERENCES actors ON DELETE CASCADE,
    expires_at INTEGER NOT NULL
) STRICT;
