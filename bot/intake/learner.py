"""Reading the histories that admins have asked for. Nothing in them is answered or obeyed."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from bot.chat.access import Access
from bot.chat.attachments import SharedFiles
from bot.intake import edits
from bot.protocol.events import Incoming
from bot.protocol.past import Page, Past
from bot.protocol.platform import Platform, PlatformError
from memory import Memory
from memory.errors import MnemobotError, StoreError
from memory.records.entries import Role
from memory.records.learning import Part
from memory.records.rights import Rank

log = logging.getLogger(__name__)

# Reading waits for the embedder, so that today's messages do not queue for their vectors behind years of others.
MOST_UNINDEXED = 800
NOTICE = (
    "An admin has asked me to learn this channel's history, so I am reading its earlier messages, threads, pins and "
    "files, and will remember them. `/memory help` says what I store. `/memory opt-out` keeps you out of it from now "
    "on, and `/memory forget-me` erases all that you have written."
)


@dataclass
class Learner:
    """Holds one page at a time, so that a history's size costs only time."""

    _memory: Memory
    _platform: Platform
    _access: Access
    _files: SharedFiles
    _edit: Callable[[Incoming], Awaitable[None]]
    # Set while a page is being read, which may be about to store the old text.
    _edited: list[Incoming] | None = None

    def edited(self, message: Incoming) -> None:
        """Note an edit, which the page in hand may have missed."""
        if self._edited is not None:
            self._edited.append(message)

    async def read_next(self) -> bool:
        """Read and store one page, and tell whether there was one."""
        past, learning = self._platform.past, self._memory.learning
        if not (past and self._platform.is_online):
            return False
        find = partial(learning.next_parts, self._platform.name, self._platform.serves)
        # By workspace, since a platform's rate limit is, and the pause between pages is spent under the claim.
        async with self._memory.processes.share(find, lambda part: f"learn {part.place.workspace}", 1) as parts:
            for part in parts:
                await self._read(past, part)
        return bool(parts)

    async def _read(self, past: Past, part: Part) -> None:
        learning = self._memory.learning
        if part.untold:
            await self._tell(past, part)
        next_page = time.monotonic() + past.pause_seconds
        try:
            page, with_files = await self._take(past, part)
            for message in with_files:
                await self._keep_files(message)
            if with_files:
                await learning.advance(part, page.cursor, page.threads.keys())
        except StoreError:
            raise
        except PlatformError as error:
            log.warning("Could not read the history of channel %s: %s", part.place.channel, error)
            await learning.fail(part, str(error))
        except Exception:
            log.exception("Could not read the history of channel %s", part.place.channel)
            await learning.fail(part, "Something went wrong, and the bot's log says what.")
        if await self._memory.overview.unindexed() > MOST_UNINDEXED:
            with suppress(MnemobotError):
                await self._memory.upkeep.update_index()
        await asyncio.sleep(next_page - time.monotonic())

    async def _tell(self, past: Past, part: Part) -> None:
        told = True
        try:
            await past.announce(replace(part.place, thread=""), NOTICE)
        except PlatformError as error:
            log.warning("Could not say in channel %s that its history is read: %s", part.place.channel, error)
            told = False
        await self._memory.learning.note_told(part, told=told)

    async def _keep_files(self, message: Incoming) -> None:
        """One bad file must not hold up the pages behind it."""
        try:
            await self._files.keep_quietly(message)
        except StoreError:
            raise
        except Exception:
            log.exception("Could not keep an old file of channel %s", message.place.channel)

    async def _take(self, past: Past, part: Part) -> tuple[Page, list[Incoming]]:
        """Store a part's next page, and return it with those of its messages whose files are to be read."""
        self._edited = edited = list[Incoming]()
        try:
            page = await past.read(part)
            new = await self._store(past, part, page)
        finally:
            self._edited = None

        async def again() -> Sequence[Incoming]:
            return (await past.read(part)).messages

        for message in (*edited, *await edits.refetched(self._memory, page.messages, again)):
            if message.id in new:
                await self._edit(message)
        return page, [message for message in page.messages if message.attachments and message.id in new]

    async def _store(self, past: Past, part: Part, page: Page) -> set[str]:
        terms = await self._access.terms(part.place)
        # The bot's own replies are left out: they may repeat what has been erased since.
        said = [message.stored() for message in page.messages if message.integration in terms.policy.integrations]
        for message in (each for each in page.messages if each.role is Role.PERSON):
            author = await past.author(message)
            said.append(replace(message, author=author).stored(by_admin=terms.rank(author) > Rank.MEMBER))
        return await self._memory.learning.take(
            part,
            [message for message in said if message.text],
            mentions={message.id: message.mentions for message in page.messages},
            pinned=page.pinned,
            threads=page.threads.keys(),
            cursor=page.cursor,
            with_files=[message.id for message in page.messages if message.attachments],
        )
