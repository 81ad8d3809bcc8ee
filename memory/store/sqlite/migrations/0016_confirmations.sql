-- What a message asked for that waits for its author's yes: a fact to erase, a memo to keep, or one that it replaces.
CREATE TABLE confirmations (
    record_id INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    target_id INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    PRIMARY KEY (record_id, target_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX confirmations_by_target ON confirmations (target_id);

-- A conversation's episodes are distilled in order.
CREATE INDEX episodes_waiting ON episodes (conversation_id, first) WHERE state != 'done';
