"""All that passes between the bot and a chat platform."""
