import asyncio
from contextlib import AsyncExitStack

import pytest
from pydantic import BaseModel

from memory import ModelSettings, open_model
from memory.llm.model import Job, Purpose, Retraction, Tool, Turn
from tests.standins.model import ModelServer


class Entry(BaseModel):
    summary: str
    topics: list[str] = []


class Fact(BaseModel):
    key: str


class Caller:
    """A model with the usual arguments filled in."""

    def __init__(self, model):
        self.model = model

    async def stream(self, text="Hello", *, turns=None, tools=False, job=None):
        offered = [Tool("remember", "Store a fact.", Fact)] if tools else []
        stream = self.model.stream(
            job or Job(Purpose.REPLY), turns or [Turn("user", text)], tools=offered, max_tokens=100
        )
        return [item async for item in stream]

    async def say(self, *args, **options):
        text = ""
        for piece in await self.stream(*args, **options):
            text = "" if isinstance(piece, Retraction) else text + piece
        return text

    async def ask(self, text="Summarise"):
        return await self.model.ask(Job(Purpose.DISTIL), [Turn("user", text)], Entry, max_tokens=100)


@pytest.fixture
async def server():
    async with ModelServer() as running:
        yield running


@pytest.fixture
async def connect(server, tmp_path):
    """Open the model as a new start of the bot would, on the same file of quirks."""
    async with AsyncExitStack() as stack:

        async def start(**settings):
            opened = open_model(ModelSettings(**{"base_url": server.url} | settings), notes=tmp_path / "notes.json")
            return Caller(await stack.enter_async_context(opened))

        yield start


@pytest.fixture
async def caller(connect):
    return await connect()


@pytest.fixture
def until():
    async def wait(condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.01)

    return wait
