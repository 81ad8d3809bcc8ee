-- Sign-in links, the console's sessions, and tokens. Of each secret only its SHA-256 is kept.
CREATE TABLE grants (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    workspace_id INTEGER NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    person TEXT NOT NULL,
    label TEXT NOT NULL,
    -- Of a token that is made for one channel: that channel's external id.
    channel TEXT NOT NULL,
    writes INTEGER NOT NULL,
    by_operator INTEGER NOT NULL,
    admin INTEGER NOT NULL,
    created REAL NOT NULL,
    expires REAL NOT NULL,
    last_used REAL
) STRICT;
CREATE INDEX grants_of_people ON grants (person, workspace_id);
