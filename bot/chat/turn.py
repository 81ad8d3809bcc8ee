"""One turn: from a person's messages to the bot's posted and stored reply, or a notice of why there is none."""

import logging
from collections.abc import Hashable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from bot.chat import attachments, citations
from bot.chat.access import Access
from bot.chat.previews import replacing_earlier
from bot.chat.request import Answer, Recalls, Request
from bot.chat.responder import Responder
from bot.chat.threads import Threads
from bot.protocol.events import Incoming
from bot.protocol.platform import Platform, PlatformError, Posted
from bot.protocol.text import has_files
from memory import Memory
from memory.budgets import LimitError
from memory.errors import MnemobotError, UnreachableError
from memory.records.entries import Audience, Entry, Kind, Message, Place, Role
from memory.records.facts import Verdict
from memory.records.tools import ToolRequest
from memory.text.secrets import prepared

log = logging.getLogger(__name__)

APOLOGY = "Sorry, I can't answer right now: my model isn't working. Please try again in a while."
KEPT = " Your message is kept."
BUSY = "I have more questions here than I can answer, so some will get no reply. Please ask again in a while."
BUSY_FOR = timedelta(minutes=10)
# A message is looked for among this many that came no later than it.
_NEARBY = 5
_TICK = timedelta(milliseconds=1)


class Turns:
    """Answers messages on one platform, and gives receipts for what is remembered of them. It is memory's `Host`."""

    def __init__(self, memory: Memory, platform: Platform, access: Access, responder: Responder) -> None:
        self._memory = memory
        self._platform = platform
        self._access = access
        self._responder = responder
        self._files = attachments.SharedFiles(memory)
        self._threads = Threads(memory, platform, access)
        # Until when each notice that was given holds.
        self._told: dict[Hashable, datetime] = {}
        # Turns that ended in an apology.
        self.failed = 0

    async def prepare(self, burst: Sequence[Incoming], recalls: Recalls) -> None:
        """Recall for a reply that is about to be written, unless that takes a download or a thread's history."""
        shown = [*burst, *(message.quoted for message in burst if message.quoted)]
        if burst[0].place.thread or any(message.attachments or not message.whole for message in shown):
            return
        if request := await self.request(burst, recalls):
            await self._responder.prepare(request)

    async def take(self, burst: Sequence[Incoming], recalls: Recalls) -> None:
        """Give one reply to one person's messages."""
        request = await self.request(burst, recalls)
        if request is None:
            return
        try:
            answer, posted = await self._reply(request, burst[-1])
        except PlatformError as error:
            log.warning("Could not reply in channel %s: %s", burst[-1].place.channel, error)
            await self._settle(request, signal=True)
            return
        if answer and request.stored and not answer.drew_on_a_server:
            await self.store(request, answer, posted)
        if answer and any(verdict.kept for verdict in answer.verdicts):
            await self._acknowledge(burst[-1])

    async def turn_away(self, message: Incoming) -> None:
        """Leave a message unanswered, for want of space in the queue. Its channel hears of that once."""
        place = message.place
        news = await self._is_news((place.workspace, place.channel), self._memory.clock() + BUSY_FOR)
        if stored := await self._memory.messages.find(place, message.id):
            await self._memory.messages.mark_answered([stored.id], signal=False)
        if news:
            log.warning("Channel %s has too many messages waiting, so some are stored but not answered", place.channel)
            async with self._platform.reply(message) as draft:
                await draft.finish(BUSY)

    def serves(self, workspace: str) -> bool:
        """Tell whether this process is connected for a workspace."""
        return self._platform.serves(workspace)

    async def audience(self, place: Place) -> Audience | None:
        """Prove what everyone in a place can read."""
        return await self._access.audience(place)

    async def can_read(self, place: Place, person: str) -> bool | None:
        """Prove that a member can read a place."""
        return await self._platform.can_read(place, person)

    async def signalled(
        self, message: Entry, results: Sequence[Verdict], requests: Sequence[ToolRequest], *, asked: bool
    ) -> None:
        """Mark a message from which a fact was kept. Do what else it asks, and tell its author what was refused."""
        incoming = Incoming.recalled(message)
        facts = [verdict for verdict in results if verdict.claim.kind is Kind.FACT]
        if kept := any(verdict.kept for verdict in facts):
            await self._acknowledge(incoming)
        refused = ([verdict for verdict in facts if verdict.redact] or ([] if kept else facts))[-1:] if asked else []
        # As it is now, since an edit may have changed its author's rank.
        stored = await self._memory.messages.find(message.place, message.message_id) if refused or requests else None
        if stored is None or stored.text != message.text:
            return
        request, answer = await self._responder.follow_up(stored, refused, requests)
        try:
            if answer.text:
                async with self._platform.reply(incoming) as draft:
                    await self.store(request, answer, await draft.finish(answer.text))
        except PlatformError as error:
            log.warning("Could not give a receipt in channel %s: %s", message.place.channel, error)

    async def _reply(self, request: Request, message: Incoming) -> tuple[Answer | None, Sequence[Posted]]:
        def show(text: str) -> None:
            if self._memory.processes.claims_seem_held:
                draft.update(text)

        async with self._platform.reply(message) as draft, replacing_earlier(self._memory, draft, request.stored):
            try:
                answer = await self._responder.answer(request, show)
            except UnreachableError:
                raise
            except LimitError as error:
                # Consolidation reads the message later, so no signal waits for the limit to lift.
                notice = await self._notice(request, error)
                await self._settle(request, signal=False)
                return None, await draft.finish(notice) if notice else ()
            except Exception as error:
                self.failed += 1
                bug = None if isinstance(error, MnemobotError) else error
                log.warning("No reply in channel %s: %s", message.place.channel, error, exc_info=bug)
                await self._settle(request, signal=True)
                return None, await draft.finish(APOLOGY + (KEPT if request.stored else ""))
            await self._keep_talking(request)
            # Last before the post, so that a kill between the two loses a reply rather than repeats it.
            unread = answer.lost_a_fact or (not answer.acted and self._responder.style.needs_signal(request))
            await self._settle(request, signal=unread)
            text = attachments.with_receipts(answer.text, request.files)
            return answer, await draft.finish(text, citations.buttons(request, answer))

    async def _notice(self, request: Request, error: LimitError) -> str | None:
        """Explain a limit, once to the member whose own it is, or else once in each channel."""
        place = request.viewer.place
        whom = request.person.id if error.limit.personal else (place.workspace, place.channel)
        if not await self._is_news((error.limit, whom), error.until):
            return None
        log.warning("Replies in channel %s are held back by the %s limit", place.channel, error.limit)
        return f"{error}{KEPT if request.stored else ''}"

    async def _is_news(self, what: Hashable, until: datetime) -> bool:
        """Note that something lasts until a time, and tell whether it has only now begun."""
        now = self._memory.clock()
        self._told = {told: end for told, end in self._told.items() if end > now}
        news = what not in self._told
        self._told[what] = until
        return news and await self._memory.processes.first(f"told {what}", until - now)

    async def _keep_talking(self, request: Request) -> None:
        """Take the person's follow-ups in a thread as addressed to the bot, unless someone has spoken since."""
        place = request.viewer.place
        if place.thread and request.stored:
            turns = (await self._memory.messages.session(place)).turns
            since = {turn.author for turn in turns if turn.time > request.said[-1].time and turn.role is Role.PERSON}
            await self._memory.messages.set_partner(place, request.person.id if since <= {request.person.id} else "")

    async def _settle(self, request: Request, *, signal: bool) -> None:
        await self._memory.messages.mark_answered([entry.id for entry in request.stored], signal=signal)
        self._memory.writes.signal_soon()

    async def request(self, burst: Sequence[Incoming], recalls: Recalls) -> Request | None:
        """Gather what a person's messages ask. None if they have been erased."""
        last = burst[-1]
        # The log has the text as it is now: masked, edited, or gone.
        said = await self._memory.messages.as_entries([message.stored() for message in burst])
        if not said and await self._memory.erasure.opted_out(last.place.workspace, last.author.id):
            said = [prepared(message.stored()).unstored() for message in burst]
        if not said:
            return None
        burst = [await self._whole(message) for message in burst]
        replied_to = [message.quoted for message in burst if message.quoted]
        quoted = await self._memory.messages.as_entries([message.stored() for message in replied_to])
        thread = await self._threads.before(burst[0])
        files = await self._files.open_all(_paired(burst, said), _paired(replied_to, quoted), thread)
        return Request(
            await self._access.viewer(last.place, last.author, alone=False, rank=said[-1].rank),
            last.author,
            await self._memory.workspaces.policy(last.place.workspace),
            said,
            tuple(person for message in burst for person in message.mentions),
            quoted[-1] if quoted else None,
            [*quoted[:-1], *thread.earlier],
            files if self._responder.style.sees_pictures else attachments.without_pictures(files),
            recalls,
            head=thread.head[1] if thread.head else None,
            title=thread.title,
            guidelines=thread.guidelines,
            viewing=last.viewing,
        )

    async def _whole(self, message: Incoming) -> Incoming:
        """Fetch again a message that comes from the log, if there is more to it than the log has."""
        if message.whole or not (
            has_files(message.text) or "@" in message.text or message.reply_to or message.place.thread
        ):
            return message
        try:
            found = await self._platform.history(message.place, after=None, limit=_NEARBY, until=message.time + _TICK)
        except PlatformError as error:
            log.warning("Could not fetch a message in channel %s: %s", message.place.channel, error)
            return message
        return next((replace(each, author=message.author) for each in found if each.id == message.id), message)

    async def store(self, request: Request, answer: Answer, posted: Sequence[Posted]) -> None:
        """Store the posts of a reply."""
        asked, me = request.stored[-1], self._platform.me
        # The platform's clock may be ahead of ours.
        time = max(self._memory.clock(), asked.time + _TICK)
        parts = [
            Message(request.viewer.place, part.id, me.id, time, text, me.name, Role.ASSISTANT, asked.message_id)
            for part in posted
            if (text := citations.as_stored(part.text, answer))
        ]
        read = [entry for file in request.files for entry in file.sources]
        cited = [source.entry.id for source in answer.cited]
        await self._memory.messages.add_reply(parts, request.stored, [*answer.used, *read], cited)

    async def _acknowledge(self, message: Incoming) -> None:
        try:
            await self._platform.acknowledge(message)
        except PlatformError as error:
            log.warning("Could not mark a message in channel %s: %s", message.place.channel, error)


def _paired(messages: Sequence[Incoming], entries: Sequence[Entry]) -> list[tuple[Incoming, Entry]]:
    """Match messages with their entries. One that has been erased has none, and is left out."""
    standing = {entry.message_id: entry for entry in entries}
    return [(message, standing[message.id]) for message in messages if message.id in standing]
