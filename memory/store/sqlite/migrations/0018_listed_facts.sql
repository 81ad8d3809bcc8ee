-- The versions that hold or are announced for some audience, so that a page of facts needs no replay of their history.
CREATE TABLE listed_facts (
    record_id INTEGER PRIMARY KEY REFERENCES facts ON DELETE CASCADE,
    workspace_id INTEGER NOT NULL,
    about TEXT NOT NULL,
    subject TEXT NOT NULL,
    key TEXT NOT NULL,
    time REAL NOT NULL,
    author TEXT NOT NULL,
    room INTEGER NOT NULL,
    -- Whoever can read one of these rooms knows that it has ended: the first of them, or 0, and the rest in JSON.
    ended_in INTEGER NOT NULL,
    also_ended_in TEXT NOT NULL
) STRICT;
CREATE INDEX listed_facts_by_name ON listed_facts (workspace_id, about, subject, key);
CREATE INDEX listed_facts_by_time ON listed_facts (workspace_id, time);
CREATE INDEX listed_facts_ended ON listed_facts (ended_in, room, about, also_ended_in) WHERE ended_in != 0;

-- How many of those have ended nowhere.
CREATE TABLE listed_counts (
    room INTEGER NOT NULL,
    about TEXT NOT NULL,
    facts INTEGER NOT NULL,
    PRIMARY KEY (room, about)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER a_listed_fact_is_counted AFTER INSERT ON listed_facts WHEN new.ended_in = 0 BEGIN
    INSERT INTO listed_counts VALUES (new.room, new.about, 1) ON CONFLICT DO UPDATE SET facts = facts + 1;
END;

CREATE TRIGGER a_listed_fact_is_discounted AFTER DELETE ON listed_facts WHEN old.ended_in = 0 BEGIN
    UPDATE listed_counts SET facts = facts - 1 WHERE room = old.room AND about = old.about;
    DELETE FROM listed_counts WHERE room = old.room AND about = old.about AND facts = 0;
END;

-- One version of each key whose history is too tangled for `listed_facts`, and is replayed for each reader.
CREATE TABLE tangled_facts (
    record_id INTEGER PRIMARY KEY REFERENCES facts ON DELETE CASCADE,
    workspace_id INTEGER NOT NULL
) STRICT;

-- Versions whose key must be listed afresh from a time on: it has changed, or a value then starts or expires.
CREATE TABLE unlisted_facts (record_id INTEGER PRIMARY KEY REFERENCES facts ON DELETE CASCADE, due REAL NOT NULL) STRICT;
CREATE INDEX unlisted_facts_by_due ON unlisted_facts (due);
INSERT INTO unlisted_facts SELECT record_id, 0 FROM facts;

CREATE TRIGGER a_new_fact_is_unlisted AFTER INSERT ON facts BEGIN
    INSERT INTO unlisted_facts VALUES (new.record_id, 0) ON CONFLICT DO UPDATE SET due = 0;
END;

CREATE TRIGGER a_changed_fact_is_unlisted AFTER UPDATE ON facts BEGIN
    INSERT INTO unlisted_facts SELECT record_id, 0 FROM facts
    WHERE record_id = new.record_id OR (subject = old.subject AND about = old.about AND key = old.key
                                        AND +workspace_id = old.workspace_id)
    ON CONFLICT DO UPDATE SET due = 0;
END;

CREATE TRIGGER an_erased_fact_unlists_its_key AFTER DELETE ON facts BEGIN
    INSERT INTO unlisted_facts SELECT record_id, 0 FROM facts
    WHERE subject = old.subject AND about = old.about AND key = old.key AND +workspace_id = old.workspace_id LIMIT 1
    ON CONFLICT DO UPDATE SET due = 0;
END;

CREATE TRIGGER a_moved_fact_is_unlisted AFTER UPDATE OF time, author, conversation_id ON records
WHEN new.kind = 'fact' BEGIN
    INSERT INTO unlisted_facts SELECT record_id, 0 FROM facts WHERE record_id = new.id ON CONFLICT DO UPDATE SET due = 0;
END;

CREATE TRIGGER a_lost_quote_unlists_its_fact AFTER DELETE ON sources WHEN old.quote != '' BEGIN
    INSERT INTO unlisted_facts SELECT record_id, 0 FROM facts WHERE record_id = old.record_id
    ON CONFLICT DO UPDATE SET due = 0;
END;

CREATE TRIGGER listed_facts_follow_their_room AFTER UPDATE OF private, channel_id ON conversations BEGIN
    DELETE FROM listed_facts WHERE record_id IN (SELECT id FROM records WHERE conversation_id = new.id AND kind = 'fact');
    INSERT INTO unlisted_facts SELECT f.record_id, 0 FROM records r CROSS JOIN facts f ON f.record_id = r.id
    WHERE r.conversation_id = new.id AND r.kind = 'fact' ON CONFLICT DO UPDATE SET due = 0;
END;

-- For the newest of each, without sorting them all.
CREATE INDEX facts_in_order ON facts (workspace_id, about);
CREATE INDEX proposals_in_order ON proposals (workspace_id);
-- A value may name a person by the first word of their name.
CREATE INDEX names_by_first_word ON names (workspace_id, lower(substr(name, 1, instr(name || ' ', ' ') - 1)));
