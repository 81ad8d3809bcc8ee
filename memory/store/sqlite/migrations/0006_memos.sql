-- A block's version, an instruction, a lesson, a reminder or a promise. Its text is in its record alone.
CREATE TABLE memos (
    record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    workspace_id INTEGER NOT NULL,
    -- Its author, its record's channel, or the workspace.
    about TEXT NOT NULL,
    topic TEXT NOT NULL,
    published INTEGER NOT NULL,
    ended REAL,
    due REAL,
    -- The rest is for posting a reminder.
    platform TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    not_before REAL NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX memos_by_workspace ON memos (workspace_id, ended);
CREATE INDEX memos_due ON memos (platform, due) WHERE ended IS NULL;

-- What the claim would be stored as.
ALTER TABLE proposals ADD COLUMN kind TEXT NOT NULL DEFAULT 'fact';
