"""Slack in the registry: its settings, and what `run`, `doctor`, `setup` and `import` do for it."""

import json
from collections.abc import AsyncIterator
from importlib.resources import files
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from bot.platforms.entry import PlatformEntry, SetupQuestions
from bot.platforms.slack import PLATFORM
from bot.protocol.findings import Finding, Level
from bot.setting_types import Token, WebAddress
from memory.errors import MnemobotError

if TYPE_CHECKING:
    from bot.importers.exports import ExportFormat
    from bot.protocol.platform import Platform

# Only a configuration token may read an app's manifest.
_EVENTS_ADVICE = (
    "Slack does not say which events the app gets. One made from the manifest of mnemobot 0.1 lacks file_deleted: "
    "add it under Event Subscriptions, so that a deleted file's document is always erased."
)


class SlackSettings(BaseModel, defer_build=True):
    """The address is for proxies and stand-ins."""

    slack_bot_token: Token = Field(None, alias="SLACK_BOT_TOKEN")
    slack_app_token: Token = Field(None, alias="SLACK_APP_TOKEN")
    slack_api_url: WebAddress = Field(None, alias="MNEMOBOT_SLACK_API_URL")


def _create(settings: SlackSettings) -> "Platform | None":
    if settings.slack_bot_token and settings.slack_app_token:
        from bot.platforms.slack.platform import SlackPlatform

        return SlackPlatform(settings.slack_bot_token, settings.slack_app_token, api_url=settings.slack_api_url)
    if settings.slack_bot_token or settings.slack_app_token:
        missing = "SLACK_APP_TOKEN (xapp-…)" if settings.slack_bot_token else "SLACK_BOT_TOKEN (xoxb-…)"
        raise MnemobotError(f"Slack needs two tokens, and only one is set: set {missing} in .env too.")
    return None


async def check_bot_token(settings: SlackSettings) -> AsyncIterator[Finding]:
    """Check the bot token and its scopes."""
    from bot.platforms.slack import platform

    warnings = await platform.check_bot_token(settings.slack_bot_token or "", settings.slack_api_url)
    yield Finding(f"The bot token works, and has every scope{' that is required' if warnings else ''}.")
    for warning in warnings:
        yield Finding(warning, Level.WARNING)
    yield Finding(_EVENTS_ADVICE)


async def check_app_token(settings: SlackSettings) -> AsyncIterator[Finding]:
    """Check that the app token opens Socket Mode."""
    from bot.platforms.slack import platform

    await platform.check_app_token(settings.slack_app_token or "", settings.slack_api_url)
    yield Finding("The app token works.")


def _setup(questions: SetupQuestions) -> None:
    if not questions.is_set("SLACK_BOT_TOKEN"):
        if not questions.agrees("Set up Slack?"):
            return
        questions.say("At https://api.slack.com/apps, choose Create New App, then From a manifest, and paste this:\n")
        questions.show(json.dumps(json.loads((files(__package__) / "manifest.json").read_bytes())))
        questions.say("\nUnder Install App, install it, and copy the Bot User OAuth Token.")
    questions.token("Bot token, xoxb-…", "SLACK_BOT_TOKEN", check_bot_token)
    if questions.is_set("SLACK_BOT_TOKEN"):
        questions.say("Under Basic Information, generate an app-level token with the scope connections:write.")
        questions.token("App token, xapp-…", "SLACK_APP_TOKEN", check_app_token)


def _export_format() -> "ExportFormat":
    from bot.platforms.slack.export import SlackExport

    return SlackExport()


# Not sharded: Slack gives each event to one connection, so all that have one must share a database.
ENTRY = PlatformEntry(
    PLATFORM,
    "Slack",
    SlackSettings,
    _create,
    [check_bot_token, check_app_token],
    _setup,
    _export_format,
    channel_id=r"[CGD][A-Z0-9]+",
)
