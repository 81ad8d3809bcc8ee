-- What the model was asked, by day in UTC. A workspace that is erased leaves its cost in the totals.
CREATE TABLE usage (
    day TEXT NOT NULL,
    workspace_id INTEGER REFERENCES workspaces ON DELETE SET NULL,
    purpose TEXT NOT NULL,
    calls INTEGER NOT NULL,
    prompt_tokens INTEGER NOT NULL,
    completion_tokens INTEGER NOT NULL
) STRICT;
CREATE INDEX usage_by_day ON usage (day, workspace_id);

-- Each member's tokens in all workspaces together. Only the current day is kept.
CREATE TABLE member_usage (
    person TEXT NOT NULL,
    day TEXT NOT NULL,
    tokens INTEGER NOT NULL,
    PRIMARY KEY (person, day)
) STRICT, WITHOUT ROWID;
