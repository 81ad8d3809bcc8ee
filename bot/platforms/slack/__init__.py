"""The Slack adapter."""

PLATFORM = "slack"
