"""Slack's messages as plain text, for live events and exports alike."""
