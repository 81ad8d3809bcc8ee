"""Tidying memory while the bot is idle. A dream deletes no source and states no fact, so each can be undone."""
