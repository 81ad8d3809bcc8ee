-- A reminder's schedule: its rule, its first time and its time zone. Empty if it is posted once.
ALTER TABLE memos ADD COLUMN repeat TEXT NOT NULL DEFAULT '';

-- When a channel gets its digest. The digests themselves are not stored.
CREATE TABLE digests (
    conversation_id INTEGER PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    platform TEXT NOT NULL,
    repeat TEXT NOT NULL,
    due REAL NOT NULL,
    -- The next digest covers what came after this time.
    since REAL NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;

-- Whether the model took a shared fact for a decision. One that it has not read has no row.
CREATE TABLE decisions (
    record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    decided INTEGER NOT NULL
) STRICT;

-- A standing page. Its record's text has a line for each sentence, and it rests on all that its writer was shown.
CREATE TABLE pages (
    record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    workspace_id INTEGER NOT NULL,
    topic TEXT NOT NULL
) STRICT;
CREATE INDEX pages_by_topic ON pages (workspace_id, topic);

CREATE TABLE page_citations (
    record_id INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    line INTEGER NOT NULL,
    cited_id INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    PRIMARY KEY (record_id, line, cited_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX page_citations_by_cited ON page_citations (cited_id);
