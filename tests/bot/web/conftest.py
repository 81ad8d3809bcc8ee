import pytest

from tests.bot.web.visitors import served


@pytest.fixture
async def web(memory):
    """The site, with no platform."""
    async with served(memory) as web:
        yield web
