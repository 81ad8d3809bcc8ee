CREATE TABLE dreams (
    workspace_id INTEGER NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    -- In whole seconds. Its steps carry the same.
    time REAL NOT NULL,
    calls INTEGER NOT NULL DEFAULT 0,
    undone INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (workspace_id, time)
) STRICT, WITHOUT ROWID;

-- What a dream did to a record. It holds no chat text, and goes with the record.
CREATE TABLE dream_steps (
    record_id INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    time REAL NOT NULL,
    deed TEXT NOT NULL,
    other_id INTEGER REFERENCES records ON DELETE SET NULL,
    -- The fact's earlier key or confidence.
    before TEXT NOT NULL,
    PRIMARY KEY (record_id, time, deed)
) STRICT, WITHOUT ROWID;
CREATE INDEX dream_steps_by_time ON dream_steps (time);
CREATE INDEX dream_steps_by_other ON dream_steps (other_id) WHERE other_id IS NOT NULL;

-- Digests of the tasks that dreams have done, and of the ids that each was done on.
CREATE TABLE dreamt (
    workspace_id INTEGER NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    topic BLOB NOT NULL,
    inputs BLOB NOT NULL,
    PRIMARY KEY (workspace_id, topic)
) STRICT, WITHOUT ROWID;

CREATE TABLE summaries (
    record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    span TEXT NOT NULL,
    -- When its week or month begins; 0 for a thread.
    start REAL NOT NULL
) STRICT;
