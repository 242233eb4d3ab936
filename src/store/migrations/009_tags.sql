-- From the revision `asked_again_from` up to `asked_again_to`, the cell was only handed back to the judge. A decision on
-- any of those revisions still holds while the cell is at the last.
ALTER TABLE cells ADD COLUMN asked_again_from INTEGER;
ALTER TABLE cells ADD COLUMN asked_again_to INTEGER;

-- Its proposer could not act on the verdict, and no reviewer has said that they have seen that.
ALTER TABLE proposals ADD COLUMN is_failure_unseen INTEGER NOT NULL DEFAULT 0;
CREATE INDEX proposals_failed ON proposals (id) WHERE is_failure_unseen;
