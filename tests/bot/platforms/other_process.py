"""A bot in a second operating-system process, which runs what it is sent."""

import asyncio
import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache, lru_cache

from memory import Memory, ModelSettings, open_model

_running = []


class OtherProcess:
    """Functions go by name, and values are pickled."""

    def __enter__(self):
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        return self

    def __exit__(self, *_):
        self._pool.shutdown()

    @asynccontextmanager
    async def running(self, connected, *arguments, database_url, model_url):
        """Keep the bot that `connected(memory, *arguments)` gives running there."""
        await self._call(_start, connected, arguments, database_url, model_url)
        try:
            yield
        finally:
            await self._call(_stop)

    async def __call__(self, function, *arguments):
        """Await `function(memory, platform, *arguments)` there."""
        return await self._call(_with_bot, function, arguments)

    def _call(self, function, *arguments):
        return asyncio.wrap_future(self._pool.submit(_on_loop, function, arguments))


def this_process(memory, platform):
    """Stands in for an `OtherProcess`."""
    return lambda function, *arguments: function(memory, platform, *arguments)


def remember_embeddings(memory):
    """A trial's queries have few texts, and embedding them anew would take most of the time."""
    encode = lru_cache(memory.index.embedder.encode)
    memory.index.embedder.encode = lambda texts, **_: encode(tuple(texts)).copy()


@cache
def _loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _on_loop(function, arguments):
    return asyncio.run_coroutine_threadsafe(function(*arguments), _loop()).result()


async def _start(connected, arguments, database_url, model_url):
    async with AsyncExitStack() as stack:
        model = await stack.enter_async_context(open_model(ModelSettings(base_url=model_url)))
        memory = await stack.enter_async_context(Memory.open("", model=model, database_url=database_url))
        remember_embeddings(memory)
        bot = await stack.enter_async_context(connected(memory, *arguments))
        _running.append((memory, bot.platform, stack.pop_all()))


async def _with_bot(function, arguments):
    return await function(*_running[0][:2], *arguments)


async def _stop():
    await _running.pop()[2].aclose()
