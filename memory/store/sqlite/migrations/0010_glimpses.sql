-- A reply that repeats an unstored message, under the tombstone that the message or its author would get.
CREATE TABLE glimpses (
    record_id INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    digest BLOB NOT NULL,
    PRIMARY KEY (record_id, digest)
) STRICT, WITHOUT ROWID;
CREATE INDEX glimpses_by_digest ON glimpses (digest);
