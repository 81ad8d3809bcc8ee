"""Describe Discord's channels as places, and prove their audiences from discord.py's cache."""

import asyncio
import math
from collections.abc import Iterator

import discord
from cachetools import FIFOCache, TTLCache

from bot.platforms.discord import PLATFORM, permissions
from bot.platforms.discord.connection import attempt
from bot.platforms.discord.permissions import MANAGE_THREADS, SEND_MESSAGES, VIEW_CHANNEL, Member, Readers
from bot.protocol import members
from bot.protocol.communities import Membership
from bot.protocol.events import Person
from bot.protocol.platform import PlatformError
from memory.records.entries import OWN_WORKSPACE_PREFIX, Audience, Place, Visibility

OBFUSCATED_NAME = "___hidden___"
# Each membership of a private thread costs a request, and autocomplete has three seconds in all.
MAX_THREADS_CHECKED = 10
THREAD_CHECK_SECONDS = 1.0
MEMBER_CHECK_SECONDS = 5.0
NON_MEMBER_SECONDS = 60
# discord.py's cache lacks archived threads, so the latest few that were looked up are held here.
MAX_THREADS_HELD = 256

Channel = discord.TextChannel | discord.ForumChannel | discord.VoiceChannel | discord.StageChannel


def workspace_of(guild_id: int | None, channel_id: int) -> str:
    """Return a server's id. A DM is a workspace of its own."""
    return str(guild_id) if guild_id else f"{OWN_WORKSPACE_PREFIX}{channel_id}"


class Places:
    """The conversations that one client knows."""

    def __init__(self, client: discord.Client) -> None:
        self._client = client
        self._readers: dict[int, Readers] = {}
        self.hearing = False
        # Only refusals are kept, since a stale one withholds and never leaks.
        self._non_members: TTLCache[tuple[int, str], bool] = TTLCache(math.inf, NON_MEMBER_SECONDS)
        self._threads: FIFOCache[int, discord.Thread] = FIFOCache(MAX_THREADS_HELD)

    def invalidate(self, guild: discord.Guild) -> None:
        """Drop what was proved about a server."""
        self._readers.pop(guild.id, None)

    def set_hearing(self, hearing: bool) -> None:
        """Note whether changes of permission arrive. While they do not, no audience is proved."""
        self.hearing = hearing
        self._readers.clear()

    def readers(self, guild: discord.Guild) -> Readers:
        """Return the proofs for a server as it is now. During an outage nothing is proved."""
        if guild.id not in self._readers:
            self._readers[guild.id] = Readers(_snapshot(guild))
        return self._readers[guild.id]

    async def locate(self, guild: discord.Guild | None, channel_id: int, known: object = None) -> Place:
        """Return the place of a channel, thread or DM. `known` is the channel as an event gave it."""
        if guild is None:
            workspace = workspace_of(None, channel_id)
            return Place(workspace, str(channel_id), visibility=Visibility.DM, platform=PLATFORM)
        channel = guild.get_channel_or_thread(channel_id) or known
        if not isinstance(channel, Channel | discord.Thread):
            with attempt("look up a channel"):
                channel = await self._client.fetch_channel(channel_id)
        if isinstance(channel, discord.Thread):
            self._threads[channel.id] = channel
            return self._describe(guild, channel.parent_id, channel)
        return self._describe(guild, channel_id)

    async def dm_with(self, person: str) -> Place:
        """Return the bot's DM with someone, opening it if need be."""
        if not person.isdecimal():
            raise PlatformError("That person is not on Discord.")
        with attempt("open a DM"):
            return await self.locate(None, (await self._client.create_dm(discord.Object(person))).id)

    def guild(self, place: Place) -> discord.Guild | None:
        """Return a place's server, if it has one and that is known."""
        return self._client.get_guild(int(place.workspace)) if place.workspace.isdecimal() else None

    def channel(self, place: Place) -> discord.PartialMessageable:
        """Return a conversation to read or post in, without looking it up."""
        channel = place.thread or place.channel
        if not channel.isdecimal():
            raise PlatformError("That conversation is not on Discord.")
        guild_id = int(place.workspace) if place.workspace.isdecimal() else None
        return self._client.get_partial_messageable(int(channel), guild_id=guild_id)

    def thread(self, place: Place) -> discord.Thread | None:
        """Return a thread that is active, or has just been located."""
        guild = self.guild(place)
        if guild is None or not place.thread.isdecimal():
            return None
        return guild.get_thread(int(place.thread)) or self._threads.get(int(place.thread))

    async def learn_thread(self, place: Place) -> None:
        """Look a thread up, unless it is known."""
        if place.thread and (guild := self.guild(place)) and not self.thread(place):
            await self.locate(guild, int(place.thread))

    def channels(self, guild: discord.Guild) -> list[Place]:
        """Return every channel of a server, in sight or not."""
        return [self._describe(guild, channel.id) for channel in _channels(guild)]

    def in_sight(self, guild: discord.Guild) -> list[Place]:
        """Return the channels and active threads whose messages the bot receives. A forum has only threads."""
        visible = self.readers(guild).in_sight
        forums = {forum.id for forum in guild.forums}
        return [
            *(self._describe(guild, int(channel)) for channel in sorted(visible) if int(channel) not in forums),
            *(self._describe(guild, t.parent_id, t) for t in guild.threads if str(t.parent_id) in visible),
        ]

    def for_greeting(self, guild: discord.Guild) -> Place | None:
        """Pick where to say hello: where Discord itself greets newcomers, or else the first channel that allows it."""
        if guild.unavailable:
            return None
        preferred = filter(None, [guild.system_channel, guild.public_updates_channel])
        places = (self._describe(guild, channel.id) for channel in (*preferred, *guild.text_channels))
        return next(
            (place for place in places if self.bot_may(place, VIEW_CHANNEL) and self.bot_may(place, SEND_MESSAGES)),
            None,
        )

    def name_seen_from(self, place: Place, channel_id: int) -> str | None:
        """Return the name of a channel or thread, if everyone in `place` may know it."""
        guild = self.guild(place)
        channel = guild.get_channel_or_thread(channel_id) if guild else None
        if guild is None or channel is None:
            return None
        if str(channel_id) in (place.channel, place.thread):
            return channel.name
        if isinstance(channel, discord.Thread):
            if channel.is_private():
                return None
            channel_id = channel.parent_id
        return channel.name if str(channel_id) in self.readers(guild).feeding(place.channel) else None

    def is_silent_after(self, place: Place, message_id: int) -> bool:
        """Tell whether a channel is known to have nothing newer, which saves a request for each quiet one."""
        guild = self.guild(place)
        channel = guild.get_channel_or_thread(int(place.thread or place.channel)) if guild else None
        if not isinstance(channel, Channel | discord.Thread):
            return False
        # A thread's id is that of the message that began it.
        return (channel.last_message_id or int(place.thread or 0)) <= message_id

    def shows_history(self, place: Place) -> bool:
        """Tell whether the bot may read a conversation's history."""
        if (guild := self.guild(place)) is None:
            return place.is_own_workspace
        return place.channel in self.readers(guild).readable_by(_bot(guild), present_in=place.channel)

    def bot_may(self, place: Place, permission: int) -> bool:
        """Tell whether the bot has a permission in a server's channel."""
        guild = self.guild(place)
        return guild is not None and self.readers(guild).grants(_bot(guild), place.channel, permission)

    async def audience(self, place: Place, asker: Person | None) -> Audience:
        """Prove what everyone in `place` can read now, or, given `asker`, what they can."""
        if place.is_own_workspace:
            return Audience(frozenset({place.channel}))
        guild = self.guild(place)
        if guild is None or not self.hearing:
            return Audience()
        here = frozenset({place.thread} if place.private_thread else ())
        if asker is None:
            return Audience(self.readers(guild).feeding(place.channel), here)
        member = Member(asker.id, asker.groups)
        threads = await self._private_threads_of(member, guild, place)
        return Audience(self.readers(guild).readable_by(member, present_in=place.channel), here | threads)

    async def can_read(self, place: Place, person: str) -> bool:
        """Prove that a member can read a server's conversation. Discord does not tell whether they are of age."""
        guild = self.guild(place)
        if guild is None or not person.isdecimal():
            return False
        try:
            with attempt("look up a member"):
                found = await guild.fetch_member(int(person))
            await self.learn_thread(place)
        except PlatformError:
            return False
        member, readers = Member(person, frozenset(str(role.id) for role in found.roles)), self.readers(guild)
        if not self.hearing or place.channel not in readers.readable_by(member, present_in=""):
            return False
        thread = self.thread(place)
        if thread is None or not thread.is_private():
            return True
        return readers.grants(member, place.channel, MANAGE_THREADS) or await self._has_joined(thread, person)

    async def membership(self, workspace: str, person: str) -> Membership | None:
        """Ask Discord for a member's roles, and prove what those can read. Age-restricted channels are left out."""
        nowhere = Place(workspace, "")
        guild = self.guild(nowhere)
        if guild is None or guild.unavailable or not person.isdecimal():
            return None
        try:
            with attempt("look up a member"):
                found = await asyncio.wait_for(guild.fetch_member(int(person)), MEMBER_CHECK_SECONDS)
        except PlatformError:
            return None
        # One who is pending has not yet accepted the server's rules.
        if found.pending or not self.hearing:
            return None
        asker = Person(person, found.display_name, groups=frozenset(str(role.id) for role in found.roles))
        return Membership(guild.name, await self.audience(nowhere, asker))

    async def member(self, workspace: str, person: str) -> members.Member | None:
        """Ask Discord whether someone belongs to a server, and with which roles. A DM's one member always does."""
        if not (self.hearing and self._client.is_ready()):
            raise PlatformError("Discord is not connected.")
        if not person.isdecimal():
            return None
        if (dm := workspace.removeprefix(OWN_WORKSPACE_PREFIX)) != workspace and dm.isdecimal():
            user = self._client.get_user(int(person))
            return members.Member(
                Person(person, user.display_name if user else ""), await self.locate(None, int(dm)), "Your DM"
            )
        if (guild := self.guild(Place(workspace, ""))) is None:
            return None
        if guild.unavailable:
            raise PlatformError("That Discord server is out of reach.")
        with attempt("look up a member"):
            try:
                found = await asyncio.wait_for(guild.fetch_member(int(person)), MEMBER_CHECK_SECONDS)
            except discord.NotFound:
                return None
        described = Person(
            person,
            found.display_name,
            found.guild_permissions.manage_guild,
            frozenset(str(role.id) for role in found.roles),
        )
        return (
            None
            if found.pending
            else members.Member(described, members.home_of(workspace, person, PLATFORM), guild.name)
        )

    async def may_post(self, place: Place, person: str) -> bool:
        """Ask Discord whether a member may send messages in a channel, and is not timed out."""
        if (guild := self.guild(place)) is None:
            return False
        with attempt("look up a member"):
            found = await asyncio.wait_for(guild.fetch_member(int(person)), MEMBER_CHECK_SECONDS)
        member = Member(person, frozenset(str(role.id) for role in found.roles))
        return not found.is_timed_out() and self.readers(guild).grants(member, place.channel, SEND_MESSAGES)

    async def _private_threads_of(self, member: Member, guild: discord.Guild, place: Place) -> frozenset[str]:
        readers = self.readers(guild)
        channels = readers.readable_by(member, present_in=place.channel)
        threads = [thread for thread in guild.threads if thread.is_private() and str(thread.parent_id) in channels]
        moderated = {thread for thread in threads if readers.grants(member, str(thread.parent_id), MANAGE_THREADS)}
        latest = sorted(set(threads) - moderated, key=lambda thread: thread.last_message_id or thread.id, reverse=True)
        doubtful = latest[:MAX_THREADS_CHECKED]
        proofs = await asyncio.gather(*(self._has_joined(thread, member.id) for thread in doubtful))
        joined = {thread for thread, proved in zip(doubtful, proofs, strict=True) if proved}
        return frozenset(str(thread.id) for thread in moderated | joined)

    async def _has_joined(self, thread: discord.Thread, user: str) -> bool:
        if (thread.id, user) in self._non_members:
            return False
        try:
            with attempt("check a thread's member"):
                await asyncio.wait_for(thread.fetch_member(int(user)), THREAD_CHECK_SECONDS)
        except PlatformError:
            self._non_members[thread.id, user] = True
            return False
        return True

    def _describe(self, guild: discord.Guild, channel_id: int, thread: discord.Thread | None = None) -> Place:
        channel = guild.get_channel(channel_id)
        return Place(
            str(guild.id),
            str(channel_id),
            str(thread.id) if thread else "",
            visibility=Visibility.PUBLIC if str(channel_id) in self.readers(guild).public else Visibility.PRIVATE,
            private_thread=thread is not None and thread.is_private(),
            name=channel.name if channel and channel.name != OBFUSCATED_NAME else "",
            category=str(channel.category_id or "") if channel else "",
            platform=PLATFORM,
        )


def _channels(guild: discord.Guild) -> Iterator[Channel]:
    return (channel for channel in guild.channels if isinstance(channel, Channel))


def _bot(guild: discord.Guild) -> Member:
    me: discord.Member | None = guild.me
    return Member(str(me.id), frozenset(str(role.id) for role in me.roles)) if me else Member("")


def _snapshot(guild: discord.Guild) -> permissions.Server:
    return permissions.Server(
        id=str(guild.id),
        owner=str(guild.owner_id),
        roles={str(role.id): role.permissions.value for role in guild.roles},
        channels=() if guild.unavailable else tuple(map(_channel_snapshot, _channels(guild))),
        bot=_bot(guild),
        bot_role=str(guild.self_role.id) if guild.self_role else None,
    )


def _channel_snapshot(channel: Channel) -> permissions.Channel:
    # The public `overwrites` builds an object of fifty flags for each, which stalls the loop on a large server.
    overwrites = (permissions.Overwrite(str(o.id), o.allow, o.deny, o.is_member()) for o in channel._overwrites)
    return permissions.Channel(
        str(channel.id),
        tuple(overwrites),
        voice=isinstance(channel, discord.VoiceChannel | discord.StageChannel),
        age_restricted=channel.nsfw,
        obfuscated=channel.name == OBFUSCATED_NAME,
    )
