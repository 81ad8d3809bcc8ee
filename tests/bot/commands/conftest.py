import pytest

from tests.standins.parrot import parrot


@pytest.fixture(autouse=True)
def _parroting(model_server):
    model_server.script = parrot
