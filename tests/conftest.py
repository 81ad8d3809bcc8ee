import pytest

from bot.app import Bot
from memory import Memory, ModelSettings, open_model
from tests.standins.model import ModelServer
from tests.standins.platform import Chat, MemoryPlatform
from tests.standins.small import Small
from tests.support import Cli, Clock, serving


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
