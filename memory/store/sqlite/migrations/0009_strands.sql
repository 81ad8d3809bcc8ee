-- The earlier message that a message answers or continues. It may have been erased since.
ALTER TABLE vectors ADD COLUMN follows INTEGER;
CREATE INDEX vectors_by_link ON vectors (follows) WHERE follows IS NOT NULL;
