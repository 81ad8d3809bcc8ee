import pytest

from memory.records.policy import Mode
from tests.memory.api.erasure.talk import Talk
from tests.standins.parrot import parrot


@pytest.fixture(autouse=True)
async def _parroting_and_listening(model_server, memory):
    model_server.script = parrot
    modes = dict.fromkeys(("general", "random", "secret"), Mode.LISTEN)
    await memory.workspaces.change_policy("w", lambda policy: policy.model_copy(update={"modes": modes}))


@pytest.fixture
def talk(memory):
    return Talk(memory)
