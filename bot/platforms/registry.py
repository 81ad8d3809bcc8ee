"""The one list of chat platforms. To add one, write its folder with an `entry.py`, and list that here."""

from typing import TYPE_CHECKING, Any

from pydantic import create_model

from bot.platforms.discord import entry as discord
from bot.platforms.discord.shards import Shard
from bot.platforms.entry import PlatformEntry
from bot.platforms.slack import entry as slack

__all__ = ["PLATFORMS", "PLATFORM_NAMES", "PlatformSettings", "Shard"]

PLATFORMS: tuple[PlatformEntry[Any], ...] = (discord.ENTRY, slack.ENTRY)
PLATFORM_NAMES = tuple(entry.name for entry in PLATFORMS)

if TYPE_CHECKING:
    # Of all the platforms' settings, only the shard is read outside their folders.
    PlatformSettings = discord.DiscordSettings
else:
    # pydantic puts the last base's fields first.
    PlatformSettings = create_model("PlatformSettings", __base__=tuple(entry.settings for entry in PLATFORMS[::-1]))
