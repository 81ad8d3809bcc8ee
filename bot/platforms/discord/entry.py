"""Discord in the registry: its settings, and what `run`, `doctor`, `setup` and `import` do for it."""

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Annotated

from pydantic import BaseModel, BeforeValidator, Field

from bot.platforms.discord import PLATFORM
from bot.platforms.discord.shards import Shard
from bot.platforms.entry import PlatformEntry, SetupQuestions
from bot.protocol.findings import Finding, Level
from bot.setting_types import SocketAddress, Token, WebAddress
from memory.errors import MnemobotError

if TYPE_CHECKING:
    from bot.importers.exports import ExportFormat
    from bot.protocol.platform import Platform


class DiscordSettings(BaseModel, defer_build=True):
    """The two addresses are for proxies and stand-ins."""

    discord_token: Token = Field(None, alias="DISCORD_TOKEN")
    shard: Annotated[Shard, BeforeValidator(Shard.parse)] = Field(
        Shard(), alias="MNEMOBOT_DISCORD_SHARD", description="a shard's number from 0 and the count, such as 0/2 or 1/2"
    )
    discord_api_url: WebAddress = Field(None, alias="MNEMOBOT_DISCORD_API_URL")
    discord_gateway_url: SocketAddress = Field(None, alias="MNEMOBOT_DISCORD_GATEWAY_URL")


def _create(settings: DiscordSettings) -> "Platform | None":
    if not settings.discord_token:
        if settings.shard.count > 1:
            raise MnemobotError("MNEMOBOT_DISCORD_SHARD is set, but DISCORD_TOKEN is not: set both, or neither.")
        return None
    from bot.platforms.discord.platform import DiscordPlatform

    urls = {"api_url": settings.discord_api_url, "gateway_url": settings.discord_gateway_url}
    return DiscordPlatform(settings.discord_token, shard=settings.shard, **urls)


async def check(settings: DiscordSettings) -> AsyncIterator[Finding]:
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


def _setup(questions: SetupQuestions) -> None:
    questions.say(
        "At https://discord.com/developers/applications, create an application. On its Bot page, choose "
        "Reset Token.\nTo let the bot listen in channels, turn on the Message Content intent there too."
    )
    questions.token("Bot token", "DISCORD_TOKEN", check)


def _export_format() -> "ExportFormat":
    from bot.platforms.discord.export import DiscordExport

    return DiscordExport()


ENTRY = PlatformEntry(
    PLATFORM,
    "Discord",
    DiscordSettings,
    _create,
    [check],
    _setup,
    _export_format,
    channel_id=r"[0-9]+",
    is_sharded=True,
    terms_ask_encryption=True,
)
