-- Why a record counts for more than other talk: it is pinned, it is a solution, or its author has a trusted role.
CREATE TABLE endorsements (
    record_id INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    reason TEXT NOT NULL,
    -- The author's role or user group. The row counts only while the workspace trusts that.
    author_group TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (record_id, reason, author_group)
) STRICT, WITHOUT ROWID;
