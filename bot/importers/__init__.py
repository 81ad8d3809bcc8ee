"""Export formats in, messages out."""
