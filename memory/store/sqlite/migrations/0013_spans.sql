-- The words of the quote that carried a fact's value, where the value is not a copy of them.
ALTER TABLE sources ADD COLUMN carried TEXT NOT NULL DEFAULT '';

-- When a value starts to hold, if that is after it was stated.
ALTER TABLE facts ADD COLUMN since REAL;
ALTER TABLE proposals ADD COLUMN since REAL;
