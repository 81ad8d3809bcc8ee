import pytest

from tests.memory.write.support import Scribe


@pytest.fixture
def scribe(memory, model_server, clock):
    return Scribe(memory, model_server, clock)
