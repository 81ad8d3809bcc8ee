"""Recall in a second process, for as long as a bot on SQLite is busy."""
