import pytest

from tests.bot.importers.exports import load


@pytest.fixture
def imported(memory):
    """Import a path into the test's memory."""
    return lambda path, **options: load(memory, path, **options)
