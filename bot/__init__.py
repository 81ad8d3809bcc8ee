"""The chat bot around the memory library."""
