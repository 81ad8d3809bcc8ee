"""Taking back the preview of a reply whose process has died, so that the reply that follows is the only one."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from bot.protocol.platform import Draft, Previewing
from memory import Memory
from memory.errors import StoreError
from memory.records.entries import Entry


@asynccontextmanager
async def replacing_earlier(memory: Memory, draft: Draft, asked: Sequence[Entry]) -> AsyncIterator[None]:
    """Remove what an earlier try at answering some stored messages has shown, and note what this one shows."""
    if not (memory.processes.is_shared and asked and isinstance(draft, Previewing)):
        yield
        return
    earlier = await memory.messages.previews(asked)
    noted = bool(earlier)

    async def note(posts: Sequence[str]) -> None:
        nonlocal noted
        noted = True
        # If the store fails, so will the turn, which then takes its preview back itself.
        with suppress(StoreError):
            await memory.messages.note_preview(asked[:1], posts)

    await draft.replace(earlier, note)
    yield
    if noted:
        with suppress(StoreError):
            await memory.messages.note_preview(asked, ())
