-- The memories that a reply used, out of all that `sources` says its prompt held.
CREATE TABLE citations (
    record_id INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    source_id INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    position INTEGER NOT NULL,
    PRIMARY KEY (record_id, source_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX citations_by_source ON citations (source_id);

-- A message that opens a question in a support channel. Its text is in its record alone.
CREATE TABLE questions (
    record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    state TEXT NOT NULL,
    solution_id INTEGER REFERENCES records ON DELETE SET NULL
) STRICT;
CREATE INDEX questions_by_state ON questions (state);
CREATE INDEX questions_by_solution ON questions (solution_id) WHERE solution_id IS NOT NULL;
