"""Pass the Events API's news to the bot, and keep what was looked up in step with it."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from weakref import WeakValueDictionary

from cachetools import FIFOCache

from bot.platforms.inbox import ANY_TIME, Inbox
from bot.platforms.overflow import History, Overflow
from bot.platforms.slack.changes import CHANGES, CONVERSIONS, DELETIONS, DEPARTURES, DIFFERS, DROPPED, Change
from bot.platforms.slack.history import messages_in, position_of
from bot.platforms.slack.text.content import content_of, files_in
from bot.platforms.slack.text.files import is_deleted
from bot.platforms.slack.text.markup import Json
from bot.platforms.slack.text.messages import SYSTEM_USERS, is_integration, is_spoken, thread_of, time_of
from bot.platforms.slack.workspace import Workspace
from bot.protocol.platform import Core
from memory.errors import StoreError
from memory.records.entries import Place

_MESSAGES = frozenset({"message", "app_mention"})
# How many conversations are read again after a refresh of the socket, if they were active this shortly before.
MOST_LATEST = 5
LATEST_WITHIN = timedelta(minutes=10)
# Slack drops the events past 30,000 an hour, and says so each minute. The bot catches up once it no longer does.
DROPPED_SECONDS = 90.0

log = logging.getLogger(__name__)


class PutOffError(Exception):
    """A message will be read from its channel's history. It is not committed yet, so it is not acknowledged."""


def _channel_in(event: Json) -> str:
    channel = event.get("channel") or event.get("old_channel_id") or event.get("channel_id") or ""
    return str(channel["id"] if isinstance(channel, dict) else channel)


def _shown(message: Json) -> list[object]:
    return [message.get(key) or None for key in ("text", "blocks", "attachments", "files")]


def _own_words(message: Json) -> str:
    return content_of(message, "", ()).own


class Events:
    """The events of one channel reach the bot one at a time, in the order in which they arrived."""

    def __init__(self, workspace: Workspace, core: Core, inbox: Inbox, catch_up: Callable[[], None]) -> None:
        self._workspace, self._core, self._me = workspace, core, workspace.identity
        self._channels, self._translator, self._peers = workspace.channels, workspace.translator, workspace.peers
        self._catch_up = catch_up
        self._after_drops: asyncio.Task[None] | None = None
        self._latest: FIFOCache[Place, datetime] = FIFOCache(MOST_LATEST)
        self._inbox, self._overflow = inbox, Overflow(inbox)
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def handle(self, body: Json, *, is_retry: bool) -> None:
        """Return once the event's effect is committed, and so is what other processes must know of it."""
        event = body["event"]
        kind = str(event["subtype"] if event.get("subtype") in CONVERSIONS else event["type"])
        channel = _channel_in(event)
        # Before any wait, so that no audience is proved from what this event has made untrue.
        if change := self._workspace.changes.note(kind, channel, event, is_retry=is_retry):
            self._peers.tell(change)
        time = time_of(event["ts"]) if kind in _MESSAGES and "ts" in event else None
        if time and self._is_to_be_heard(event):
            thread = thread_of(event)
            self._latest[Place(self._me.team, channel, thread)] = time
            history = partial(self._history_of, channel, thread)
            if self._overflow.sheds(channel, thread, position_of(event["ts"]), time, history):
                raise PutOffError
        # The client starts a task for each envelope, and does not end them when it closes.
        if task := asyncio.current_task():
            self._inbox.add(task, channel, time)
        async with self.turn(channel):
            # If the database is out of reach, the core must still get the event, to hold it.
            with suppress(StoreError):
                await self._peers.read()
            if kind in _MESSAGES:
                await self._check_channel(channel, body)
                await self._message(channel, event)
            else:
                await self._lifecycle(kind, channel, event)
        await self._peers.commit()

    def dropped(self) -> None:
        """Note that Slack is dropping events."""

        async def catch_up_later() -> None:
            await asyncio.sleep(DROPPED_SECONDS)
            self._peers.tell(None)
            self._catch_up()

        if self._after_drops and not self._after_drops.done():
            self._after_drops.cancel()
        else:
            log.warning("Slack is dropping events, as there are more than 30,000 an hour. They will be read later.")
        self._workspace.found(Change(DROPPED))
        self._after_drops = self._inbox.start(catch_up_later(), time=ANY_TIME)

    def latest(self) -> list[tuple[Place, datetime]]:
        """Return the conversations that were active just now, each with the time of its last message."""
        return [(place, time) for place, time in self._latest.items() if datetime.now(UTC) - time < LATEST_WITHIN]

    def turn(self, channel: str) -> asyncio.Lock:
        """Return the lock for which a channel's events queue."""
        return self._turns.setdefault(channel, asyncio.Lock())

    def _history_of(self, channel: str, thread: str) -> History[Json]:
        read = partial(messages_in, self._workspace.api, channel, thread)
        return History(partial(self.turn, channel), read, partial(self._take, channel))

    async def _check_channel(self, channel: str, body: Json) -> None:
        """Learn from what a message says about its channel, which may be newer than what was looked up."""
        event, shared = body["event"], body.get("is_ext_shared_channel")
        if event.get("channel_type") == "im" and not shared:
            user = event.get("user")
            if user and user not in (self._me.user, *SYSTEM_USERS) and not is_integration(event):
                self._channels.note_new_dm(user, channel)
        elif (known := await self._channels.find(channel)) and (
            (shared and not known.shared) or (event.get("channel_type") == "group" and known.public)
        ):
            self._workspace.found(Change(DIFFERS, channel))

    async def _message(self, channel: str, event: Json) -> None:
        match event.get("subtype"):
            case "message_deleted":
                await self._core.delete(self._me.team, channel, [event["deleted_ts"]])
            case "message_changed":
                await self.changed(channel, event["message"], event.get("previous_message"))
            case _:
                await self._take(channel, event)

    async def _take(self, channel: str, message: Json) -> None:
        if self._is_to_be_heard(message):
            await self._core.receive(await self._translator.incoming(channel, message))

    def _is_to_be_heard(self, message: Json) -> bool:
        return is_spoken(message) and not self._translator.is_own(message)

    async def changed(self, channel: str, message: Json, previous: Json | None = None) -> None:
        """Take a message as it is now. The caller has the channel's turn."""
        # A deleted message that has replies stays as a tombstone.
        if message.get("subtype") == "tombstone":
            await self._core.delete(self._me.team, channel, [message["ts"]])
            return
        for file in filter(is_deleted, files_in(message)):
            await self._core.file_deleted(self._me.team, file.get("id") or "")
        # A new reply and a pin count as changes too.
        if (previous is None or _shown(previous) != _shown(message)) and self._is_to_be_heard(message):
            is_reworded = previous is None or _own_words(previous) != _own_words(message)
            take = self._core.edit if is_reworded else self._core.refresh
            await take(await self._translator.incoming(channel, message, is_edit=True))

    async def _is_in(self, channel: str) -> bool:
        return self._channels.may_be_in(channel) and await self._channels.find(channel) is not None

    async def _lifecycle(self, kind: str, channel: str, event: Json) -> None:
        if kind == "member_joined_channel" and event["user"] == self._me.user:
            await self._core.joined(await self._channels.place(channel))
        elif kind in DEPARTURES | CONVERSIONS or (kind in CHANGES and await self._is_in(channel)):
            await self._core.place_changed(await self._channels.place(channel))
        elif kind in DELETIONS:
            await self._core.place_deleted(self._me.team, channel)
        elif kind == "channel_id_changed":
            async with self.turn(event["new_channel_id"]):
                await self._core.place_renumbered(self._me.team, channel, event["new_channel_id"])
        elif kind in ("pin_added", "pin_removed") and (message := event["item"].get("message")):
            await self._core.pinned(self._me.team, channel, message["ts"], kind == "pin_added")
        elif kind == "file_deleted":
            await self._core.file_deleted(self._me.team, event["file_id"])
        elif kind == "app_uninstalled":
            await self._core.workspace_left(self._me.team)
            log.error("The app was uninstalled from Slack, so its memory of that workspace is erased.")
        elif kind == "tokens_revoked" and self._me.user in event["tokens"].get("bot", ()):
            log.error("SLACK_BOT_TOKEN was revoked: reinstall the app, set the new token and restart. Memory is kept.")
