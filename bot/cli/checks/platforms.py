"""Checking Discord and Slack, without taking events from a bot that is running. Each library is slow to import."""

from collections.abc import AsyncIterator

from bot.cli.checks.findings import Finding, Level
from bot.settings import Settings


async def discord(settings: Settings) -> AsyncIterator[Finding]:
    """Check the token, the gateway and the Message Content intent."""
    from bot.platforms.discord.connection import invite_link, prepare

    application = await prepare(settings.discord_token or "", settings.discord_api_url, settings.discord_gateway_url)
    yield Finding("The token works, and the gateway answers.")
    if application.reads_content:
        yield Finding("The Message Content intent is on.")
    else:
        yield Finding(
            "The Message Content intent is off, so the bot reads only DMs and mentions: "
            "to let it listen in channels, turn it on under Bot in the Developer Portal.",
            Level.WARNING,
        )
    yield Finding(f"Invite the bot to a server: {invite_link(application.id)}")


async def slack_bot_token(settings: Settings) -> AsyncIterator[Finding]:
    """Check the bot token and its scopes."""
    from bot.platforms.slack.platform import EVENTS_ADVICE, check_bot_token

    warnings = await check_bot_token(settings.slack_bot_token or "", settings.slack_api_url)
    yield Finding(f"The bot token works, and has every scope{' that is required' if warnings else ''}.")
    for warning in warnings:
        yield Finding(warning, Level.WARNING)
    yield Finding(EVENTS_ADVICE)


async def slack_app_token(settings: Settings) -> AsyncIterator[Finding]:
    """Check that the app token opens Socket Mode."""
    from bot.platforms.slack.platform import check_app_token

    await check_app_token(settings.slack_app_token or "", settings.slack_api_url)
    yield Finding("The app token works.")
