"""Keep events in the order in which they arrived wherever that matters, and otherwise side by side."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from weakref import WeakValueDictionary


@dataclass
class _Locks:
    workspace: asyncio.Lock = field(default_factory=asyncio.Lock)
    channels: WeakValueDictionary[int, asyncio.Lock] = field(default_factory=WeakValueDictionary)


class EventOrder:
    """A channel's events run one at a time. An event of the whole workspace runs after all before it, and alone."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, _Locks] = WeakValueDictionary()

    @asynccontextmanager
    async def turn(self, workspace: str, channel: int | None) -> AsyncIterator[None]:
        """Wait for the earlier events that this one must not overtake."""
        locks = self._locks.setdefault(workspace, _Locks())
        async with locks.workspace:
            if channel is None:
                for earlier in list(locks.channels.values()):
                    async with earlier:
                        pass
                yield
                return
        # Releasing that lock does not yield to another task, so a channel's events queue in order.
        async with locks.channels.setdefault(channel, asyncio.Lock()):
            yield
