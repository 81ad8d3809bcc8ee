-- A workspace that was served before there were welcomes is offered none.
INSERT INTO marks (name, value) SELECT 'welcome ' || external_id, 'done' FROM workspaces WHERE platform != '';

-- Nor is one of which nothing is stored, if it was joined before this time.
INSERT INTO marks (name, value)
SELECT 'served without welcomes ' || substr(name, length('heard ') + 1), value FROM marks WHERE name LIKE 'heard %';
