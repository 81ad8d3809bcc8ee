"""Prove the audiences of another shard's server, of which no event tells this process."""

import asyncio
from typing import Any

import discord

from bot.platforms.discord.connection import attempt
from bot.platforms.discord.places import MEMBER_CHECK_SECONDS, Places
from memory.records.entries import Place


class FetchedPlaces(Places):
    """One server as Discord's REST API has just described it. It is for one proof, and is never kept."""

    def __init__(self, client: discord.Client, guild: discord.Guild | None) -> None:
        super().__init__(client)
        self._guild, self.hearing = guild, True

    def guild(self, place: Place) -> discord.Guild | None:
        return self._guild if self._guild and place.workspace == str(self._guild.id) else None


async def fetch(client: discord.Client, server: int, *, member: str = "", channels: bool = True) -> FetchedPlaces:
    """Look a server up, with or without its `channels`. It is absent if the bot is not in it, or a `member` is not."""
    http = client.http
    assert client.user is not None
    with attempt("look up a server"):
        try:
            async with asyncio.timeout(MEMBER_CHECK_SECONDS):
                # First, since most who could ask about a server do not belong to it.
                if member:
                    await http.get_member(server, member)
                data: Any = await http.get_guild(server, with_counts=False)
                if channels:
                    data["channels"], active, bot = await asyncio.gather(
                        http.get_all_guild_channels(server),
                        http.get_active_threads(server),
                        http.get_member(server, client.user.id),
                    )
                    data |= {"threads": active["threads"], "members": [bot]}
        except (discord.NotFound, discord.Forbidden):
            return FetchedPlaces(client, None)
    return FetchedPlaces(client, discord.Guild(data=data, state=client._connection))
