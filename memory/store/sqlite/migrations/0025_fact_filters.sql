-- So that the facts of a quiet channel or member are found without passing all the others.
CREATE INDEX listed_facts_by_room ON listed_facts (room, time);
CREATE INDEX listed_facts_by_author ON listed_facts (workspace_id, author, time);
