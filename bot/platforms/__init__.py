"""Adapters for Discord, Slack and the terminal."""
