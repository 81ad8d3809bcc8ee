"""Find in a channel's history what the bot did not hear, since Discord does not replay it."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, contextmanager
from dataclasses import dataclass
from datetime import datetime

import discord

from bot.platforms.discord.connection import attempt
from bot.platforms.discord.incoming import Translator, is_spoken, may_have_new_text
from bot.platforms.discord.places import Places
from bot.platforms.inbox import without_waiting
from bot.protocol.platform import Core, PlatformError
from memory.records.entries import Place

log = logging.getLogger(__name__)

UNKNOWN_CHANNEL = 10003
PAGE_MESSAGES = 100


@dataclass(frozen=True)
class Recheck:
    """Looks for the deletes and edits of a time when the bot was away. `turn` holds back a workspace's events."""

    client: discord.Client
    core: Core
    places: Places
    translator: Translator
    turn: Callable[[str], AbstractAsyncContextManager[None]]

    async def run(
        self, recent: Mapping[Place, Collection[str]], since: datetime, guilds: Iterable[discord.Guild]
    ) -> None:
        """Compare some stored messages, and all stored channels of some servers, with what Discord has now."""
        for place, stored in recent.items():
            if self.places.shows_history(place) and (place.thread or place.channel).isdecimal():
                with _despite_refusal():
                    async with self.turn(place.workspace):
                        await self._compare(place, stored, since)
        for guild in guilds:
            with _despite_refusal():
                await self._erase_deleted_channels(guild)

    async def _compare(self, place: Place, stored: Collection[str], since: datetime) -> None:
        channel_id = place.thread or place.channel
        channel = self.places.channel(place)
        with attempt("read a channel's history"):
            try:
                newest = [message async for message in channel.history(limit=PAGE_MESSAGES)]
            except discord.NotFound as error:
                if error.code == UNKNOWN_CHANNEL and channel.guild_id:
                    await without_waiting(self.core.place_deleted(place.workspace, channel_id))
                return
        # No message is older than its channel, except the one that began a thread, whose id the thread has.
        oldest = newest[-1].id if len(newest) == PAGE_MESSAGES else channel.id + 1
        present = {str(message.id) for message in newest}
        deleted = [each for each in stored if each.isdecimal() and int(each) >= oldest and each not in present]
        # A history that has been closed to the bot meanwhile looks empty.
        if deleted and self.places.shows_history(place):
            await without_waiting(self.core.delete(place.workspace, channel_id, deleted))
        for message in newest:
            edited = message.edited_at and message.edited_at >= since and may_have_new_text(message)
            if edited and is_spoken(message) and message.author != self.client.user:
                await self.places.learn_thread(place)
                await without_waiting(self.core.edit(self.translator.incoming(message, place)))

    async def _erase_deleted_channels(self, guild: discord.Guild) -> None:
        for channel in await self.core.stored_channels(str(guild.id)):
            unlisted = channel.isdecimal() and not guild.unavailable and guild.get_channel(int(channel)) is None
            if unlisted and await self._is_deleted(int(channel)):
                async with self.turn(str(guild.id)):
                    await without_waiting(self.core.place_deleted(str(guild.id), channel))

    async def _is_deleted(self, channel_id: int) -> bool:
        """Ask whether a channel is gone. One that is only hidden from the bot is refused instead."""
        with attempt("look up a channel"):
            try:
                await self.client.fetch_channel(channel_id)
            except (discord.NotFound, discord.Forbidden) as error:
                return error.code == UNKNOWN_CHANNEL
        return False


async def messages_in(channel: "discord.abc.MessageableChannel", ids: range) -> list[discord.Message]:
    """Read the messages with some ids, oldest first. There are none if the channel is gone or closed to the bot."""
    found = []
    with attempt("read a channel's history"):
        try:
            async for message in channel.history(limit=None, before=discord.Object(ids.stop)):
                if message.id < ids.start:
                    break
                found.append(message)
        except (discord.NotFound, discord.Forbidden) as error:
            log.warning("Discord withheld the history of channel %s (code %d).", channel.id, error.code)
    return found[::-1]


@contextmanager
def _despite_refusal() -> Iterator[None]:
    try:
        yield
    except PlatformError as error:
        log.warning("Could not look for what was deleted while the bot was away. %s", error)
