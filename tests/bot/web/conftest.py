import logging

import pytest

from memory import Message, Place, Visibility
from tests.bot.web.visitors import served


@pytest.fixture
async def web(memory):
    """The site, with no platform."""
    async with served(memory) as web:
        yield web


@pytest.fixture(autouse=True)
def _nothing_fails_unseen(caplog):
    yield
    assert [record.getMessage() for record in caplog.get_records("call") if record.levelno >= logging.ERROR] == []


@pytest.fixture
async def said(memory):
    """The numbers of five messages: two in public, and one each in private, in Bo's DM and in another workspace."""
    lines = {
        "launch": (Place("acme", "general"), "ana", "The launch moved to 3 March"),
        "cake": (Place("acme", "general"), "bo", "I will bring a cake to the launch"),
        "private": (Place("acme", "leads", visibility=Visibility.PRIVATE), "cy", "The launch budget is tourmaline"),
        "dm": (Place("acme", "d1", visibility=Visibility.DM), "bo", "The launch scares me, obsidian"),
        "elsewhere": (Place("other", "general"), "ana", "Our launch is called malachite"),
    }
    batch = [Message(place, id_, who, memory.clock(), text, who.title()) for id_, (place, who, text) in lines.items()]
    return dict(zip(lines, (await memory.add(batch)).stored, strict=True))
