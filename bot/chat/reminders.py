"""Noticing promises, and posting reminders when they are due."""

import logging
from dataclasses import replace
from datetime import timedelta

from bot.chat.access import Access
from bot.chat.style import Style
from bot.chat.timed_posts import TimedPosts
from bot.protocol.events import Caller, Incoming
from bot.protocol.platform import Platform, PlatformError
from memory import Memory
from memory.records.entries import Entry, Kind, Message, Place, Role, Viewer
from memory.records.memos import Memo, MemoRequest
from memory.records.policy import Mode

log = logging.getLogger(__name__)

LATE = timedelta(minutes=15)
PARALLEL_POSTS = 8


class Reminders(TimedPosts[Memo]):
    """A reminder is posted unprompted, once for each of its times. A promise is only ever listed."""

    at_once = PARALLEL_POSTS

    def __init__(
        self, memory: Memory, platform: Platform, access: Access, style: Style, only_for: Caller | None
    ) -> None:
        super().__init__(memory, platform, access, only_for)
        self._style = style

    async def notice(self, message: Incoming) -> None:
        """Note the promises in a message that has just been stored."""
        if message.role is Role.PERSON and self._style.noticed(message.stored().unstored(), edited=False):
            await self._read(message, edited=False)

    async def reread(self, message: Incoming) -> None:
        """Read an edited message for memos, since those of its old text are erased."""
        if message.role is Role.PERSON:
            await self._read(message, edited=True)

    async def _due(self) -> list[Memo]:
        return await self._memory.memos.due(self._platform.name)

    def _place(self, due: Memo) -> Place:
        return due.entry.place

    def _is_for(self, due: Memo, caller: Caller) -> bool:
        return super()._is_for(due, caller) and due.entry.author == caller.person.id

    def _claim(self, due: Memo) -> str:
        return f"reminder {due.entry.id}"

    async def _post(self, reminder: Memo) -> None:
        memos, now = self._memory.memos, self._memory.clock()
        silenced = await self._access.mode(reminder.entry.place) is Mode.OFF
        # Before the post, so that a kill between the two loses a reminder rather than repeats it.
        entry = await memos.take(reminder)
        if entry is None:
            return
        late = " (late, as I could not post it in time)" if now - (reminder.due or now) > LATE else ""
        try:
            if silenced:
                raise PlatformError("the bot is switched off there")
            posted = await self._platform.post(entry.place, f"Reminder{late}: {entry.text}", ping=entry.author)
        except PlatformError as error:
            log.warning("Could not post a reminder in channel %s: %s", entry.place.channel, error)
            await memos.settle(reminder, posted=False)
            return
        me = self._platform.me
        parts = [Message(entry.place, part.id, me.id, now, part.text, me.name, Role.ASSISTANT) for part in posted]
        await self._memory.messages.add_reply(parts, [entry], [])
        await memos.settle(reminder, posted=True)

    async def _read(self, message: Incoming, *, edited: bool) -> None:
        memory, person = self._memory, message.author
        entry = await memory.messages.find(message.place, message.id)
        if entry is None or entry.author != person.id:
            return
        if edited:
            author = Viewer(message.place, person.id, rank=await self._access.rank(message.place, person))
            entry = await memory.messages.note_rank(author, entry)
        if not self._style.noticed(entry, edited=edited):
            return
        viewer = await self._access.viewer(message.place, person, alone=False, rank=entry.rank)
        entry = replace(entry, time=entry.time.astimezone(await memory.memos.zone(viewer) or person.timezone))
        learns = (await memory.workspaces.policy(message.place.workspace)).learn_unasked
        for wanted in self._style.noticed(entry, edited=edited):
            if learns if wanted.kind is Kind.PROMISE else await self._still_stands(viewer, wanted, entry):
                await memory.writes.memo_by_rule(viewer, wanted, entry)

    async def _still_stands(self, viewer: Viewer, wanted: MemoRequest, message: Entry) -> bool:
        """An edit must not post a reminder again, nor override what was asked for since."""
        if wanted.kind is Kind.REMINDER:
            return wanted.due is not None and wanted.due > self._memory.clock()
        held = await self._memory.memos.standing(viewer, [wanted.kind])
        return not any(memo.topic and memo.about is wanted.about and memo.entry.time > message.time for memo in held)
