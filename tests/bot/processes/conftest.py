"""Two bots, each with its own memory, connections and platform, on one real database."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from bot.app import Bot
from bot.intake import resuming, shared_queue
from memory import Memory
from memory.store.postgres import peers
from memory.worker import cancel_all
from tests.standins.model import default_script, schema_name
from tests.standins.platform import Chat, MemoryPlatform
from tests.support import serving


class Process(Chat):
    def __init__(self, memory, bot, clock, stack):
        super().__init__(bot, bot.platform, clock)
        self.memory, self.stop = memory, stack.aclose

    async def freeze(self):
        """Send no more signs of life, so that the server drops its claims."""
        await cancel_all(self.memory.db.backend.peers._beating)


@pytest.fixture(autouse=True)
def _brisk(monkeypatch):
    monkeypatch.setattr(peers, "BEAT_SECONDS", 0.2)
    monkeypatch.setattr(resuming, "POLL_SECONDS", 0.2)
    monkeypatch.setattr(shared_queue, "ABANDONED_SECONDS", 1)


@pytest.fixture
async def start(postgres_url, tmp_path, model, clock):
    """Starts a process. All see the same posts and history, and a platform's `own` lists the posts made through it."""
    started = []

    async def start(burst_seconds=0, serves=None, clock=clock, **options):
        stack, platform = await stacks.enter_async_context(AsyncExitStack()), Recording()
        opening = Memory.open(tmp_path, model=model, clock=clock, **{"database_url": postgres_url} | options)
        memory = await stack.enter_async_context(opening)
        if serves:
            platform.serves = serves.__contains__
        bot = await stack.enter_async_context(serving(Bot(memory, platform, burst_seconds=burst_seconds)))
        started.append(process := Process(memory, bot, clock, stack))
        first = started[0].platform
        platform.posts, platform.said, platform._ids, process._ids = (
            first.posts,
            first.said,
            first._ids,
            started[0]._ids,
        )
        await bot.connected(serves or ["w"], [])
        return process

    async with AsyncExitStack() as stacks:
        yield start


class Recording(MemoryPlatform):
    def __init__(self):
        super().__init__()
        self.own = []

    async def post(self, place, text, **options):
        self.own.append(text)
        return await super().post(place, text, **options)


@pytest.fixture
async def pair(start):
    return await start(), await start()


class Gate:
    """A script that holds up the first requests of one schema until it is opened."""

    def __init__(self, schema, script, holds):
        self._schema, self._script, self._holds = schema, script, holds
        self.asked, self._open = [], asyncio.Event()
        self.open = self._open.set

    async def __call__(self, body):
        if schema_name(body) == self._schema:
            self.asked.append(body)
            if len(self.asked) <= self._holds:
                await self._open.wait()
        return self._script(body)


@pytest.fixture
def gate(model_server):
    def gate(schema=None, script=default_script, holds=1):
        model_server.script = Gate(schema, script, holds)
        return model_server.script

    return gate
