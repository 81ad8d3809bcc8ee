import pytest

from tests.memory.history import History


@pytest.fixture
def history(memory):
    """A store that holds some unrelated talk."""
    made = History(memory)
    made.chatter()
    return made
