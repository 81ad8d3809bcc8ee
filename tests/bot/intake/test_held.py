from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import pytest

from bot.intake import held
from memory.errors import StoreError
from memory.records.entries import Kind, Visibility
from memory.records.policy import Mode
from memory.store import episodes
from tests.standins.model import Reply, prompt_text, schema_name
from tests.standins.parrot import parrot
from tests.standins.platform import ANA, BO, GENERAL, place
from tests.support import until

LONG = " and so on" * 600
PRIVATE = place("general", Visibility.PRIVATE)


@pytest.fixture(autouse=True)
async def _listening(chat, memory, model_server):
    model_server.script = parrot
    await memory.workspaces.change_policy("w", lambda p: p.model_copy(update={"modes": {"general": Mode.LISTEN}}))
    await chat.bot.connected(["w"], [GENERAL])
    await chat.bot.idle(writes=True)


@asynccontextmanager
async def full_disk(memory):
    """SQLite answers a write past this limit as it does one past the end of the disk."""
    await memory.db.backend.vacuum()
    await memory.db.write(lambda db: db.execute("PRAGMA max_page_count = 1").fetchall())
    yield
    await memory.db.write(lambda db: db.execute("PRAGMA max_page_count = 1000000").fetchall())


async def texts(memory, kind=Kind.MESSAGE):
    sql = "SELECT text FROM entries WHERE kind = ? AND role IS NOT 'assistant' ORDER BY id"
    return await memory.db.read(lambda db: [row[0].replace(LONG, "") for row in db.execute(sql, (kind,))])


async def eventually(memory, count, kind=Kind.MESSAGE):
    async def enough():
        return len(await texts(memory, kind)) == count

    await until(enough)


async def test_events_during_a_full_disk_are_not_acknowledged_and_are_stored_in_order_afterwards(chat, memory):
    erasing = await chat.overhear(BO, "Doomed")
    posts = len(chat.platform.posts)
    async with full_disk(memory):
        first = chat.message(BO, "First" + LONG, addressed=False)
        asked = chat.message(ANA, "Are you there?")
        for event in (
            chat.bot.receive(first),
            chat.bot.edit(replace(first, text="First, edited")),
            chat.delete(erasing),
            chat.bot.receive(asked),
            chat.bot.receive(asked),
        ):
            with pytest.raises(StoreError, match="free some disk space"):
                await event
    await until(lambda: len(chat.platform.posts) > posts)
    await chat.bot.idle(writes=True)
    assert await texts(memory) == ["First, edited", "Are you there?"]
    assert len(chat.platform.posts) == posts + 1


async def test_messages_beyond_those_held_come_from_the_platforms_history(chat, memory, monkeypatch):
    monkeypatch.setattr(held, "MOST_HELD_MESSAGES", 2)
    async with full_disk(memory):
        for number in range(5):
            with suppress(StoreError):
                await chat.bot.receive(chat.message(BO, f"Number {number}{LONG}", addressed=False))
        assert await texts(memory) == []
    await eventually(memory, 5)


async def test_catching_up_after_a_full_disk_does_not_undo_a_change_of_audience(chat, memory):
    await chat.bot.place_changed(PRIVATE)
    async with full_disk(memory):
        with pytest.raises(StoreError):
            await chat.bot.receive(chat.message(BO, LONG, PRIVATE, addressed=False))
    await eventually(memory, 1)
    await chat.bot.idle(writes=True)
    assert [channel.visibility for channel in await memory.workspaces.channels("w")] == ["private"]


async def test_model_is_not_paid_again_for_what_cannot_be_stored(chat, memory, model_server, clock):
    await chat.say(ANA, "The launch moves to May")
    clock.skip(hours=1)
    async with full_disk(memory):
        with pytest.raises(StoreError):
            await chat.bot.receive(chat.message(BO, LONG, addressed=False))
        calls = len(model_server.requests)
        with pytest.raises(StoreError):
            await memory.writer.consolidate_due()
        assert len(model_server.requests) == calls
    await memory.writer.consolidate_due()
    assert await texts(memory, Kind.JOURNAL)


@pytest.mark.parametrize("status", [503, 429])
async def test_backlog_of_a_model_outage_is_worked_off_unasked(chat, memory, model_server, clock, status):
    model_server.script = lambda _: Reply(status=status)
    await chat.say(ANA, "Remember that my editor is Kakoune.")
    assert "Your message is kept" in chat.last_post
    clock.skip(hours=1)
    async with memory.serving():
        await until(lambda: sum(schema_name(body) == "Digest" for body in model_server.requests) > 3)
        assert not (await memory.db.read(episodes.backlog)).failing
        model_server.script = parrot
        # An episode that was in flight as the outage ended waits half a minute.
        await until(lambda: clock.skip(seconds=1) or texts(memory, Kind.JOURNAL))
        await eventually(memory, 1, Kind.FACT)
    assert await texts(memory, Kind.FACT) == ["editor: Kakoune"]


async def test_episodes_that_crash_the_server_do_not_block_the_others(chat, memory, model_server, clock):
    for number in range(10):
        await chat.say(ANA, "Poison pill" if number < 9 else "The launch moves to May", place(f"c{number}"))
    model_server.script = lambda body: Reply(status=500) if "Poison" in prompt_text(body) else parrot(body)
    clock.skip(hours=1)
    while await memory.writer.consolidate_due():
        pass
    assert ["May" in text for text in await texts(memory, Kind.JOURNAL)] == [True]
    assert (await memory.db.read(episodes.backlog)).failing == 9
