"""Show a growing reply by posting and editing, within a platform's rate limits."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Self

from bot.protocol.platform import PlatformError, Posted
from bot.protocol.views import Button

log = logging.getLogger(__name__)


class StreamingDraft:
    """A `Draft` for use in `async with`. One that is left unfinished takes its posts back.

    `send` takes a post's text and its index in the reply, and returns its id. `edit` takes an id and the new text.
    Both also take the post's buttons. These and `delete` fail with PlatformError. `split` renders Markdown as posts.
    """

    def __init__(
        self,
        *,
        send: Callable[[str, int, Sequence[Button]], Awaitable[str]],
        edit: Callable[[str, str, Sequence[Button]], Awaitable[None]],
        delete: Callable[[str], Awaitable[None]],
        split: Callable[[str], Sequence[str]],
        interval_seconds: float,
    ) -> None:
        self._send, self._edit, self._delete, self._split = send, edit, delete, split
        self._interval_seconds = interval_seconds
        self._text = ""
        self._posts: list[Posted] = []
        self._previews: asyncio.Task[None] | None = None
        self._stopping = asyncio.Event()
        self._finished = False
        self._shown: Callable[[Sequence[str]], Awaitable[None]] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stop_previews()
        if not self._finished:
            await self._withdraw(keep=0)

    async def replace(self, earlier: Sequence[str], shown: Callable[[Sequence[str]], Awaitable[None]]) -> None:
        """Delete the posts of an `earlier` draft, and tell `shown` of this one's previews."""
        self._posts, self._shown = [Posted(post, "") for post in earlier], shown
        await self._withdraw(keep=0)

    def update(self, text: str) -> None:
        """Take the whole text so far. Nothing shows until it has been there for an interval."""
        self._text = text
        if self._previews is None and text.strip():
            self._previews = asyncio.create_task(self._preview())

    async def finish(self, text: str, buttons: Sequence[Button] = ()) -> Sequence[Posted]:
        """Show the final text whole, in place of what was shown. The last post has the buttons."""
        await self._stop_previews()
        previewed = bool(self._posts)
        try:
            await self._show(text, buttons)
        except PlatformError:
            if not previewed:
                raise
            # A moderator may have deleted a preview, which then cannot be edited.
            await self._withdraw(keep=0)
            await self._show(text, buttons)
        self._finished = True
        return tuple(self._posts)

    async def _preview(self) -> None:
        try:
            while not await self._stops_within_interval():
                posts = len(self._posts)
                await self._show(self._text)
                if self._shown and len(self._posts) > posts:
                    await self._shown([post.id for post in self._posts])
        except PlatformError as error:
            log.warning("A reply will be shown only once it is whole: %s", error)

    async def _stops_within_interval(self) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), self._interval_seconds)
        return self._stopping.is_set()

    async def _stop_previews(self) -> None:
        self._stopping.set()
        if self._previews:
            # Cancelling a send under way would leave a post whose id is never learned.
            await asyncio.shield(self._previews)

    async def _show(self, text: str, buttons: Sequence[Button] = ()) -> None:
        # The parser takes seconds over a long reply that is all markup.
        parts = await asyncio.to_thread(self._split, text)
        for index, part in enumerate(parts):
            under = buttons if index == len(parts) - 1 else ()
            if index == len(self._posts):
                self._posts.append(Posted(await self._send(part, index, under), part))
            elif (post := self._posts[index]).text != part or under:
                await self._edit(post.id, part, under)
                self._posts[index] = Posted(post.id, part)
        await self._withdraw(keep=len(parts))

    async def _withdraw(self, *, keep: int) -> None:
        while len(self._posts) > keep:
            try:
                await self._delete(self._posts.pop().id)
            except PlatformError as error:
                log.warning("Part of an unfinished reply could not be removed: %s", error)
