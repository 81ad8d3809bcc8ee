"""The slash commands, written once for every platform."""
