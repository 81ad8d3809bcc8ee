-- A channel whose history an admin has asked the bot to learn. It names no person and holds no chat text.
CREATE TABLE learning (
    channel_id INTEGER PRIMARY KEY REFERENCES channels ON DELETE CASCADE,
    -- reading, learning, done or stopped.
    stage TEXT NOT NULL,
    since REAL NOT NULL,
    started REAL NOT NULL,
    stored INTEGER NOT NULL DEFAULT 0,
    -- The time of the oldest message read so far.
    reached REAL,
    -- Whether the channel could be told. NULL until that is tried.
    told INTEGER,
    -- Set when reading ends: the episodes up to this id are to be distilled, and how many they were.
    last_episode INTEGER NOT NULL DEFAULT 0,
    episodes INTEGER NOT NULL DEFAULT 0,
    -- The parts that were given up, and the latest reason why one could not be read.
    skipped INTEGER NOT NULL DEFAULT 0,
    error TEXT NOT NULL DEFAULT ''
) STRICT;

-- What is still to be read, and where in it. A row goes once its last page is stored.
CREATE TABLE learning_parts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel_id INTEGER NOT NULL REFERENCES learning ON DELETE CASCADE,
    source TEXT NOT NULL,
    thread TEXT NOT NULL,
    cursor TEXT NOT NULL DEFAULT '',
    -- The ids, as a JSON array, of the messages on the cursor's page that are stored and whose files are not.
    files TEXT NOT NULL DEFAULT '[]',
    attempts INTEGER NOT NULL DEFAULT 0,
    not_before REAL NOT NULL,
    UNIQUE (channel_id, source, thread)
) STRICT;
CREATE INDEX learning_parts_due ON learning_parts (not_before);
