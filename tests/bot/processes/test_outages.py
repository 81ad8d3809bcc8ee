import asyncio
import logging
from contextlib import asynccontextmanager, suppress
from datetime import timedelta

import pytest

from memory import Memory
from memory.api.backups import Backups, Schedule
from memory.errors import UnreachableError
from memory.records.storage import Keys
from memory.store import erasure, marks
from memory.worker import cancel_all
from tests.postgres import PASSWORD
from tests.standins.platform import ANA, BO, GENERAL, RANDOM
from tests.support import until


@asynccontextmanager
async def outage(server):
    await asyncio.to_thread(server.stop)
    try:
        yield
    finally:
        await asyncio.to_thread(server.start)


async def stored_replies(process):
    sql = "SELECT count(*) FROM messages WHERE role = 'assistant'"
    return await process.memory.db.read(lambda db: db.execute(sql).fetchone()[0])


async def test_bots_ride_out_a_restart_calmly_and_answer_everything_once(pair, gate, postgres_server, caplog):
    (one, two), model = pair, gate()
    caplog.set_level(logging.INFO)
    async with one.memory.serving(), two.memory.serving():
        await one.bot.receive(one.message(ANA, "Before"))
        await until(lambda: model.asked)
        async with outage(postgres_server):
            model.open()
            during = two.message(BO, "During", RANDOM)
            for process in pair:
                # So it is not acknowledged.
                with pytest.raises(UnreachableError):
                    await process.bot.receive(during)
            await asyncio.sleep(1.5)
            assert one.platform.posts == []
        await until(lambda: len(one.platform.posts) >= 2)
        await asyncio.gather(*(each.bot.idle(writes=False) for each in pair))
    assert sorted((post.place.channel, post.text) for post in one.platform.posts) == [
        ("general", "OK."),
        ("random", "OK."),
    ]
    assert await stored_replies(one) == 2
    assert sum("events and background work wait" in line for line in caplog.messages) == 2
    assert sum(record.levelno > logging.INFO for record in caplog.records) <= 4
    assert not any(record.exc_info for record in caplog.records)
    assert PASSWORD not in caplog.text


async def test_reply_that_was_posted_as_the_database_failed_is_stored_afterwards(start, postgres_server):
    one = await start()
    post, posted, down = one.platform.post, asyncio.Event(), asyncio.Event()

    async def slow_post(*arguments, **options):
        posted.set()
        await down.wait()
        return await post(*arguments, **options)

    one.platform.post = slow_post
    await one.bot.receive(one.message(ANA, "Hello"))
    await posted.wait()
    async with outage(postgres_server):
        down.set()
        await asyncio.sleep(0.3)
    await one.bot.idle(writes=False)
    assert [turn.text for turn in (await one.memory.messages.session(GENERAL)).turns] == ["Hello", "OK."]
    assert len(one.platform.posts) == 1


async def test_connection_made_during_an_outage_waits_and_then_catches_up(start, postgres_server):
    one = await start()
    said = await one.say(ANA, "Before")
    one.message(BO, "While away")
    async with outage(postgres_server):
        waiting = asyncio.gather(one.bot.connected(["w"], [GENERAL]), one.bot.recently_stored())
        await asyncio.sleep(0.3)
        assert not waiting.done()
    assert said.id in (await waiting)[1][1][GENERAL]
    await until(lambda: len(one.platform.posts) == 2)


@asynccontextmanager
async def cutting(port, *, delivered):
    """A relay to the test's server that cuts the connection at a write's commit, once for each item of a list."""
    cuts = []

    async def relay(from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", port)

        async def answers():
            while data := await from_server.read(65536):
                to_client.write(data)

        answering = asyncio.create_task(answers())
        with suppress(ConnectionError):
            while data := await from_client.read(65536):
                if cut := cuts and b"INSERT INTO commits" in data and cuts.pop():
                    answering.cancel()
                if delivered or not cut:
                    to_server.write(data)
                if cut:
                    break
        answering.cancel()
        to_client.close()
        to_server.close()

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1], cuts


@pytest.mark.parametrize("delivered", [True, False])
async def test_write_whose_connection_dies_at_its_commit_tells_what_became_of_it(
    postgres_server, postgres_url, model, delivered
):
    async with cutting(postgres_server.port, delivered=delivered) as (port, cuts):
        url = postgres_url.replace(f":{postgres_server.port}/", f":{port}/")
        async with Memory.open("unused", model=model, database_url=url) as memory:
            await memory.db.write(marks.set_mark, "first", "old")
            cuts.append(True)
            writes = (memory.db.write(marks.set_mark, name, "new") for name in ("first", "second"))
            first, second = await asyncio.gather(*writes, return_exceptions=True)
            assert (cuts, second, isinstance(first, UnreachableError)) == ([], None, not delivered)
            assert await memory.db.read(marks.mark, "first") == ("new" if delivered else "old")


async def test_turn_that_an_outage_held_up_does_not_draw_on_what_was_deleted_meanwhile(
    start, gate, postgres_server, monkeypatch
):
    one = await start()
    secret, model = await one.say(BO, "The vault code is zebracode"), gate()
    await one.bot.receive(one.message(ANA, "What is the vault code?"))
    await until(lambda: model.asked)
    require_space = one.memory.messages.require_space

    async def late():
        await require_space()
        await asyncio.sleep(1.5)

    monkeypatch.setattr(one.memory.messages, "require_space", late)
    async with outage(postgres_server):
        model.open()
        with pytest.raises(UnreachableError):
            await one.delete(secret)
    await until(lambda: len(one.platform.posts) == 2)
    assert ["zebracode" in str(asked) for asked in model.asked] == [True, False]


async def test_writer_that_alone_cannot_connect_is_logged_and_costs_no_more_calls(
    start, gate, postgres_server, postgres_url, caplog
):
    one, model, name = await start(), gate(), postgres_url.rpartition("/")[2]
    async with one.memory.serving():
        await one.bot.receive(one.message(ANA, "Hello"))
        await until(lambda: model.asked)
        writer = await one.memory.db.write(lambda db: db.raw.info.backend_pid)
        postgres_server.run(f"ALTER DATABASE {name} CONNECTION LIMIT 1", f"SELECT pg_terminate_backend({writer}, 5000)")
        model.open()
        await asyncio.sleep(2.5)
        assert len(model.asked) == 1
        assert sum("max_connections" in line and "background work wait" in line for line in caplog.messages) == 1
        postgres_server.run(f"ALTER DATABASE {name} CONNECTION LIMIT -1")
        await until(lambda: one.platform.posts)


async def test_vacuum_and_backup_that_get_no_connection_are_logged(
    start, postgres_server, postgres_url, tmp_path, clock, caplog
):
    one = await start()
    await one.say(ANA, "Hello")
    await one.memory.db.write(erasure.forget_person, "w", ANA.id, clock())
    postgres_server.run(f"ALTER DATABASE {postgres_url.rpartition('/')[2]} CONNECTION LIMIT 1")
    backups = Backups(tmp_path / "memory.db", Keys(), Schedule(tmp_path, timedelta(days=1), 3), clock, url=postgres_url)
    for worker in (one.memory.upkeep.worker, backups.worker):
        caplog.clear()
        working = asyncio.create_task(worker.run())
        await until(lambda: "max_connections" in caplog.text)
        await cancel_all([working])


async def test_connection_that_was_made_while_the_database_took_no_writes_is_given_up(
    postgres_server, postgres_url, model
):
    name = postgres_url.rpartition("/")[2]
    async with Memory.open("unused", model=model, database_url=postgres_url) as memory:
        postgres_server.run(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        with pytest.raises(UnreachableError, match="primary"):
            await memory.db.write(marks.set_mark, "first", "old")
        postgres_server.run(f"ALTER DATABASE {name} RESET ALL")
        await memory.db.write(marks.set_mark, "first", "new")
        assert await memory.db.read(marks.mark, "first") == "new"


async def test_nothing_is_read_from_a_replica_until_it_is_promoted(postgres_server, postgres_url, model):
    async with Memory.open("unused", model=model, database_url=postgres_url) as memory:
        await memory.db.write(marks.set_mark, "first", "old")
        postgres_server.run("CHECKPOINT")
        async with outage(postgres_server):
            (postgres_server.folder / "standby.signal").touch()
        try:
            with pytest.raises(UnreachableError, match="primary"):
                await memory.db.read(marks.mark, "first")
        finally:
            postgres_server.run("SELECT pg_promote()")
        assert await memory.db.read(marks.mark, "first") == "old"
