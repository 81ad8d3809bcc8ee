-- A record's name in a dump, the same in every store that imports it. A message has its platform's id instead.
CREATE TABLE uids (
    record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    uid BLOB NOT NULL UNIQUE
) STRICT;
INSERT INTO uids SELECT id, randomblob(12) FROM records WHERE kind != 'message';

CREATE TRIGGER a_record_gets_a_uid AFTER INSERT ON records WHEN new.kind != 'message' BEGIN
    INSERT INTO uids VALUES (new.id, randomblob(12));
END;

-- However a record went, an older dump does not bring it back.
CREATE TRIGGER an_erased_record_stays_erased AFTER DELETE ON uids BEGIN
    INSERT OR IGNORE INTO tombstones VALUES (old.uid, 1e12);
END;
