"""Pass the gateway's events to the core, in the order in which they happened."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import astuple, dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import discord
from discord.gateway import DiscordWebSocket

from bot.platforms.discord import PLATFORM, recheck
from bot.platforms.discord.connection import Application, attempt, invite_link
from bot.platforms.discord.incoming import State, Translator, has_content, is_spoken, may_have_new_text
from bot.platforms.discord.interactions import Interactions
from bot.platforms.discord.places import Places, workspace_of
from bot.platforms.discord.shards import Shard
from bot.platforms.inbox import ANY_TIME, Inbox, without_waiting
from bot.platforms.overflow import History, Overflow
from bot.protocol.events import Incoming
from bot.protocol.platform import Core, PlatformError
from memory.records.entries import Place

log = logging.getLogger(__name__)

# How long discord.py waits for one more server before it is ready.
GUILD_WAIT_SECONDS = 2.0
MAX_RATE_LIMIT_WAIT_SECONDS = 30.0
DRAIN_SECONDS = 5.0
# How long an app may take to fill in its answer to a command.
DEFERRED_FOR = timedelta(minutes=15)
# For how long after its invitation a server is greeted.
NEW_FOR = timedelta(days=30)
_PERMISSION_EVENTS = frozenset(
    {"guild_join", "guild_available", "guild_unavailable", "guild_remove", "guild_update", "member_update"}
    | {f"guild_{thing}_{change}" for thing in ("channel", "role") for change in ("create", "update", "delete")}
)


class Client(discord.Client):
    """One connection to Discord, on behalf of one core."""

    def __init__(self, core: Core, application: Application, shard: Shard, inbox: Inbox) -> None:
        super().__init__(
            intents=application.intents,
            shard_id=shard.number,
            shard_count=shard.count,
            allowed_mentions=discord.AllowedMentions.none(),
            # A cache of messages would hold text after it was erased.
            max_messages=None,
            guild_ready_timeout=GUILD_WAIT_SECONDS,
            max_ratelimit_timeout=MAX_RATE_LIMIT_WAIT_SECONDS,
        )
        self._core, self._identity = core, application
        self.places = Places(self)
        self.translator = Translator(self, application.bot_id, self.places)
        self._on_interaction = Interactions(core.commands, self.places, self.translator).answer
        self._announced: dict[int, set[tuple[object, ...]]] = {}
        self._order = EventOrder()
        self._inbox, self._overflow = inbox, Overflow(inbox)
        self._caught_up = asyncio.Event()
        # The servers that the core was told, or is about to be told, are in an outage.
        self._down: set[int] = set()
        self._recheck = recheck.Recheck(self, core, self.places, self.translator, self._turn)

    def _get_state(self, **options: Any) -> State:
        return State(dispatch=self.dispatch, handlers=self._handlers, hooks=self._hooks, http=self.http, **options)

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        """Drop stale proofs in the same step as the cache changes, before any handler or reply can use them."""
        if event in _PERMISSION_EVENTS:
            guild = args[-1] if isinstance(args[-1], discord.Guild) else args[-1].guild
            self.places.invalidate(guild)
            if self._caught_up.is_set():
                self._inbox.start(self._announce_changes(guild))
        if event in ("connect", "resumed", "disconnect"):
            self.places.set_hearing(event != "disconnect")
        if event == "connect":
            self._caught_up.clear()
            self._down.clear()
        if handler := getattr(self, f"_on_{event}", None):
            channel, time = _where_and_when(event, args)
            if not (event == "message" and self._sheds(args[0])):
                self._inbox.start(handler(*args), channel, time)
        if self._inbox.is_full:
            self._pause(self.ws)

    async def drain(self) -> None:
        """Let the events that have arrived be stored, and cancel what is slower."""
        await self._inbox.close(DRAIN_SECONDS if self._caught_up.is_set() else 0)

    def _sheds(self, message: discord.Message) -> bool:
        history = partial(self._history_around, message)
        return self._overflow.sheds(message.channel.id, "", message.id, message.created_at, history)

    def _pause(self, socket: DiscordWebSocket) -> None:
        """Stand in for discord.py's next read. Its heartbeat has a thread of its own, and a lost session is resumed."""

        async def wait_for_space() -> None:
            del socket.poll_event
            hearing = self.places.hearing
            self.places.set_hearing(False)
            await self._inbox.wait_for_space()
            self.places.set_hearing(hearing)

        socket.poll_event = wait_for_space  # type: ignore[method-assign]

    @asynccontextmanager
    async def _turn(self, workspace: str, channel: int | None = None) -> AsyncIterator[None]:
        """Keep a deletion behind its message, and a new message from hiding the gap that catching up looks for."""
        async with self._order.turn(workspace, channel):
            await self._caught_up.wait()
            yield

    async def _on_ready(self) -> None:
        log.info("Connected to Discord as %s, in %d servers.", self.user, len(self.guilds))
        if not self.guilds and self.shard_count == 1:
            log.warning("The bot is in no Discord server yet. Invite it: %s", invite_link(self._identity.id))
        try:
            await self._catch_up()
            since, recent = await self._core.recently_stored()
        finally:
            self._caught_up.set()
        for guild in self.guilds:
            await self._announce_changes(guild)
            await self._greet(guild)
        await self._recheck.run(recent, since, self.guilds)

    async def _catch_up(self) -> None:
        places: list[Place] = []
        down = []
        for guild in self.guilds:
            if guild.unavailable:
                self._down.add(guild.id)
                down.append(str(guild.id))
            places += self._in_sight(guild)
            await asyncio.sleep(0)
        # A server in an outage is listed too, or it would be erased as left.
        await self._core.connected([str(guild.id) for guild in self.guilds], places, down)

    async def _on_guild_join(self, guild: discord.Guild) -> None:
        async with self._turn(str(guild.id)):
            await self._greet(guild)

    async def _greet(self, guild: discord.Guild) -> None:
        """The bot may have been added while it was not running, and Discord then tells only when that was."""
        me: discord.Member | None = guild.me
        joined = me.joined_at if me else None
        if joined and discord.utils.utcnow() - joined < NEW_FOR and (place := self.places.for_greeting(guild)):
            await self._core.workspace_joined(place, joined)

    async def _on_guild_unavailable(self, guild: discord.Guild) -> None:
        self._down.add(guild.id)
        async with self._turn(str(guild.id)):
            await self._core.workspace_down(str(guild.id))

    async def _on_guild_available(self, guild: discord.Guild) -> None:
        # Every server is announced like this before `ready`.
        if not (self._caught_up.is_set() or guild.id in self._down):
            return
        self._down.discard(guild.id)
        async with self._turn(str(guild.id)):
            if guild.unavailable:
                return
            await self._core.workspace_back(str(guild.id), self._in_sight(guild))
            since, recent = await self._core.recently_stored(str(guild.id))
        await self._recheck.run(recent, since, [guild])

    def _in_sight(self, guild: discord.Guild) -> list[Place]:
        """List a server's conversations, for the core to be told of them."""
        in_sight = self.places.in_sight(guild)
        self._announced[guild.id] = set(map(astuple, in_sight))
        return in_sight

    async def _announce_changes(self, guild: discord.Guild) -> None:
        async with self._turn(str(guild.id)):
            if guild.unavailable or self.get_guild(guild.id) is not guild:
                return
            current = {astuple(place): place for place in self.places.channels(guild)}
            announced = self._announced.get(guild.id, set())
            for description, place in current.items():
                if description not in announced:
                    await without_waiting(self._core.place_changed(place))
            self._announced[guild.id] = set(current)

    async def _on_message(self, message: discord.Message) -> None:
        async with self._turn(_workspace_of(message), message.channel.id):
            await self._take(message)

    async def _take(self, message: discord.Message) -> None:
        incoming = await self._translate(message)
        # Without the Message Content intent, what does not mention the bot arrives empty.
        if incoming is None or (incoming.is_empty and not incoming.addressed):
            return
        if incoming.place.visibility is None:
            await self._core.missed(incoming.place, incoming.time)
        else:
            await self._core.receive(incoming)

    def _history_around(self, message: discord.Message) -> History[discord.Message] | None:
        workspace, channel = _workspace_of(message), message.channel
        home = channel.parent_id if isinstance(channel, discord.Thread) else channel.id
        if not self.places.shows_history(Place(workspace, str(home))):
            return None
        return History(partial(self._turn, workspace, channel.id), partial(recheck.messages_in, channel), self._take)

    async def _on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        async with self._turn(workspace_of(event.guild_id, event.channel_id), event.channel_id):
            message = event.message
            # An app's deferred answer came empty, and so was not taken then.
            if message.interaction_metadata and discord.utils.utcnow() - message.created_at < DEFERRED_FOR:
                await self._take(message)
            if may_have_new_text(message):
                await self._pass_on(message, self._core.edit)
            elif has_content(message):
                await self._pass_on(message, self._core.refresh)
            # A pin comes as an update, which does not say what has changed.
            if message.guild and message.author.id != self._identity.bot_id:
                await self._core.pinned(str(message.guild.id), str(event.channel_id), str(message.id), message.pinned)

    async def _on_thread_update(self, before: discord.Thread, thread: discord.Thread) -> None:
        """A forum post's title is stored with its first message, so a new title is an edit of that."""
        if before.name != thread.name and isinstance(thread.parent, discord.ForumChannel):
            async with self._turn(str(thread.guild.id), thread.id):
                with attempt("read the start of a post"), suppress(discord.NotFound, discord.Forbidden):
                    if has_content(first := await thread.fetch_message(thread.id)):
                        await self._pass_on(first, self._core.edit)

    async def _pass_on(self, message: discord.Message, to: Callable[[Incoming], Awaitable[None]]) -> None:
        if incoming := await self._translate(message):
            await to(incoming)

    async def _translate(self, message: discord.Message) -> Incoming | None:
        """Where its thread cannot be looked up, a message's place is only that thread's id, with no visibility."""
        if message.author.id == self._identity.bot_id or not is_spoken(message):
            return None
        # A message from a server that is not in the cache must not pass for a DM.
        if message.guild is None and not isinstance(message.channel, discord.DMChannel):
            return None
        try:
            place = await self.places.locate(message.guild, message.channel.id)
        except PlatformError as error:
            log.warning("Thread %s is not known yet: %s", message.channel.id, error)
            place = Place(_workspace_of(message), str(message.channel.id), platform=PLATFORM)
        return self.translator.incoming(message, place)

    async def _on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._delete(event.guild_id, event.channel_id, [event.message_id])

    async def _on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._delete(event.guild_id, event.channel_id, event.message_ids)

    async def _delete(self, guild_id: int | None, channel_id: int, ids: Collection[int]) -> None:
        workspace = workspace_of(guild_id, channel_id)
        async with self._turn(workspace, channel_id):
            await self._core.delete(workspace, str(channel_id), [str(message) for message in sorted(ids)])

    async def _on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        async with self._turn(str(event.guild_id)):
            await self._core.place_deleted(str(event.guild_id), str(event.thread_id))

    async def _on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        # A category's channels outlive it.
        if not isinstance(channel, discord.CategoryChannel):
            async with self._turn(str(channel.guild.id)):
                await self._core.place_deleted(str(channel.guild.id), str(channel.id))

    async def _on_guild_remove(self, guild: discord.Guild) -> None:
        async with self._turn(str(guild.id)):
            self._announced.pop(guild.id, None)
            await self._core.workspace_left(str(guild.id))


def _workspace_of(message: discord.Message) -> str:
    return workspace_of(message.guild.id if message.guild else None, message.channel.id)


def _where_and_when(event: str, args: Sequence[Any]) -> tuple[int | None, datetime | None]:
    """Give the channel in which an event waits, and from when a catch-up would have to read to make up for its loss."""
    match event:
        case "message":
            return args[0].channel.id, args[0].created_at
        case "raw_message_edit":
            return args[0].channel_id, args[0].message.edited_at
        case "raw_message_delete" | "raw_bulk_message_delete":
            return args[0].channel_id, None
    return None, ANY_TIME if event in ("ready", "guild_available", "guild_unavailable") else None


@dataclass
class _Locks:
    workspace: asyncio.Lock = field(default_factory=asyncio.Lock)
    channels: WeakValueDictionary[int, asyncio.Lock] = field(default_factory=WeakValueDictionary)


class EventOrder:
    """A channel's events run one at a time. An event of the whole workspace runs after all before it, and alone."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, _Locks] = WeakValueDictionary()

    @asynccontextmanager
    async def turn(self, workspace: str, channel: int | None) -> AsyncIterator[None]:
        """Wait for the earlier events that this one must not overtake."""
        locks = self._locks.setdefault(workspace, _Locks())
        async with locks.workspace:
            if channel is None:
                for earlier in list(locks.channels.values()):
                    async with earlier:
                        pass
                yield
                return
        # Releasing that lock does not yield to another task, so a channel's events queue in order.
        async with locks.channels.setdefault(channel, asyncio.Lock()):
            yield
