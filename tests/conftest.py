from contextlib import ExitStack
from functools import wraps
from pathlib import Path

import pytest

from bot.app import Bot
from memory import Memory, ModelSettings, open_model
from tests import postgres, support
from tests.standins.model import ModelServer
from tests.standins.platform import Chat, MemoryPlatform
from tests.standins.small import Small
from tests.support import Cli, Clock, serving


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="keep each data folder's memory in PostgreSQL")


def pytest_collection_modifyitems(config, items):
    """With `--postgres`, leave out the tests that are about SQLite, or that use PostgreSQL in any run."""
    if config.getoption("--postgres"):
        items[:] = [
            item for item in items if not (item.get_closest_marker("sqlite") or "postgres_url" in item.fixturenames)
        ]


@pytest.fixture(scope="session")
def postgres_server():
    if not postgres.PROGRAMS:
        pytest.skip(postgres.MISSING)
    with postgres.running() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    """A database with an empty store."""
    yield (url := postgres_server.database())
    postgres_server.drop(url)


@pytest.fixture(autouse=True)
def databases(request, monkeypatch):
    """With `--postgres`, give each data folder a database, in this process and in the commands that it runs."""
    if not request.config.getoption("--postgres"):
        yield
        return
    server, urls, open_memory = request.getfixturevalue("postgres_server"), {}, Memory.open
    with ExitStack() as stack:

        def url_of(folder):
            if (folder := Path(folder).resolve()) not in urls:
                urls[folder] = server.database()
                stack.callback(server.drop, urls[folder])
            return urls[folder]

        def holding(folder, needle):
            below = (url for each, url in urls.items() if each.is_relative_to(Path(folder).resolve()))
            return [table for url in below for table in postgres.tables_holding(url, needle)]

        @wraps(open_memory)
        def open_there(folder, **given):
            return open_memory(folder, **{"database_url": url_of(folder)} | given)

        monkeypatch.setattr(Memory, "open", open_there)
        monkeypatch.setattr(support, "database_of", url_of)
        monkeypatch.setattr(support, "tables_holding", holding)
        yield


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def data_dir(tmp_path):
    return tmp_path / "data"


@pytest.fixture
async def model_server():
    async with ModelServer() as server:
        yield server


@pytest.fixture
async def model(request, model_server):
    """A capable model, unless the test has a mark from `tests.standins.small`."""
    async with open_model(ModelSettings(base_url=model_server.url, model="stand-in", context_tokens=32768)) as client:
        yield Small(client) if getattr(request, "param", "") == "small" else client


@pytest.fixture
async def memory(request, data_dir, model, clock):
    """A real store. Its background work runs only inside `async with memory.serving()`."""
    async with Memory.open(data_dir, model=model, clock=clock, **getattr(request, "param", {})) as opened:
        yield opened


@pytest.fixture
async def chat(memory, clock):
    """The real bot on an in-memory platform."""
    platform = MemoryPlatform()
    async with serving(Bot(memory, platform, burst_seconds=0)) as bot:
        yield Chat(bot, platform, clock)


@pytest.fixture
def cli(tmp_path, data_dir, model_server):
    """The installed command, with the stand-in as its model."""
    return Cli(tmp_path, {"MNEMOBOT_DATA_DIR": str(data_dir), "OPENAI_BASE_URL": model_server.url})
