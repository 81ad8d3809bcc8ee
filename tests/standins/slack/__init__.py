"""A loopback stand-in for Slack's Web API and Socket Mode."""

from tests.standins.slack.server import SlackServer
from tests.standins.slack.state import BOT_USER, TEAM, Shown

__all__ = ["BOT_USER", "TEAM", "Shown", "SlackServer"]
