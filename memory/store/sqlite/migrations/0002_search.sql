-- A record's search terms, by its id. Each term is prefixed with its workspace, so that a search costs the same
-- however many other workspaces share the store.
CREATE VIRTUAL TABLE keywords USING fts5 (terms, tokenize = "ascii tokenchars '_'", detail = none, columnsize = 0);
INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 1);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab (keywords, row);

CREATE TRIGGER keywords_go_with_their_record AFTER DELETE ON records BEGIN
    DELETE FROM keywords WHERE rowid = old.id;
END;

-- Records whose text has no vector yet.
CREATE TABLE unembedded (record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE) STRICT;

-- The unit of search by meaning: a few messages of one episode, or one record of another kind.
CREATE TABLE windows (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    workspace_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    -- Chroma holds a copy of its vector.
    mirrored INTEGER GENERATED ALWAYS AS (kind NOT IN ('message', 'fact')) VIRTUAL,
    episode_id INTEGER,
    -- The rest sums up its members. `serial` rises with each summing, so that a cache can load only what is new.
    serial INTEGER NOT NULL DEFAULT 0,
    first REAL NOT NULL DEFAULT 0,
    last REAL NOT NULL DEFAULT 0,
    -- One bit for each author, by a hash.
    speakers INTEGER NOT NULL DEFAULT 0,
    -- NULL while it waits to be summed up again.
    vector BLOB
) STRICT;
CREATE INDEX windows_by_conversation ON windows (conversation_id, episode_id);
CREATE INDEX windows_by_serial ON windows (workspace_id, serial);
CREATE INDEX windows_stale ON windows (id) WHERE vector IS NULL;
CREATE INDEX windows_mirrored ON windows (id) WHERE mirrored;

CREATE TABLE vectors (
    record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    window_id INTEGER NOT NULL,
    -- Bits of memory.index.traits.Trait.
    traits INTEGER NOT NULL,
    -- One signed byte for each dimension.
    vector BLOB NOT NULL
) STRICT;
CREATE INDEX vectors_by_window ON vectors (window_id);

-- Windows that have changed or gone since Chroma last saw them, in order.
CREATE TABLE unmirrored (id INTEGER PRIMARY KEY AUTOINCREMENT, window_id INTEGER NOT NULL) STRICT;

CREATE TRIGGER new_text_needs_a_vector AFTER INSERT ON records WHEN new.text != '' BEGIN
    INSERT INTO unembedded VALUES (new.id);
END;

CREATE TRIGGER a_vector_goes_with_its_text AFTER UPDATE OF text ON records WHEN new.text != old.text BEGIN
    DELETE FROM vectors WHERE record_id = old.id;
    DELETE FROM unembedded WHERE record_id = old.id;
    INSERT INTO unembedded SELECT new.id WHERE new.text != '';
END;

CREATE TRIGGER a_window_forgets_its_member AFTER DELETE ON vectors BEGIN
    DELETE FROM windows WHERE id = old.window_id AND NOT EXISTS (SELECT 1 FROM vectors WHERE window_id = old.window_id);
    UPDATE windows SET vector = NULL, speakers = 0 WHERE id = old.window_id;
END;

CREATE TRIGGER windows_follow_their_room AFTER UPDATE OF private, channel_id ON conversations BEGIN
    UPDATE windows SET vector = NULL WHERE conversation_id = new.id;
END;

CREATE TRIGGER chroma_follows_a_change AFTER UPDATE OF vector ON windows WHEN new.mirrored BEGIN
    INSERT INTO unmirrored (window_id) VALUES (new.id);
END;

CREATE TRIGGER chroma_follows_a_delete AFTER DELETE ON windows WHEN old.mirrored BEGIN
    INSERT INTO unmirrored (window_id) VALUES (old.id);
END;

-- Counters that only rise. `records` is the size against which a term is rare. `names` counts names gained and lost,
-- so that a process can keep a workspace's names in memory until it changes.
CREATE TABLE tallies (
    workspace_id INTEGER PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    records INTEGER NOT NULL DEFAULT 0,
    names INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TRIGGER a_workspace_is_tallied AFTER INSERT ON workspaces BEGIN
    INSERT INTO tallies (workspace_id) VALUES (new.id);
END;

CREATE TRIGGER a_record_is_tallied AFTER INSERT ON records WHEN new.text != '' BEGIN
    UPDATE tallies SET records = records + 1
    WHERE workspace_id = (SELECT workspace_id FROM places WHERE conversation_id = new.conversation_id);
END;

CREATE TRIGGER a_name_is_gained AFTER INSERT ON names BEGIN
    UPDATE tallies SET names = names + 1 WHERE workspace_id = new.workspace_id;
END;

CREATE TRIGGER a_name_is_lost AFTER DELETE ON names BEGIN
    UPDATE tallies SET names = names + 1 WHERE workspace_id = old.workspace_id;
END;
