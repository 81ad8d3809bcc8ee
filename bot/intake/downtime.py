"""Catching up on what happened while the bot was away, or could not hear."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from bot.chat.access import Access
from bot.intake import edits
from bot.intake.backlog import answerable
from bot.intake.gaps import MARGIN, TICK, Gap, Progress
from bot.intake.held import HeldEvents
from bot.intake.intake import Intake
from bot.protocol.events import Incoming
from bot.protocol.platform import Platform
from memory import Memory
from memory.errors import MnemobotError, UnreachableError
from memory.records.entries import Place, Visibility
from memory.records.policy import Mode
from memory.worker import despite_outage

log = logging.getLogger(__name__)

# Threads and DMs, which platforms do not list, are looked at if they were active this shortly before.
ACTIVE_WITHIN = timedelta(days=7)
# Most deletes and edits follow their message closely, and looking for them costs a request for each conversation.
RECHECK_WITHIN = timedelta(days=1)
MOST_WHERE_LISTENING = 1000
MOST_ELSEWHERE = 100


@dataclass
class Downtime:
    """Reads histories after a connection or an outage. One that cannot be read becomes a gap, and is tried again."""

    _memory: Memory
    _platform: Platform
    _access: Access
    _intake: Intake
    _answer_stored: Callable[[], Awaitable[None]]
    _held: HeldEvents
    _edit: Callable[[Incoming], Awaitable[None]]
    _in_background: Callable[[Coroutine[Any, Any, None]], None]

    def __post_init__(self) -> None:
        self.progress = Progress(self._memory, self._platform)
        # The channels in sight, as last described, by workspace and id.
        self._channels: dict[tuple[str, str], Place] = {}
        # The latest round that has not ended, for a workspace or, under None, for all.
        self._rounds: dict[str | None, object] = {}
        # When the outages began that have ended, and have not been searched for deletes and edits.
        self._unsearched: dict[str, datetime] = {}
        # Whether other processes have heard all that came before the connection that is about to be reported.
        self.missed_nothing = False
        self._reading, self._noting = asyncio.Lock(), asyncio.Lock()
        self._edited_meanwhile: dict[tuple[str, str, str], Incoming] = {}

    @property
    def is_reading(self) -> bool:
        """Whether a round has not ended."""
        return bool(self._rounds)

    def see(self, places: Collection[Place]) -> None:
        """Take the latest description of some channels."""
        self._channels |= {(place.workspace, place.channel): place for place in places if not place.thread}

    def drop(self, workspace: str, channel: str | None) -> None:
        """Stop looking at a deleted channel or thread or, given None, at a workspace."""
        self._channels.pop((workspace, channel or ""), None)
        self.progress.drop(workspace, channel)

    def edited(self, message: Incoming) -> None:
        """Keep an edit while a history is being read, which may be about to store the old text."""
        if self._reading.locked():
            place = message.place
            self._edited_meanwhile[place.workspace, place.thread or place.channel, message.id] = message

    def missed(self, place: Place, time: datetime) -> None:
        """Have the message of some moment read from its conversation's history."""
        self.progress.owe(Gap(place, time - TICK, time + 2 * TICK))

    async def connected(
        self, workspaces: Collection[str], places: Collection[Place], down: Collection[str], time: datetime
    ) -> None:
        """Take what was missed before a connection, which was made at a `time`."""
        since = await self.progress.load()
        for workspace in down:
            self.progress.begin_outage(workspace, since or self._memory.clock())
        await self._erase_left(workspaces, time)
        if self.missed_nothing:
            self.missed_nothing, since = False, None
        await self._begin(None, places, since, back=set(self.progress.outages).difference(down))

    async def went_down(self, workspace: str) -> None:
        """Note that a workspace's outage has begun."""
        self.progress.begin_outage(workspace, (await self.progress.load() or self._memory.clock()) - MARGIN)

    async def came_back(self, workspace: str, places: Collection[Place]) -> None:
        """Take what was missed in a workspace's outage."""
        await self._begin(workspace, places, await self.progress.load(), back=[workspace])

    async def resume(self) -> None:
        """Take what was missed while the store could not be written."""
        stored = await self._memory.workspaces.all(self._platform.name)
        places = [place for place in self._channels.values() if place.workspace in stored]
        await self._begin(None, places, await self.progress.load(), back=())

    async def share_gaps(self) -> None:
        """Take on the gaps that other processes have stored, since they may be gone before they have read them."""
        async with self._noting:
            await self.progress.load_others()

    async def retry_due(self) -> bool:
        """Try a gap again, and tell whether one was due."""
        if not (self._platform.is_online and self.progress.next_due()) or self._held.stalled:
            return False
        async with self._reading_history():
            if gap := self.progress.next_due():
                self.progress.settle(gap, read=await _succeeds(gap.place, self._read_gap(gap)))
        return True

    async def note_progress(self) -> None:
        """Store how far the bot has heard, unless a round that is cut short would have to start from there again."""
        async with self._noting:
            noted = await self.progress.heard_until() if self.progress.is_unsaved else None
            if noted and not (self._rounds or self._held.stalled):
                await self.progress.save(noted)

    async def recently_stored(self, workspace: str | None) -> tuple[datetime, dict[Place, list[str]]]:
        """Return when the bot stopped hearing, and the newest ids of the conversations active shortly before."""
        outages = [self._unsearched.pop(each) for each in list(self._unsearched) if workspace in (None, each)]

        async def read() -> tuple[datetime, dict[Place, list[str]]]:
            since = min([await self.progress.heard_until() or self._memory.clock(), *outages])
            active = await self._active(workspace, since - RECHECK_WITHIN)
            return since, {place: await self._memory.messages.latest_ids(place, MOST_ELSEWHERE) for place in active}

        return await despite_outage(read)

    async def _erase_left(self, present: Collection[str], time: datetime) -> None:
        """Erase the workspaces that removed the bot while it was away."""
        workspaces = self._memory.workspaces
        # Another bot's token, set by mistake or for a trial, sees other servers. That is no removal.
        if not await workspaces.belongs_to(self._platform.name, self._platform.me.id):
            return
        absent = set(await workspaces.all(self._platform.name)).difference(present)
        # The list may have been held through an outage, in which another process stored a server that is new.
        absent -= {place.workspace for place in await self._active(None, time)}
        for workspace in filter(self._platform.serves, absent):
            if any(place.visibility is not Visibility.DM for place in await workspaces.channels(workspace)):
                log.info("The bot is no longer in workspace %s: erasing it", workspace)
                self.drop(workspace, None)
                await self._memory.erasure.place(workspace, None, deleted=True)

    async def _begin(
        self, workspace: str | None, places: Collection[Place], since: datetime | None, *, back: Collection[str]
    ) -> None:
        """Start a round over one workspace or all, in which the outages of those that are `back` end."""
        self._rounds[workspace] = this = object()
        await self._answer_stored()
        outages = self.progress.end_outages(back)
        self._unsearched = outages | self._unsearched

        async def read() -> None:
            async with self._reading_history():
                await despite_outage(partial(self._read_all, workspace, places, since, outages))
            if self._rounds.get(workspace) is this:
                del self._rounds[workspace]

        self._in_background(read())

    @asynccontextmanager
    async def _reading_history(self) -> AsyncIterator[None]:
        async with self._reading:
            yield
            while self._edited_meanwhile:
                message = self._edited_meanwhile.popitem()[1]
                # It is held.
                with suppress(UnreachableError):
                    await _succeeds(message.place, self._edit(message))

    async def _read_all(
        self, workspace: str | None, places: Collection[Place], since: datetime | None, outages: Mapping[str, datetime]
    ) -> None:
        """Take what was said after a time, which is None if nothing was missed, or in the outages."""
        until = self._memory.clock() + MARGIN
        for place in places:
            await _succeeds(place, self._greet(place))
        if since is None:
            return
        active = await self._active(workspace, min([since, *outages.values()]) - ACTIVE_WITHIN)
        unlisted = [place for place in active if place.thread or place.visibility is Visibility.DM]
        # Thousands of idle conversations can take an hour under a platform's rate limit, so they come last.
        busy = set(active)
        for place in sorted(dict.fromkeys([*places, *unlisted]), key=lambda place: place not in busy):
            start = min(since, outages.get(place.workspace, since))
            in_outage = place.workspace in self.progress.outages
            if in_outage or not await _succeeds(place, self._read(self._as_now(place), start)):
                self.progress.owe(Gap(place, start, until, tries=1))

    async def _greet(self, place: Place) -> None:
        if self._memory.processes.is_shared and not place.thread:
            # Another process may have been the one to hear that it was made private.
            self.see([await self._platform.locate(place)])
        await self._memory.workspaces.describe(self._as_now(place))
        if not place.thread:
            await self._access.announce(self._as_now(place))

    async def _active(self, workspace: str | None, since: datetime) -> list[Place]:
        active = await self._memory.messages.active(self._platform.name, since)
        return [
            each for each in active if workspace in (None, each.workspace) and self._platform.serves(each.workspace)
        ]

    async def _read_gap(self, gap: Gap) -> None:
        await self._read(await self._platform.locate(gap.place), gap.since, gap.until)

    async def _read(self, place: Place, since: datetime, until: datetime | None = None) -> None:
        described = self._channels.get(channel := (place.workspace, place.channel))
        terms = await self._access.terms(place)
        mode, listening = terms.mode, terms.listening_since
        if mode is Mode.OFF:
            return
        last = await self._memory.messages.last_before(place, since)
        limit = MOST_WHERE_LISTENING if mode.overhears else MOST_ELSEWHERE
        after = last.message_id if last else None
        fetch = partial(self._platform.history, place, after=after, limit=limit, since=since, until=until)
        for message in (page := await fetch()):
            unannounced = listening is not None and message.time < listening and not message.addressed
            if message.time > since and not unannounced:
                answer = await answerable(self._memory, message.time)
                # Storing a message describes its channel, which may have been made private since it was fetched.
                where = message.place if self._channels.get(channel) is described else self._as_now(message.place)
                await self._intake.take(replace(message, place=where), answer=answer)
        for message in await edits.refetched(self._memory, page, fetch):
            await self._edit(message)

    def _as_now(self, place: Place) -> Place:
        channel = self._channels.get((place.workspace, place.channel), place)
        return replace(channel, thread=place.thread, private_thread=place.private_thread)


async def _succeeds(place: Place, work: Awaitable[None]) -> bool:
    """Keep one conversation's failure from the others. The database's is everyone's."""
    try:
        await work
    except UnreachableError:
        raise
    except MnemobotError as error:
        if isinstance(error.__cause__, UnreachableError):
            raise error.__cause__ from None
        log.warning("Could not catch up on channel %s: %s", place.thread or place.channel, error)
    except Exception:
        log.exception("Could not catch up on channel %s", place.thread or place.channel)
    else:
        return True
    return False
