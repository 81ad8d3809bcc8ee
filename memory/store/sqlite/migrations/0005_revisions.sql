-- Which records have lost their text, so that a restore can take it from an older copy too. It holds no content.
CREATE TABLE revisions (
    record_id INTEGER NOT NULL,
    -- Tells the record from another store's with the same id: a remainder of its time, too small to date it.
    stamp INTEGER NOT NULL,
    -- How often it was edited, masked or expired.
    rewrites INTEGER NOT NULL,
    -- Only for a message, whose tombstone is lost on a channel that gets a new id.
    erased INTEGER NOT NULL,
    PRIMARY KEY (record_id, stamp)
) STRICT, WITHOUT ROWID;

CREATE VIEW stamps AS SELECT id AS record_id, CAST(time * 1000 AS INTEGER) % 1000003 AS stamp FROM records;

CREATE TRIGGER an_erasure_is_noted BEFORE DELETE ON records WHEN old.kind = 'message' BEGIN
    INSERT INTO revisions SELECT record_id, stamp, 0, 1 FROM stamps WHERE record_id = old.id
    ON CONFLICT DO UPDATE SET erased = 1;
END;

CREATE TRIGGER a_rewrite_is_noted AFTER UPDATE OF text ON records WHEN new.text != old.text BEGIN
    INSERT INTO revisions SELECT record_id, stamp, 1, 0 FROM stamps WHERE record_id = old.id
    ON CONFLICT DO UPDATE SET rewrites = rewrites + 1;
END;
