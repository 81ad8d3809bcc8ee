import asyncio

import pytest

from memory.llm import priority
from memory.llm.priority import ReplyPriority
from tests.standins.model import schema_name


async def test_background_call_is_cancelled_for_a_reply_and_retried_after_it(server, caller, until):
    events = []

    async def script(body):
        if len(server.requests) == 1:
            await asyncio.Future()
        if not schema_name(body):
            await until(lambda: server.abandoned)
        events.append(schema_name(body) or "reply")
        return {"summary": "Tea"}

    server.script = script
    background = asyncio.create_task(caller.ask())
    await until(lambda: server.requests)
    await caller.say()
    assert (await background).summary == "Tea"
    assert events == ["reply", "Entry"]


async def test_background_call_waits_for_the_last_reply():
    replies_first, started = ReplyPriority(), asyncio.Event()

    async def call():
        started.set()

    with replies_first.reply():
        with replies_first.reply():
            background = asyncio.create_task(replies_first.background(call))
        for _ in range(10):
            await asyncio.sleep(0)
        assert not started.is_set()
    await background
    assert started.is_set()


async def test_endless_replies_do_not_starve_background_work():
    replies_first = ReplyPriority(yield_seconds=0.01)
    with replies_first.reply():
        assert await replies_first.background(lambda: asyncio.sleep(0, "done")) == "done"


@pytest.mark.parametrize(("quick_seconds", "waits"), [(60, False), (0, True)])
async def test_background_work_keeps_going_on_a_busy_server_only_if_it_is_quick(monkeypatch, quick_seconds, waits):
    monkeypatch.setattr(priority, "QUICK_SECONDS", quick_seconds)
    replies_first = ReplyPriority(yield_seconds=0.2)
    with replies_first.reply():
        await replies_first.background(lambda: asyncio.sleep(0))
        second = asyncio.create_task(replies_first.background(lambda: asyncio.sleep(0)))
        for _ in range(5):
            await asyncio.sleep(0)
        assert second.done() != waits
        await second


async def test_cancelling_the_caller_is_not_taken_for_giving_way(server, caller, until):
    server.script = lambda body: asyncio.Future() if schema_name(body) else "OK."
    background = asyncio.create_task(caller.ask())
    await until(lambda: server.requests)
    background.cancel()
    await caller.say()
    with pytest.raises(asyncio.CancelledError):
        await background
