"""A folder for each chat platform, their registry, what the adapters share, and the terminal."""
