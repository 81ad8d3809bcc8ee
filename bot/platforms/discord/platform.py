"""Discord, as the core sees it."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import discord

from bot.platforms.discord import PLATFORM, commands, connection, fetched, views
from bot.platforms.discord.client import Client
from bot.platforms.discord.connection import attempt
from bot.platforms.discord.incoming import is_spoken, person
from bot.platforms.discord.markdown import posts, render
from bot.platforms.discord.past import DiscordPast
from bot.platforms.discord.permissions import READ_MESSAGE_HISTORY
from bot.platforms.discord.places import Places
from bot.platforms.discord.shards import Shard
from bot.platforms.inbox import Inbox
from bot.platforms.streaming import StreamingDraft
from bot.protocol.communities import Membership
from bot.protocol.events import Incoming, Person
from bot.protocol.members import Member, home_of
from bot.protocol.platform import Core, Draft, PlatformError, Posted
from bot.protocol.views import Button
from memory.records.entries import Audience, Place
from memory.records.policy import Mode

log = logging.getLogger(__name__)

# Discord allows about five edits in five seconds in a channel, and shows "typing" for ten seconds.
EDIT_INTERVAL_SECONDS = 1.2
TYPING_INTERVAL_SECONDS = 8.0
# A connection that is silent for longer than a few heartbeats is given up, and then proves nothing.
LONGEST_LAG = timedelta(minutes=10)
RECEIPT = "📝"


class DiscordPlatform:
    """The `Platform` for Discord. The two addresses are for proxies and stand-ins."""

    name = PLATFORM
    default_mode = Mode.ADDRESSED
    reviews_changes = True
    overhearing_cure = "switch on Discord's Message Content intent"
    message_link = re.compile(r"https?://(?:\w+\.)?discord(?:app)?\.com/channels/", re.IGNORECASE)

    def __init__(
        self, token: str, *, api_url: str | None = None, gateway_url: str | None = None, shard: Shard | None = None
    ) -> None:
        self._shard = shard or Shard()
        self._token, self._api_url, self._gateway_url = token.strip(), api_url, gateway_url
        self._connected: Client | None = None
        self._inbox = Inbox()
        self._me: Person | None = None
        self.can_overhear = False
        # The core, if other processes may share its memory.
        self._shared: Core | None = None
        self.past = DiscordPast(lambda: self._client, self._places)

    @property
    def me(self) -> Person:
        if self._me is None:
            raise PlatformError("Discord is not connected yet.")
        return self._me

    @property
    def is_online(self) -> bool:
        return self._connected is not None and self._connected.places.hearing

    @property
    def waiting_since(self) -> datetime | None:
        return self._inbox.waiting_since

    @property
    def _client(self) -> Client:
        if self._connected is None:
            raise PlatformError("Discord is not connected.")
        return self._connected

    def serves(self, workspace: str) -> bool:
        return self._shard.serves(workspace)

    def share(self) -> str:
        return self._shard.name

    def covering(self, shares: Collection[str]) -> list[list[str]]:
        return self._shard.covering(shares)

    async def serve(self, core: Core) -> None:
        self._shared = core if core.is_shared else None
        application = await connection.prepare(self._token, self._api_url, self._gateway_url)
        self.can_overhear = application.reads_content
        if not application.reads_content:
            log.info("The Message Content intent is off, so the bot reads only DMs and messages that mention it.")
        async with Client(core, application, self._shard, self._inbox) as client:
            try:
                with connection.explained():
                    await client.login(self._token)
                    assert client.user is not None
                    self._connected, self._me = client, person(client.user)
                    if self._shard.number == 0 or not self._shared:
                        await commands.register(client, application.id)
                    await client.connect()
            finally:
                await client.drain()
                self._connected = None

    async def audience(self, place: Place, asker: Person | None) -> Audience:
        if self._connected is None:
            return Audience()
        if await self._lags_in(place):
            return await (await fetched.fetch(self._client, int(place.workspace))).audience(place, asker)
        return await (await self._places(place.workspace)).audience(place, asker)

    async def can_read(self, place: Place, person: str) -> bool:
        with suppress(PlatformError):
            return await (await self._places(place.workspace)).can_read(place, person)
        return False

    @property
    def is_reached_by_dms(self) -> bool:
        return self._shared is not None or self._shard.number == 0

    async def membership(self, workspace: str, person: str) -> Membership | None:
        with suppress(PlatformError):
            if person.isdecimal():
                return await (await self._places(workspace, member=person)).membership(workspace, person)
        return None

    async def member(self, workspace: str, person: str) -> Member | None:
        return await (await self._places(workspace, channels=False)).member(workspace, person)

    async def may_post(self, place: Place, person: str) -> bool:
        return await (await self._places(place.workspace)).may_post(place, person)

    @asynccontextmanager
    async def reply(self, message: Incoming) -> AsyncIterator[Draft]:
        place = message.place
        # Discord refuses a reply from a bot that cannot read the history. A DM needs none.
        quotes = self._client.places.bot_may(place, READ_MESSAGE_HISTORY)
        typing = asyncio.create_task(self._keep_typing(place))

        async def send(text: str, index: int, buttons: Sequence[Button]) -> str:
            typing.cancel()
            return await self._send(place, text, buttons, reply_to=message.id if quotes and index == 0 else None)

        try:
            async with StreamingDraft(
                send=send,
                edit=partial(self._edit, place),
                delete=partial(self._delete, place),
                split=posts,
                interval_seconds=EDIT_INTERVAL_SECONDS,
            ) as draft:
                yield draft
        finally:
            typing.cancel()

    async def post(
        self, place: Place, text: str, *, ping: str | None = None, buttons: Sequence[Button] = ()
    ) -> Sequence[Posted]:
        # What a member sent over the web has a conversation that Discord knows nothing of.
        if ping and place == home_of(place.workspace, ping):
            place = await self._client.places.dm_with(ping)
        if ping:
            # A block of Markdown has to begin its line.
            text = f"<@{ping}>" + (" " if render(text)[:1].isalpha() else "\n") + text
        parts, posted = await asyncio.to_thread(posts, text), []
        for number, part in enumerate(parts, 1):
            under = buttons if number == len(parts) else ()
            posted.append(Posted(await self._send(place, part, under, ping=ping if number == 1 else None), part))
        return posted

    async def acknowledge(self, message: Incoming) -> None:
        with attempt("add a reaction"):
            await self._message(message.place, message.id).add_reaction(RECEIPT)

    async def history(
        self,
        place: Place,
        *,
        after: str | None,
        limit: int,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Sequence[Incoming]:
        # What a member sent over the web has a conversation that Discord knows nothing of.
        if not place.channel.isdecimal():
            return []
        floor = int(after) if after and after.isdecimal() else 0
        floor = max(floor, discord.utils.time_snowflake(since) - 1 if since else 0)
        if self._client.places.is_silent_after(place, floor):
            return []
        await self._client.places.learn_thread(place)
        found = []
        with attempt("read a channel's history"):
            async for message in self._client.places.channel(place).history(limit=limit, before=until):
                if message.id <= floor:
                    break
                if is_spoken(message):
                    found.append(self._client.translator.incoming(message, place))
        if place.thread and int(place.thread) > floor and all(message.id != place.thread for message in found):
            found += await self._starter(place)
        return [message for message in reversed(found) if not message.is_empty or message.addressed]

    async def locate(self, place: Place) -> Place:
        places = await self._places(place.workspace)
        channel, guild = places.channel(place), places.guild(place)
        if channel.guild_id and (guild is None or guild.unavailable):
            raise PlatformError("That Discord server is out of reach.")
        return await places.locate(guild, channel.id)

    async def groups(self, workspace: str) -> Mapping[str, str]:
        guild = (await self._places(workspace, channels=False)).guild(Place(workspace, ""))
        return {str(role.id): role.name for role in guild.roles} if guild else {}

    async def join(self, place: Place) -> None:
        raise PlatformError("Give me View Channel and Read Message History in its settings.")

    def link(self, place: Place, message_id: str) -> str | None:
        server = "@me" if place.is_own_workspace else place.workspace
        channel = place.thread or place.channel
        if not (channel.isdecimal() and message_id.isdecimal()):
            return None
        return f"https://discord.com/channels/{server}/{channel}/{message_id}"

    async def _places(self, workspace: str, *, member: str = "", channels: bool = True) -> Places:
        """A DM or the web may ask about another shard's server, where the database has that too."""
        if self._shared and workspace.isdecimal() and not self.serves(workspace):
            return await fetched.fetch(self._client, int(workspace), member=member, channels=channels)
        return self._client.places

    async def _lags_in(self, place: Place) -> bool:
        """A standby may answer a message that it has not heard, and may then lack an earlier change of permission."""
        places = self._client.places
        if not (self._shared and places.guild(place) and place.channel.isdecimal()):
            return False
        latest = await self._shared.latest_stored(place) or ""
        if not latest.isdecimal() or int(latest) < discord.utils.time_snowflake(discord.utils.utcnow() - LONGEST_LAG):
            return False
        return bool(place.thread and not places.thread(place)) or places.is_silent_after(place, int(latest) - 1)

    async def _starter(self, thread: Place) -> list[Incoming]:
        """A thread has the id of the message that began it, which is in the channel, or in a forum's post itself."""
        guild = self._client.get_guild(int(thread.workspace))
        if guild is None or thread.private_thread:
            return []
        in_forum = isinstance(guild.get_channel(int(thread.channel)), discord.ForumChannel)
        home = thread if in_forum else await self._client.places.locate(guild, int(thread.channel))
        with attempt("read the start of a thread"), suppress(discord.NotFound):
            message = await self._client.places.channel(home).fetch_message(int(thread.thread))
            return [self._client.translator.incoming(message, home)] if is_spoken(message) else []
        return []

    def _message(self, place: Place, message_id: str) -> discord.PartialMessage:
        return self._client.places.channel(place).get_partial_message(int(message_id))

    async def _keep_typing(self, place: Place) -> None:
        with suppress(PlatformError), attempt("show that it is typing"):
            while True:
                await self._client.places.channel(place).typing()
                await asyncio.sleep(TYPING_INTERVAL_SECONDS)

    async def _send(
        self,
        place: Place,
        text: str,
        buttons: Sequence[Button],
        *,
        reply_to: str | None = None,
        ping: str | None = None,
    ) -> str:
        # Discord would fetch any address in the model's text to preview it, and so hand over what the address holds.
        options: dict[str, Any] = {"suppress_embeds": True}
        if buttons:
            options["view"] = views.button_rows(buttons)
        if reply_to:
            options["reference"] = self._message(place, reply_to).to_reference(fail_if_not_exists=False)
        elif ping:
            options["allowed_mentions"] = discord.AllowedMentions(users=[discord.Object(ping)])
        with attempt("post a message"):
            sent = await self._client.places.channel(place).send(text, **options)
        return str(sent.id)

    async def _edit(self, place: Place, post: str, text: str, buttons: Sequence[Button]) -> None:
        view = views.button_rows(buttons) if buttons else discord.utils.MISSING
        with attempt("edit its message"):
            await self._message(place, post).edit(
                content=text, view=view, allowed_mentions=discord.AllowedMentions.none()
            )

    async def _delete(self, place: Place, post: str) -> None:
        with attempt("delete its message"), suppress(discord.NotFound):
            await self._message(place, post).delete()
