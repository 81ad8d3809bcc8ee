-- A document's own record has no text. It rests on the message that shared it, and its passages rest on it.
CREATE TABLE documents (
    record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    workspace_id INTEGER NOT NULL,
    name TEXT NOT NULL,
    -- 0 unless it is a PDF.
    pages INTEGER NOT NULL,
    passages INTEGER NOT NULL
) STRICT;
CREATE INDEX documents_by_workspace ON documents (workspace_id);
