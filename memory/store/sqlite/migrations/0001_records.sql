-- Times are seconds since 1970, UTC. An external_id is the platform's or the import file's own.

CREATE TABLE workspaces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    external_id TEXT NOT NULL UNIQUE,
    platform TEXT NOT NULL DEFAULT '',
    policy TEXT NOT NULL DEFAULT '{}'
) STRICT;

CREATE TABLE channels (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id INTEGER NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    external_id TEXT NOT NULL,
    name TEXT NOT NULL DEFAULT '',
    category TEXT NOT NULL DEFAULT '',
    visibility TEXT NOT NULL,
    -- Of a DM: the one person in it, or '' once a second has written.
    owner TEXT,
    -- When the bot said that it listens here.
    listening_since REAL,
    UNIQUE (workspace_id, external_id)
) STRICT;

CREATE TABLE conversations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel_id INTEGER NOT NULL REFERENCES channels ON DELETE CASCADE,
    thread TEXT NOT NULL,
    private INTEGER NOT NULL DEFAULT 0,
    -- The unit of audience: a channel with its public threads, or one private thread.
    room INTEGER GENERATED ALWAYS AS (iif(private, -id, channel_id)) VIRTUAL,
    -- The window holds no message before this time, and its summary none before fresh_at.
    window_start REAL NOT NULL DEFAULT 0,
    fresh_at REAL NOT NULL DEFAULT 0,
    -- Whose follow-ups need no mention: NULL until the thread has said, '' for nobody's.
    partner TEXT,
    UNIQUE (channel_id, thread)
) STRICT;
CREATE INDEX conversations_by_thread ON conversations (thread) WHERE thread != '';
CREATE INDEX private_threads ON conversations (channel_id) WHERE private;

-- Every name that a person has gone by.
CREATE TABLE names (
    workspace_id INTEGER NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    person TEXT NOT NULL,
    name TEXT NOT NULL,
    last_used REAL NOT NULL,
    PRIMARY KEY (workspace_id, person, name)
) STRICT, WITHOUT ROWID;

-- Everything remembered, of any kind. Audience, search, sources and erasure all work on this one table.
CREATE TABLE records (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    conversation_id INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    time REAL NOT NULL,
    author TEXT NOT NULL,
    author_name TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX records_in_order ON records (conversation_id, kind, time);
CREATE INDEX records_by_author ON records (author, time);

CREATE TABLE sources (
    record_id INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    source_id INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    -- 1: the record rests on the source. 0: the source was only in the prompt that produced it.
    rests INTEGER NOT NULL,
    quote TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (record_id, source_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX sources_by_source ON sources (source_id);

CREATE TABLE episodes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation_id INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    first REAL NOT NULL,
    last REAL NOT NULL,
    messages INTEGER NOT NULL,
    chars INTEGER NOT NULL,
    addressed INTEGER NOT NULL,
    -- open takes messages until it is due; closed waits for the model; done has been distilled.
    state TEXT NOT NULL DEFAULT 'open',
    -- Imported history costs model calls only when the operator asks.
    held INTEGER NOT NULL,
    due REAL NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    error TEXT NOT NULL DEFAULT '',
    journal_id INTEGER REFERENCES records ON DELETE SET NULL
) STRICT;
CREATE INDEX episodes_in_order ON episodes (conversation_id, last);
CREATE INDEX episodes_pending ON episodes (held, due) WHERE state != 'done';
CREATE INDEX episodes_by_journal ON episodes (journal_id) WHERE journal_id IS NOT NULL;

CREATE TABLE messages (
    record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    channel_id INTEGER NOT NULL REFERENCES channels ON DELETE CASCADE,
    external_id TEXT NOT NULL,
    role TEXT NOT NULL,
    reply_to TEXT,
    addressed INTEGER NOT NULL,
    by_admin INTEGER NOT NULL,
    episode_id INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
    -- Consolidation has read it for facts, so a rewritten summary learns nothing from it again.
    mined INTEGER NOT NULL DEFAULT 0,
    -- Edited, masked or expired since it was first stored.
    revised INTEGER NOT NULL DEFAULT 0,
    reply_due INTEGER NOT NULL DEFAULT 0,
    signal_due INTEGER NOT NULL DEFAULT 0,
    UNIQUE (channel_id, external_id)
) STRICT;
CREATE INDEX messages_by_episode ON messages (episode_id);
CREATE INDEX messages_by_reply ON messages (channel_id, reply_to) WHERE reply_to IS NOT NULL;
CREATE INDEX messages_due ON messages (record_id) WHERE reply_due OR signal_due;

-- One accepted version. Its record has the speaker and the time from which it holds; its sources have the quotes.
CREATE TABLE facts (
    record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    workspace_id INTEGER NOT NULL,
    about TEXT NOT NULL,
    subject TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    change TEXT NOT NULL,
    confidence REAL NOT NULL,
    until REAL,
    by_admin INTEGER NOT NULL,
    trigger TEXT NOT NULL,
    learned REAL NOT NULL,
    locked INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX facts_by_subject ON facts (subject, about, key);
CREATE INDEX facts_by_workspace ON facts (workspace_id, about, subject);

-- Every claim that reached the gate, with its verdict.
CREATE TABLE proposals (
    record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    workspace_id INTEGER NOT NULL,
    about TEXT NOT NULL,
    subject TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    change TEXT NOT NULL,
    confidence REAL NOT NULL,
    until REAL,
    by_admin INTEGER NOT NULL,
    trigger TEXT NOT NULL,
    learned REAL NOT NULL,
    outcome TEXT NOT NULL,
    reason TEXT NOT NULL
) STRICT;
CREATE INDEX proposals_by_subject ON proposals (subject, about, key);
CREATE INDEX proposals_by_workspace ON proposals (workspace_id, outcome);

-- Who edited or erased what. It never holds the content.
CREATE TABLE actions (
    id INTEGER PRIMARY KEY,
    conversation_id INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    time REAL NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    -- The person concerned, if any.
    person TEXT NOT NULL,
    detail TEXT NOT NULL,
    -- It concerns the whole workspace, so every admin may know of it, wherever it was taken.
    workspace_wide INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX actions_in_order ON actions (conversation_id, time);

-- What must not be stored again, as digests of ids.
CREATE TABLE tombstones (digest BLOB PRIMARY KEY, time REAL NOT NULL) STRICT, WITHOUT ROWID;

-- Upkeep that is owed. A chore asked for again while it runs gets a new serial, and so stays owed.
CREATE TABLE chores (name TEXT PRIMARY KEY, due REAL NOT NULL, serial INTEGER NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE marks (name TEXT PRIMARY KEY, value ANY NOT NULL) STRICT, WITHOUT ROWID;

CREATE VIEW places AS
SELECT c.id AS conversation_id, c.room, c.channel_id, ch.workspace_id, w.external_id AS workspace,
       ch.external_id AS channel, c.thread, ch.visibility, c.private, ch.name AS channel_name, ch.category, w.platform
FROM conversations c
JOIN channels ch ON ch.id = c.channel_id
JOIN workspaces w ON w.id = ch.workspace_id;

CREATE VIEW entries AS
SELECT r.id, r.kind, r.time, r.author, r.author_name, r.text, p.*,
       m.external_id AS message_id, m.role, m.reply_to, m.addressed, m.by_admin, m.episode_id
FROM records r
JOIN places p ON p.conversation_id = r.conversation_id
LEFT JOIN messages m ON m.record_id = r.id;
