-- Set on the copy, without a quote, of a fact that its person chose to have used outside their DM.
ALTER TABLE facts ADD COLUMN everywhere INTEGER NOT NULL DEFAULT 0;
CREATE INDEX facts_used_everywhere ON facts (subject) WHERE everywhere;
