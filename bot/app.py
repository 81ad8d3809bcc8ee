"""The bot on one platform."""

import asyncio
import logging
from collections.abc import Callable, Collection, Coroutine, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from bot.chat import welcome
from bot.chat.access import Access
from bot.chat.attachments import SharedFiles
from bot.chat.reminders import Reminders
from bot.chat.responder import Responder
from bot.chat.style import ModelStyle, Style
from bot.chat.support import SupportTurns
from bot.chat.turn import Turns
from bot.commands import review
from bot.commands.digests import ChannelDigests
from bot.commands.dispatch import Commands
from bot.intake import edits, resuming
from bot.intake.backlog import Backlog, answerable
from bot.intake.batching import Batching
from bot.intake.downtime import Downtime
from bot.intake.held import HeldEvents
from bot.intake.intake import Intake
from bot.intake.learner import Learner
from bot.intake.questions import PAUSES, Questions
from bot.intake.queue import TurnQueue
from bot.intake.resuming import Resuming
from bot.intake.shared_queue import SharedTurnQueue
from bot.protocol.events import Caller, Incoming
from bot.protocol.platform import Platform
from bot.protocol.text import additions
from memory import Memory
from memory.api.listeners import Listener
from memory.errors import MnemobotError, UnreachableError
from memory.records.entries import Place
from memory.records.trust import Endorsement
from memory.worker import Worker, cancel_all, despite_outage

log = logging.getLogger(__name__)

BURST_SECONDS = 0.8
STOP_GRACE_SECONDS = 3
NOTE_HEARD_SECONDS = 10


class Bot:
    """Implements `Core` by handing each event to the part whose job it is."""

    def __init__(
        self,
        memory: Memory,
        platform: Platform,
        *,
        burst_seconds: float = BURST_SECONDS,
        only_for: Caller | None = None,
        web_url: str | None = None,
    ) -> None:
        """A terminal serves one person in one place, and is given the reminders `only_for` them."""
        self._memory = memory
        self.platform = platform
        self.is_shared = memory.processes.is_shared
        self.deliveries = 0
        self.access = Access(memory, platform)
        style = _style_for(memory)
        responder = self.responder = Responder(memory, platform, self.access, style)
        self.turns = Turns(memory, platform, self.access, responder)
        memory.serve_for(platform.name, self.turns)
        replies, asked = Backlog.of_replies(memory, platform), Backlog.of_questions(memory, platform)
        support = SupportTurns(memory, platform, self.turns, style)
        self._held = HeldEvents(memory.messages, lambda: self._downtime.resume())
        self.queue = self._queue(replies, only_for)(self.turns, burst_seconds, memory.messages.replying)
        self.questions = Questions(memory, support, self._queue(asked, only_for)(support, burst_seconds * PAUSES))
        self._resuming = Resuming(replies, self.queue), Resuming(asked, self.questions.queue)
        self._reminders = Reminders(memory, platform, self.access, style, only_for)
        files = SharedFiles(memory)
        self._intake = Intake(
            memory,
            self.access,
            self.queue,
            self.questions,
            self._reminders,
            lambda said: self._in_background(files.keep_quietly(said)),
        )
        self._batching = Batching()
        self._downtime = Downtime(
            memory, platform, self.access, self._intake, self._resume, self._held, self._store_edit, self._in_background
        )
        self.commands = Commands(memory, platform, self.access, responder, web_url)
        self._workers = [self._held.worker, Worker("Catching up", self._downtime.retry_due)]
        self._workers.append(Worker("Noting progress", self._downtime.note_progress, poll_seconds=NOTE_HEARD_SECONDS))
        self._workers.append(Worker("Reminders", self._reminders.post_due))
        digests = review.ReviewDigest(memory, platform, self.access)
        self._workers.append(Worker("The review digest", digests.post_due, poll_seconds=review.POLL_SECONDS))
        self._learner = Learner(memory, platform, self.access, files, self._store_edit)
        self._workers.append(Worker("Learning the history", self._learner.read_next))
        self._digests = ChannelDigests(memory, platform, self.access, only_for)
        self._workers.append(Worker("Digests", self._digests.post_due))
        if memory.processes.is_shared and only_for is None:
            self._workers.append(Worker("Taking over", self._take_over, poll_seconds=resuming.POLL_SECONDS))
        self._background: set[asyncio.Task[None]] = set()

    def _queue(self, backlog: Backlog, only_for: Caller | None) -> Callable[..., TurnQueue]:
        if not self.is_shared:
            return TurnQueue
        return partial(SharedTurnQueue, backlog=backlog, memory=self._memory, held=self._held, only_own=bool(only_for))

    async def run(self) -> None:
        """Serve the platform until it ends, fails, or this is cancelled. The caller keeps the memory `serving`."""
        serving = asyncio.create_task(self.platform.serve(self))
        workers = [asyncio.create_task(worker.run()) for worker in self._workers]
        async with AsyncExitStack() as stopping:
            # These run last to first, and each whatever befalls the one before it, such as a second Ctrl+C.
            stopping.push_async_callback(self.queue.stop, 0)
            stopping.push_async_callback(self.questions.queue.stop, 0)
            stopping.push_async_callback(lambda: cancel_all([serving, *workers, *self._background]))
            stopping.push_async_callback(self._note_progress)
            stopping.push_async_callback(self.questions.queue.stop, 0)
            stopping.push_async_callback(lambda: self.queue.stop(0 if serving.done() else STOP_GRACE_SECONDS))
            # Shielded, so that the connection outlives the last replies.
            await asyncio.shield(serving)

    def listener(self, workspace: str) -> Listener | None:
        return self._memory.workspaces.listener(workspace)

    async def _note_progress(self) -> None:
        """Without it, the next start only reads a little more history."""
        with suppress(UnreachableError):
            await self._downtime.note_progress()

    async def connected(
        self, workspaces: Collection[str], places: Collection[Place], down: Collection[str] = ()
    ) -> None:
        self._downtime.see(places)
        await self._held.wait_to_store(partial(self._connected, workspaces, places, down, self._memory.clock()))

    async def _connected(
        self, workspaces: Collection[str], places: Collection[Place], down: Collection[str], time: datetime
    ) -> None:
        await self._downtime.connected(workspaces, places, down, time)
        self._reminders.connected = self._digests.connected = True

    async def _resume(self) -> None:
        for each in self._resuming:
            await each.all()

    async def _take_over(self) -> None:
        """Do what the processes that have gone left undone."""
        if self._reminders.connected and self.platform.is_online and not self._held.stalled:
            for each in self._resuming:
                await each.abandoned()
            await self._downtime.share_gaps()

    async def workspace_down(self, workspace: str) -> None:
        await self._held.store(partial(self._downtime.went_down, workspace))

    async def workspace_back(self, workspace: str, places: Collection[Place]) -> None:
        self._downtime.see(places)
        await self._held.wait_to_store(partial(self._downtime.came_back, workspace, places))

    async def joined_others(self, workspaces: Collection[str], places: Collection[Place]) -> None:
        self._downtime.missed_nothing = True
        await self.connected(workspaces, places)

    @property
    def is_catching_up(self) -> bool:
        return self._downtime.is_reading or self._held.stalled

    async def missed(self, place: Place, time: datetime) -> None:
        self._downtime.missed(place, time)

    async def stored_channels(self, workspace: str) -> Collection[str]:
        return [place.channel for place in await despite_outage(partial(self._memory.workspaces.channels, workspace))]

    async def latest_stored(self, place: Place) -> str | None:
        return next(iter(await self._memory.messages.latest_ids(place, 1)), None)

    async def recently_stored(self, workspace: str | None = None) -> tuple[datetime, Mapping[Place, Collection[str]]]:
        return await self._downtime.recently_stored(workspace)

    async def receive(self, message: Incoming) -> None:
        self.deliveries += 1
        if not message.addressed:
            await self._batching.wait(message.place)
        await self._held.store(partial(self._take, message), later=partial(self._take, message, late=True))

    async def _take(self, message: Incoming, *, late: bool = False) -> None:
        if await self._intake.take(message, answer=not late or await answerable(self._memory, message.time)):
            self._in_background(self.access.announce(message.place))
        self._downtime.progress.hear(message.time)

    async def idle(self, *, writes: bool) -> None:
        while self._background:
            await asyncio.wait(self._background)
        await self.queue.idle()
        await self.questions.queue.idle()
        try:
            while await self._reminders.post_due() or await self._digests.post_due():
                pass
            if writes:
                await self._memory.writes.signal_all()
        except MnemobotError as error:
            log.warning("Facts stay pending: %s", error)

    async def edit(self, message: Incoming) -> None:
        self._downtime.edited(message)
        self._learner.edited(message)
        await self._store_edit(message)

    async def _store_edit(self, message: Incoming) -> None:
        await self._held.store(partial(self._edit, message))

    async def _edit(self, message: Incoming) -> None:
        memory = self._memory
        stored = await memory.messages.find(message.place, message.id)
        if (
            memory.processes.is_shared
            and not stored
            and message.place.visibility
            and await answerable(memory, message.time)
        ):
            await self._intake.take_early(message)
            stored = await memory.messages.find(message.place, message.id)
        if stored and message.place.visibility is None:
            message = replace(message, place=stored.place)
        if await edits.store_if_latest(memory, message):
            await self._reminders.reread(message)
        self.queue.update(message)
        if message.place.visibility and await answerable(self._memory, message.edited or message.time):
            await self._intake.take_edited(message, stored)

    async def refresh(self, message: Incoming) -> None:
        await self._held.store(partial(self._refresh, message))

    async def _refresh(self, message: Incoming) -> None:
        """A name in the text may have changed since it was stored, and that alone must not count as an edit."""
        self.queue.update(message)
        stored = await self._memory.messages.find(message.place, message.id)
        if stored and stored.text and additions(stored.text) != additions(message.stored().text):
            await edits.store_if_latest(self._memory, replace(message, place=stored.place))

    async def pinned(self, workspace: str, channel: str, message_id: str, on: bool) -> None:
        place = Place(workspace, channel)
        await self._held.store(partial(self._memory.messages.endorse, place, message_id, Endorsement.PINNED, on=on))

    async def file_deleted(self, workspace: str, file: str) -> None:
        await self._held.store(partial(self._memory.documents.erase_file, workspace, file))

    async def delete(self, workspace: str, channel: str, ids: Collection[str]) -> None:
        await self._held.store(partial(self._memory.erasure.messages, workspace, channel, ids))

    async def workspace_joined(self, place: Place, time: datetime) -> None:
        self._in_background(welcome.greet(self._memory, self.platform, place, time))

    async def joined(self, place: Place) -> None:
        self._in_background(self.access.announce(place))

    async def place_changed(self, place: Place) -> None:
        self._downtime.see([replace(place, thread="", private_thread=False)])
        await self._held.store(partial(self._memory.workspaces.describe, place))

    async def place_renumbered(self, workspace: str, old: str, new: str) -> None:
        await self._held.store(partial(self._memory.workspaces.renumber, workspace, old, new))

    async def place_deleted(self, workspace: str, channel: str) -> None:
        self._downtime.drop(workspace, channel)
        await self._held.store(partial(self._memory.erasure.place, workspace, channel, deleted=True))

    async def workspace_left(self, workspace: str) -> None:
        self._downtime.drop(workspace, None)
        await self._held.store(partial(self._memory.erasure.place, workspace, None, deleted=True))

    def _in_background(self, work: Coroutine[Any, Any, None]) -> None:
        """Do something that an event's acknowledgement need not wait for."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background_ended)

    def _background_ended(self, task: asyncio.Task[None]) -> None:
        self._background.discard(task)
        if isinstance(error := not task.cancelled() and task.exception(), MnemobotError):
            log.warning("Background work on %s failed: %s", self.platform.name, error)
        elif error:
            log.error("Background work on %s failed", self.platform.name, exc_info=error)


def _style_for(memory: Memory) -> Style:
    if not memory.model.small:
        return ModelStyle(memory)
    # Here, so that no other model's process loads the phrase rules.
    from bot.chat.small.style import SmallStyle

    return SmallStyle(memory)
