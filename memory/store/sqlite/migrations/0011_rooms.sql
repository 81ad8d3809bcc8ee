-- Stands for a workspace's present rooms, so that a process can keep them in memory until they change. It is random,
-- since a counter would repeat after a rollback or a restore, and in another store.
ALTER TABLE tallies ADD COLUMN rooms INTEGER NOT NULL DEFAULT 0;
UPDATE tallies SET rooms = random();

CREATE TRIGGER a_channel_is_gained AFTER INSERT ON channels BEGIN
    UPDATE tallies SET rooms = random() WHERE workspace_id = new.workspace_id;
END;

CREATE TRIGGER a_channel_changes AFTER UPDATE OF workspace_id, external_id, visibility, owner ON channels BEGIN
    UPDATE tallies SET rooms = random() WHERE workspace_id IN (old.workspace_id, new.workspace_id);
END;

CREATE TRIGGER a_channel_is_lost AFTER DELETE ON channels BEGIN
    UPDATE tallies SET rooms = random() WHERE workspace_id = old.workspace_id;
END;

CREATE TRIGGER a_private_thread_is_gained AFTER INSERT ON conversations WHEN new.private BEGIN
    UPDATE tallies SET rooms = random()
    WHERE workspace_id = (SELECT workspace_id FROM channels WHERE id = new.channel_id);
END;

CREATE TRIGGER a_thread_changes AFTER UPDATE OF channel_id, thread, private ON conversations BEGIN
    UPDATE tallies SET rooms = random()
    WHERE workspace_id IN (SELECT workspace_id FROM channels WHERE id IN (old.channel_id, new.channel_id));
END;

CREATE TRIGGER a_private_thread_is_lost AFTER DELETE ON conversations WHEN old.private BEGIN
    UPDATE tallies SET rooms = random()
    WHERE workspace_id = (SELECT workspace_id FROM channels WHERE id = old.channel_id);
END;
