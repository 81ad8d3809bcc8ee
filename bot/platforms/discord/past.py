"""The past of Discord's channels: messages, pins, and public threads and forum posts, archived ones too."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import discord
from cachetools import TTLCache
from discord.utils import snowflake_time, time_snowflake

from bot.platforms.discord.client import Client
from bot.platforms.discord.connection import attempt
from bot.platforms.discord.incoming import is_spoken, person
from bot.platforms.discord.places import Places
from bot.protocol.events import Incoming, Person
from bot.protocol.past import Page
from bot.protocol.platform import PlatformError
from memory.records.entries import Place
from memory.records.learning import Part, Source

PAGE_ITEMS = 100
MOST_AUTHORS_HELD = 10_000
AUTHOR_SECONDS = 3600
MOST_LISTED_HELD = 100
LISTED_SECONDS = 300
POST_TITLE = "I am learning this forum's history"


class DiscordPast:
    """The `Past` for Discord. discord.py waits out each route's rate limit."""

    sources: Sequence[Source] = (Source.PINS, Source.MESSAGES, Source.THREADS)
    pause_seconds = 0.2

    def __init__(self, client: Callable[[], Client], places_of: Callable[[str], Awaitable[Places]]) -> None:
        self._client, self._places_of = client, places_of
        # The web may list and then sample another shard's server. Only its own shard goes on to learn from it.
        self._listed: TTLCache[str, Places] = TTLCache(MOST_LISTED_HELD, LISTED_SECONDS)
        self._authors: TTLCache[tuple[str, str], Person] = TTLCache(MOST_AUTHORS_HELD, AUTHOR_SECONDS)

    async def channels(self, workspace: str) -> Sequence[Place]:
        places = self._listed[workspace] = await self._places_of(workspace)
        guild = places.guild(Place(workspace, ""))
        return [place for place in places.channels(guild) if places.shows_history(place)] if guild else []

    async def created(self, place: Place) -> datetime:
        return snowflake_time(int(place.channel))

    async def read(self, part: Part) -> Page:
        # Without the right to its history Discord answers with an empty page, which would pass for the end.
        if not self._places(part.place).shows_history(part.place):
            raise PlatformError("I cannot read that channel's history: give me View Channel and Read Message History.")
        with attempt("read a channel's history"), suppress(discord.NotFound):
            if part.source is Source.THREADS:
                return await self._threads(part)
            if part.place.thread or not isinstance(self._channel(part.place), discord.ForumChannel):
                return await (self._pins(part) if part.source is Source.PINS else self._messages(part))
        return Page()

    async def author(self, message: Incoming) -> Person:
        """History comes without roles and nicknames. Someone who has left the server has neither."""
        key, author = (message.place.workspace, message.author.id), message.author
        if known := self._authors.get(key):
            return known
        if guild := self._client().places.guild(message.place):
            with attempt("look up a member"), suppress(discord.NotFound):
                author = person(await guild.fetch_member(int(author.id)))
        self._authors[key] = author
        return author

    async def announce(self, place: Place, text: str) -> None:
        with attempt("post a message"):
            if isinstance(forum := self._channel(place), discord.ForumChannel):
                await forum.create_thread(name=POST_TITLE, content=text)
            else:
                await self._client().places.channel(place).send(text)

    def _places(self, place: Place) -> Places:
        return self._listed.get(place.workspace) or self._client().places

    def _channel(self, place: Place) -> discord.abc.GuildChannel | None:
        guild = self._places(place).guild(place)
        return guild.get_channel(int(place.channel)) if guild else None

    async def _messages(self, part: Part) -> Page:
        places = self._places(part.place)
        before = discord.Object(part.cursor or time_snowflake(part.until, high=True))
        found = [message async for message in places.channel(part.place).history(limit=PAGE_ITEMS, before=before)]
        wanted = [message for message in found if message.created_at >= part.since]
        # A forum post's title is stored with its first message.
        if any(str(message.id) == part.place.thread for message in wanted):
            await places.learn_thread(part.place)
        return replace(self._page(part, wanted), cursor=str(wanted[-1].id) if len(wanted) == PAGE_ITEMS else None)

    async def _pins(self, part: Part) -> Page:
        found = [message async for message in self._client().places.channel(part.place).pins(limit=None)]
        return self._page(part, found)

    async def _threads(self, part: Part) -> Page:
        """Archived threads come by the time of their archiving, latest first, after the active ones."""
        channel = self._channel(part.place)
        if not isinstance(channel, discord.TextChannel | discord.ForumChannel):
            return Page()
        active = [] if part.cursor else [thread for thread in channel.threads if not thread.is_private()]
        before = datetime.fromisoformat(part.cursor) if part.cursor else None
        listed = [thread async for thread in channel.archived_threads(limit=PAGE_ITEMS, before=before)]
        archived = [thread for thread in listed if thread.archive_timestamp >= part.since]
        # Discord does not count a post's first message.
        first = isinstance(channel, discord.ForumChannel)
        return Page(
            cursor=archived[-1].archive_timestamp.isoformat() if len(archived) == PAGE_ITEMS else None,
            threads={
                str(thread.id): thread.message_count + first
                for thread in (*active, *archived)
                if thread.last_message_id is None or snowflake_time(thread.last_message_id) >= part.since
            },
        )

    def _page(self, part: Part, found: Sequence[discord.Message]) -> Page:
        translate = self._client().translator.incoming
        return Page(
            [translate(message, part.place) for message in found if is_spoken(message)],
            pinned=[str(message.id) for message in found if message.pinned],
        )
