"""Deciding which messages are stored, and which are answered."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from bot.chat.access import Access
from bot.chat.reminders import Reminders
from bot.intake.backlog import ANSWER_WITHIN
from bot.intake.questions import Questions
from bot.intake.queue import TurnQueue
from bot.protocol.events import Incoming
from memory import Memory
from memory.records.entries import Entry, Place, Role
from memory.records.policy import Mode
from memory.records.rights import Rank

# Messages of people who opted out are not stored, so their second deliveries are told by these latest ids.
_UNSTORED_IDS = 1000
# Stands in the log for a bare mention, which has no text of its own.
_BARE_MENTION = "Hello?"
# A message that does nothing but tell the bot to stop answering.
_STOP = re.compile(
    r"(?:(?:hey|hi|ok|okay|please|pls|actually|now|just|(?:can|could|would) you)[\s,]+){0,4}"
    r"(?:stop(?: (?:replying|answering|responding|talking))?|be quiet|quiet|hush|shush|shut up|"
    r"go away|leave (?:us|me) alone|that['’]?s all)"
    r"(?:[\s,]+(?:please|pls|thanks|thank you))?[\s.!?]*",
    re.IGNORECASE,
)


@dataclass
class Intake:
    """Commits a message before anything else happens to it."""

    _memory: Memory
    _access: Access
    _queue: TurnQueue
    _questions: Questions
    _reminders: Reminders
    _keep_files: Callable[[Incoming], None]
    _unstored: deque[tuple[Place, str]] = field(default_factory=lambda: deque(maxlen=_UNSTORED_IDS))

    async def take(self, message: Incoming, *, answer: bool = True) -> bool:
        """Store and answer a message as its channel's mode says. Tell whether the channel is now owed a notice."""
        terms = await self._access.terms(message.place)
        if terms.mode is Mode.OFF or message.role is Role.ASSISTANT:
            return False
        by_admin = terms.rank(message.author) > Rank.MEMBER
        if terms.mode is Mode.SUPPORT and message.implied:
            message = replace(message, addressed=False)
        if message.role is Role.INTEGRATION:
            if message.integration not in terms.policy.integrations:
                return False
        elif await self._is_for_the_bot(message, terms.mode):
            await self._hear(replace(message, addressed=True), answer=answer, by_admin=by_admin)
            return False
        new = terms.mode.overhears and await self._overhear(message, by_admin=by_admin)
        if new and terms.mode is Mode.SUPPORT:
            await self._questions.take(message, answer=answer)
        return new and not terms.announced

    async def take_edited(self, message: Incoming, before: Entry | None) -> None:
        """Answer a message that an edit has addressed to the bot. `before` is what the log held of it."""
        if (
            not (message.addressed and message.role is Role.PERSON)
            or await self._access.mode(message.place) is Mode.OFF
        ):
            return
        if before is None:
            await self.take(message)
        elif before.addressed:
            # The edit erases it if its author has opted out since, and the next would then look like a new question.
            await self._is_first_delivery(message)
        elif await self._memory.messages.address(before):
            self._queue.submit(message)

    async def take_early(self, edited: Incoming) -> None:
        """Store a recent message from its edit, since its first text may be on its way to another process."""
        listening = (await self._access.terms(edited.place)).listening_since
        if edited.addressed or listening is None or listening <= edited.time:
            await self.take(edited)

    async def _is_first_delivery(self, unstored: Incoming) -> bool:
        place = unstored.place
        name = f"delivered {place.workspace} {place.channel} {unstored.id}"
        first = (
            await self._memory.processes.first(name, 2 * ANSWER_WITHIN) and (place, unstored.id) not in self._unstored
        )
        if first:
            self._unstored.append((place, unstored.id))
        return first

    async def _is_for_the_bot(self, message: Incoming, mode: Mode) -> bool:
        addressed = message.addressed or (mode is Mode.CHAT and not message.is_empty)
        unprompted = bool(message.text) and not message.mentions
        if not message.place.thread or mode is Mode.CHAT:
            return addressed or (unprompted and await self._queue.follows_waiting(message))
        # A second delivery must not change whom the bot is talking to.
        if await self._memory.messages.find(message.place, message.id):
            return addressed
        partner = await self._memory.messages.partner(message.place)
        follows_up = unprompted and (partner == message.author.id or await self._queue.follows_waiting(message))
        stops = (addressed or follows_up) and _STOP.fullmatch(message.text.strip()) is not None
        if partner and (stops or not (addressed or follows_up) or partner != message.author.id):
            await self._memory.messages.set_partner(message.place, "")
        return (addressed or follows_up) and not (stops and partner)

    async def _overhear(self, message: Incoming, *, by_admin: bool) -> bool:
        stored = replace(message, addressed=False).stored(by_admin=by_admin)
        if new := bool(stored.text and (await self._memory.messages.add([stored], live=True)).stored):
            await self._reminders.notice(message)
        if new and message.attachments:
            self._keep_files(message)
        return new

    async def _hear(self, message: Incoming, *, answer: bool, by_admin: bool) -> None:
        if message.is_empty:
            message = replace(message, text=_BARE_MENTION)
        added = await self._memory.messages.add([message.stored(by_admin=by_admin)], live=True)
        if not answer:
            await self._memory.messages.mark_answered(added.stored, signal=False)
            if added.stored and message.attachments:
                self._keep_files(message)
        elif added.stored:
            self._queue.submit(message)
        elif added.barred and await self._is_first_delivery(message):
            self._queue.submit(message, tracked=False)
        if added.stored:
            await self._reminders.notice(message)
