-- A record's search terms, by its id. Each term is prefixed with its workspace, so that a search costs the same
-- however many other workspaces share the store.
CREATE VIRTUAL TABLE keywords USING fts5 (terms, tokenize = "ascii tokenchars '_'", detail = none, columnsize = 0);
INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 1);

CREATE TRIGGER keywords_go_with_their_record AFTER DELETE ON records BEGIN
    DELETE FROM keywords WHERE rowid = old.id;
END;
