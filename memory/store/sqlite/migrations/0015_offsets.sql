-- How far ahead of UTC a message's time was given, unless that is not at all.
CREATE TABLE offsets (record_id INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE, seconds INTEGER NOT NULL) STRICT;

-- Which of the reply's terms repeat the message, as a 0 or a 1 for each in order. Empty where that is not known.
ALTER TABLE glimpses ADD COLUMN repeated TEXT NOT NULL DEFAULT '';
