-- Why a record counts for more than other talk: it is pinned, it is a solution, or its author has a trusted role.
CREATE TABLE endorsements (
    record_id INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    reason TEXT NOT NULL,
    -- The author's role or user group. The row counts only while the workspace trusts that.
    author_group TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (record_id, reason, author_group)
) STRICT, WITHOUT ROWID;

-- Messages that an admin has taken back. They stay in the log, but are neither recalled nor distilled.
CREATE TABLE reverted (record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE) STRICT;

-- It was stored unreviewed because the value that it disputes cannot be read where it was stated.
ALTER TABLE facts ADD COLUMN yields INTEGER NOT NULL DEFAULT 0;

-- Workspaces up to this one keep the default that they had, even if no platform has served them yet.
INSERT INTO marks SELECT 'last workspace before review', id FROM workspaces ORDER BY id DESC LIMIT 1;
