import socket

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from bot import settings
from bot.monitoring import endpoint
from memory import MnemobotError
from memory.budgets import Limits
from memory.errors import StoreError
from memory.store import places
from tests.standins.platform import ANA, BO
from tests.support import free_port


@pytest.fixture
async def get(chat, memory):
    address = ("127.0.0.1", free_port())
    async with endpoint.serving(address, memory, [chat.bot]), aiohttp.ClientSession() as session:

        async def fetch(path):
            async with session.get("http://{}:{}".format(*address) + path) as response:
                return response.status, await (response.json() if path == "/health" else response.text())

        yield fetch


async def test_health_names_the_part_that_is_down(get, chat, monkeypatch):
    def damaged(*_):
        raise StoreError("The file is malformed.")

    assert await get("/health") == (200, {"healthy": True, "store": True, "test": True})
    chat.platform.is_online = False
    assert await get("/health") == (503, {"healthy": False, "store": True, "test": False})
    chat.platform.is_online = True
    with monkeypatch.context() as patch:
        patch.setattr(places, "workspace_id", damaged)
        assert await get("/health") == (503, {"healthy": False, "store": False, "test": True})


async def test_metrics_count_what_happened_and_name_nobody(get, chat, memory):
    await chat.say(ANA, "Where is my quokka?")
    memory.budgets.limits = Limits(workspace_daily_tokens=1)
    await chat.say(BO, "And mine?")
    _, text = await get("/metrics")
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    seen = {(sample.name.removeprefix("mnemobot_"), *sample.labels.values()): sample.value for sample in samples}
    assert seen["deliveries_total", "test"] == seen["turn_seconds_count", "test"] == 2
    assert seen["model_calls_total", "reply"] == seen["refusals_total", "workspace"] == 1
    assert seen["episodes", "open"] == seen[("deferred_workspaces",)] == 1
    assert seen["tokens_total", "prompt", "reply"] > 0 < seen[("store_bytes",)]
    assert not any(word in text for word in ("quokka", ANA.id, "general"))


async def test_port_in_use_is_one_line_with_the_cure(memory):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(MnemobotError, match=r"in use.*HEALTH_ADDRESS"):
        async with endpoint.serving(taken.getsockname(), memory, []):
            pass


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("9464", ("127.0.0.1", 9464)),
        (":9464", ("127.0.0.1", 9464)),
        ("0.0.0.0:80", ("0.0.0.0", 80)),
        ("[::1]:9464", ("::1", 9464)),
        ("http://localhost:9464/", ("localhost", 9464)),
        ("", None),
    ],
)
def test_address_is_loopback_unless_a_host_is_named(tmp_path, typed, address):
    assert settings.load({"MNEMOBOT_HEALTH_ADDRESS": typed}, tmp_path / ".env").health_address == address


@pytest.mark.parametrize("typed", ["localhost", "yes", "0", "99999", "[::1", "localhost:9464/health"])
def test_bad_address_is_explained(tmp_path, typed):
    with pytest.raises(MnemobotError, match="MNEMOBOT_HEALTH_ADDRESS is not valid: set it to a port"):
        settings.load({"MNEMOBOT_HEALTH_ADDRESS": typed}, tmp_path / ".env")
