import logging

import pytest

from tests.bot.platforms.discord.live import Live
from tests.standins.discord import DiscordServer
from tests.standins.model import prompt_text, schema_name


@pytest.fixture(autouse=True)
def _nothing_fails_unseen(caplog):
    yield
    assert [record.getMessage() for record in caplog.get_records("call") if record.levelno >= logging.ERROR] == []


@pytest.fixture
async def discord():
    async with DiscordServer() as server:
        yield server


@pytest.fixture
def ana(discord):
    return discord.user("Ana")


@pytest.fixture
def bo(discord):
    return discord.user("Bo")


@pytest.fixture
async def offline(discord, memory):
    """A bot that the test starts itself."""
    bot = Live(discord, memory)
    yield bot
    await bot.stop()


@pytest.fixture
async def live(offline):
    await offline.start()
    return offline


@pytest.fixture
def prompt(model_server):
    """Gives the text of the latest reply's prompt."""
    return lambda: prompt_text([body for body in model_server.requests if not schema_name(body)][-1])


@pytest.fixture
def answer_with(model_server):
    """Sets what the model replies, and leaves its structured answers empty."""
    usual = model_server.script

    def choose(reply):
        model_server.script = lambda body: usual(body) if schema_name(body) else reply

    return choose
