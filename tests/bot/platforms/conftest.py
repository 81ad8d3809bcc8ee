import asyncio
from types import SimpleNamespace

import pytest

from bot.platforms import inbox, overflow


@pytest.fixture
def small_inbox(monkeypatch):
    limits = SimpleNamespace(channel=5, crowd=12, events=30)
    monkeypatch.setattr(inbox, "MOST_IN_A_CHANNEL", limits.channel)
    monkeypatch.setattr(inbox, "CROWD", limits.crowd)
    monkeypatch.setattr(inbox, "MOST_EVENTS", limits.events)
    monkeypatch.setattr(overflow, "SPAN_MESSAGES", 7)
    monkeypatch.setattr(overflow, "RETRY_SECONDS", 0.01)
    return limits


class SlowStore:
    """A message that says "slow" is not committed until `release` is set. `texts` are those committed, in order."""

    def __init__(self, add):
        self._add = add
        self.reached, self.release, self.texts = asyncio.Event(), asyncio.Event(), []

    async def add(self, batch, *, live):
        if batch[0].text == "slow":
            self.reached.set()
            await self.release.wait()
        added = await self._add(batch, live=live)
        self.texts += [message.text for message in batch if added.stored]
        return added


@pytest.fixture
def slow_store(memory, monkeypatch):
    store = SlowStore(memory.messages.add)
    monkeypatch.setattr(memory.messages, "add", store.add)
    return store
