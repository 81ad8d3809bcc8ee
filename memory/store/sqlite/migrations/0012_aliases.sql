-- Aliases are looked for in every question and episode, at a cost that must not grow with the log.
CREATE INDEX facts_by_key ON facts (workspace_id, key);
