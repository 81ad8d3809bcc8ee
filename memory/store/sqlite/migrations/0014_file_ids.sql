-- The platform's id of the file that a document was read from. Slack names a deleted file by nothing else.
CREATE TABLE file_ids (
    record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    file TEXT NOT NULL
) STRICT;
CREATE INDEX file_ids_by_file ON file_ids (file);
