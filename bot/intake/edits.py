"""Keeping a message's latest text, when its edits and the message itself reach different processes."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import timedelta

from bot.protocol.events import Incoming
from memory import Memory, Role

# Longer than a platform sends an event again, and than a process holds one through most outages.
_KNOWN_FOR = timedelta(days=1)


async def store_if_latest(memory: Memory, message: Incoming) -> bool:
    """Store an edit, unless a later one has overtaken it. Tell whether anything changed."""
    processes, name = memory.processes, _name(message)
    async with processes.claim(name):
        if message.edited:
            await processes.add(name, _version(message), _KNOWN_FOR)
        # A link's preview repeats the first text. An app's update need not be marked as an edit.
        if (message.edited or message.role is Role.PERSON) and await _overtaken(memory, [message]):
            return False
        return await memory.erasure.edit(message.stored())


async def refetched(
    memory: Memory, stored: Iterable[Incoming], fetch: Callable[[], Awaitable[Sequence[Incoming]]]
) -> list[Incoming]:
    """Return, as they are now, those of a page's messages whose edit another process took before they were stored."""
    stale = await _overtaken(memory, stored)
    return [message for message in await fetch() if message.id in stale] if stale else []


async def _overtaken(memory: Memory, messages: Iterable[Incoming]) -> set[str]:
    named = {_name(message): message for message in messages}
    latest = await memory.processes.highest(named)
    return {named[name].id for name, version in latest.items() if version > _version(named[name])}


def _name(message: Incoming) -> str:
    return f"edit {message.place.workspace} {message.place.channel} {message.id}"


def _version(message: Incoming) -> int:
    """By the platform's clock."""
    return round(message.edited.timestamp() * 1e6) if message.edited else 0
