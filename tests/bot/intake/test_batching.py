import asyncio

import pytest

from bot.intake import batching
from bot.intake.batching import BUSY_CONVERSATIONS, Batching


@pytest.fixture(autouse=True)
def _nothing_is_forgotten(monkeypatch):
    monkeypatch.setattr(batching, "RECENT_SECONDS", 3600)


async def test_only_a_busy_chat_waits_and_a_flooded_conversation_does_not():
    batch, busy = Batching(), range(BUSY_CONVERSATIONS)
    tasks = [asyncio.create_task(batch.wait(each)) for each in (*busy, "late", "later", 0)]
    await asyncio.sleep(0)
    assert [task.done() for task in tasks] == [*(True for _ in busy), False, False, True]
    await tasks[-3]
    assert tasks[-2].done()
    await batch.wait("next")
