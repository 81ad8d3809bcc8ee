import asyncio
from contextlib import asynccontextmanager
from datetime import timedelta
from types import SimpleNamespace

import pytest

from bot.commands.review import ReviewDigest
from bot.protocol.past import Page
from memory import Memory, Message, Viewer
from memory.api.backups import Backups, Schedule
from memory.budgets import LimitError, Limits
from memory.errors import LostClaimError
from memory.llm.model import Job, Purpose
from memory.records.learning import Source
from memory.records.rights import Rank
from memory.records.storage import Keys
from memory.store import marks
from memory.store.postgres import peers
from memory.worker import cancel_all
from tests.bot.importers.exports import line, write_lines
from tests.standins.model import Reply, default_script, prompt_text, schema_name
from tests.standins.parrot import parrot
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM, place
from tests.standins.scripts import obliging
from tests.support import Clock, until


@asynccontextmanager
async def working(*processes):
    first, *rest = processes
    async with first.memory.serving(), working(*rest) if rest else asyncio.TaskGroup():
        yield


async def store(process, clock, text, where=GENERAL):
    await process.memory.messages.add([Message(where, text, ANA.id, clock(), text, "Ana", addressed=True)], live=True)
    entry = await process.memory.messages.find(where, text)
    await process.memory.messages.mark_answered([entry.id], signal=False)


async def count(process, sql):
    return await process.memory.db.read(lambda db: db.execute(f"SELECT count(*) FROM {sql}").fetchone()[0])


async def quiet_pair(start):
    """Two processes that take over no replies, so that messages can be stored behind their backs."""
    both = await start(), await start()
    for each in both:
        each.bot._reminders.connected = False
    return both


async def test_episodes_are_shared_and_each_is_distilled_once_in_its_conversations_order(start, gate, clock):
    one, two = await quiet_pair(start)
    most = one.memory.writer.reader.parallel
    for day in "first", "second":
        for number in range(most + 1):
            await store(one, clock, f"{day}-{number}-word", place(f"c{number}"))
        clock.skip(days=1)
    model = gate("Digest", parrot, holds=100)
    async with working(one, two):
        await until(lambda: len(model.asked) > most)
        assert not any("second-" in prompt_text(body) for body in model.asked)
        beside = asyncio.create_task(two.memory.consolidate())
        model.open()
        await beside
        await until(
            lambda: one.memory.db.read(
                lambda db: not db.execute("SELECT 1 FROM episodes WHERE state != 'done'").fetchone()
            )
        )
    assert len(model.asked) == await count(one, "records WHERE kind = 'journal'") == 2 * (most + 1)


async def test_frozen_processs_episode_is_taken_up_and_its_late_result_is_refused(start, gate, clock, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(peers, "SILENT_SECONDS", 1.5)
        one = await start()
    await one.say(ANA, "My editor is Kakoune")
    clock.skip(days=1)
    two, model = await start(), gate("Digest", parrot)
    late = asyncio.create_task(one.memory.writer.consolidate_due())
    await until(lambda: model.asked)
    assert not await two.memory.writer.consolidate_due()
    await one.freeze()
    await until(two.memory.writer.consolidate_due)
    model.open()
    with pytest.raises(LostClaimError):
        await late
    assert await count(two, "records WHERE kind = 'journal'") == 1


async def test_signal_is_read_once_and_only_by_a_process_that_serves_its_workspace(start, gate, postgres_url, model):
    one, two, other_shard = await start(), await start(), await start(serves=["elsewhere"])
    held = gate("Findings", parrot)
    await one.bot.receive(said := one.message(ANA, "Remember that my editor is Kakoune"))
    await one.bot.idle(writes=False)
    await one.memory.lookup.note_hosts()
    async with Memory.open("unused", model=model, database_url=postgres_url) as no_platform:
        assert [await each.writer.signal_due() for each in (other_shard.memory, no_platform)] == [False, False]
    reading = asyncio.create_task(two.memory.writer.signal_due())
    await until(lambda: held.asked)
    assert not await one.memory.writer.signal_due()
    held.open()
    assert await reading
    assert (len(held.asked), two.platform.acknowledged) == (1, [said.id])


async def test_each_record_is_embedded_by_one_process(start, clock, monkeypatch):
    (one, two), embedded = await quiet_pair(start), []
    for number in range(6):
        await store(one, clock, f"text {number}", place(f"c{number % 3}"))
    for embedder in (each.memory.index.embedder for each in (one, two)):

        def encode(texts, encode=embedder.encode, **options):
            embedded.extend(texts)
            return encode(texts, **options)

        monkeypatch.setattr(embedder, "encode", encode)
    await asyncio.gather(one.memory.index.keep_up(), two.memory.index.keep_up())
    assert sorted(embedded) == [f"text {number}" for number in range(6)]
    assert await count(one, "unembedded") == 0


async def test_sweep_is_done_by_one_process(pair, monkeypatch):
    (one, two), vacuums = pair, []
    await one.delete(await one.say(ANA, "Regretted"))

    async def vacuum():
        vacuums.append(True)
        return await asyncio.sleep(0.3, True)

    for each in pair:
        monkeypatch.setattr(each.memory.db.backend, "vacuum", vacuum)
    assert await asyncio.gather(one.memory.upkeep.sweep(early=True), two.memory.upkeep.sweep(early=True)) == [
        True,
        True,
    ]
    assert vacuums == [True]


async def test_one_process_dreams_in_a_workspace(pair, model_server, clock):
    one, two = pair
    await one.command(ANA, "/memory set shell Fish")
    await one.command(ANA, "/memory set command_interpreter Fish")
    await one.memory.consolidate()
    for _ in range(2):
        model_server.requests.clear()
        await asyncio.gather(one.memory.dreamer.dream_due(), two.memory.dreamer.dream_due())
        clock.skip(hours=1)
    prompts = list(map(prompt_text, model_server.requests))
    assert 0 < len(prompts) == len(set(prompts))


async def test_dream_of_a_process_that_is_gone_is_finished_by_another(pair, model_server, clock):
    one, two = pair
    await one.command(ANA, "/memory set shell Fish")
    await one.command(ANA, "/memory set command_interpreter Fish")
    await one.memory.consolidate()
    for each in pair:
        await each.memory.dreamer.dream_due()
    clock.skip(hours=1)
    model_server.requests.clear()
    model_server.script = lambda body: asyncio.Event().wait()
    dreaming = asyncio.create_task(one.memory.dreamer.dream_due())
    await until(lambda: model_server.requests)
    await cancel_all([dreaming])
    await one.stop()
    model_server.script = default_script
    await two.memory.dreamer.dream_due()
    assert prompt_text(model_server.requests[1]) == prompt_text(model_server.requests[0])


async def test_reminder_and_digest_are_posted_once_by_a_process_that_serves_them(start, model_server, clock):
    other_shard, one, two = await start(serves=["elsewhere"]), await start(), await start()
    model_server.script = obliging(parrot)
    await one.say(ANA, "remind me in 2 hours to water the fern")
    await one.command(ADMIN, "/memory-admin digest every day 9am")
    one.platform.posts.clear()
    clock.skip(days=1)
    await asyncio.gather(*(each.bot.idle(writes=False) for each in (other_shard, one, two)))
    await until(lambda: len(one.platform.posts) >= 2)
    await asyncio.gather(*(each.bot.idle(writes=False) for each in (other_shard, one, two)))
    assert sorted(post.text[:8] for post in one.platform.posts) == ["**Digest", "Reminder"]
    assert [schema_name(body) for body in model_server.requests].count("DigestDraft") == 1
    assert other_shard.platform.own == []


async def test_process_that_has_lost_its_platform_leaves_reminders_to_the_others(pair, model_server, clock):
    one, two = pair
    model_server.script = obliging(parrot)
    await one.say(ANA, "remind me in 2 hours to water the fern")
    one.platform.is_online = False
    clock.skip(days=1)
    for each in pair:
        await each.bot.idle(writes=False)
    await until(lambda: one.last_post.startswith("Reminder"))
    assert two.platform.own == [one.last_post]


async def test_review_digest_is_posted_once(pair):
    one, _ = pair
    await one.command(ADMIN, "/memory-admin config review-changes on")
    await one.command(ADMIN, "/memory-admin config digest <#mods>")
    await one.command(ANA, "/memory set owner Ana about:billing")
    await one.command(BO, "/memory set owner Bo about:billing")
    await asyncio.gather(*(ReviewDigest(each.memory, each.platform, each.bot.access).post_due() for each in pair))
    assert [post.text[:11] for post in one.platform.posts] == ["1 new write"]


async def test_each_page_of_a_history_is_read_by_one_process(pair):
    (one, _), read = pair, []

    async def page(part):
        read.append(part.cursor)
        return await asyncio.sleep(0.2, Page(cursor=None if len(part.cursor) == 3 else f"{part.cursor}x"))

    async def announce(where, text):
        read.append("notice")

    await one.memory.learning.start(Viewer(GENERAL, ADMIN.id, rank=Rank.ADMIN), [GENERAL], None, [Source.MESSAGES])
    for each in pair:
        each.platform.past = SimpleNamespace(pause_seconds=0, read=page, announce=announce)
    await until(lambda: one.memory.db.read(lambda db: not db.execute("SELECT 1 FROM learning_parts").fetchone()))
    assert read == ["notice", "", "x", "xx", "xxx"]


@pytest.mark.parametrize("folders", ["aa", "ab"])
async def test_scheduled_backup_is_taken_by_one_process(pair, folders, tmp_path, postgres_url, clock):
    def backups(name, process, every=timedelta(days=1)):
        schedule = Schedule(tmp_path / name, every, 3)
        return Backups(
            tmp_path / "memory.db", Keys(), schedule, clock, url=postgres_url, processes=process.memory.processes
        )

    both = list(map(backups, folders, pair))
    for _ in range(2):
        await asyncio.gather(*(each.take_if_due() for each in both))
    assert len(list(tmp_path.glob("*/mnemobot-*.db"))) == 1
    clock.skip(hours=2)
    await backups(folders[0], pair[0], timedelta(hours=1)).take_if_due()
    assert len(list(tmp_path.glob("*/mnemobot-*.db"))) == 2


@pytest.mark.parametrize("opted_out", [False, True])
@pytest.mark.parametrize(
    "limits",
    [Limits(member_daily_tokens=9000), Limits(member_replies_per_minute=2), Limits(workspace_daily_tokens=9000)],
    ids=["member", "rate", "workspace"],
)
async def test_limits_span_processes_and_are_explained_once(start, model_server, clock, limits, opted_out):
    clock.skip(hours=25 - clock().hour)
    model_server.script = lambda body: default_script(body) if schema_name(body) else Reply("OK.", prompt_tokens=5000)
    one, two = await start(limits=limits), await start(limits=limits)
    await one.memory.workspaces.change_policy("w", lambda policy: policy)
    if opted_out:
        await one.memory.erasure.opt_out("w", ANA.id)
    for process in one, two, one, two:
        await process.say(ANA, "Hello")
    assert [post.text == "OK." for post in one.platform.posts] == [True, True, False]
    await two.say(BO, "Hello", RANDOM)
    assert (two.last_post == "OK.") != bool(limits.workspace_daily_tokens)


async def test_calls_that_begin_together_cannot_pass_the_rate_limit_whatever_the_machines_clocks(start):
    (ahead := Clock()).skip(minutes=10)
    limits, job = Limits(member_replies_per_minute=3), Job(Purpose.REPLY, "w", ANA.id)
    both = await start(limits=limits), await start(limits=limits, clock=ahead)
    calls = await asyncio.gather(*(each.memory.budgets.admit(job) for each in both * 4), return_exceptions=True)
    assert 0 < calls.count(None) <= 3
    assert {type(each) for each in calls if each} == {LimitError}


async def test_claim_that_could_not_be_released_is_released_later(pair, postgres_server):
    one, two = (each.memory for each in pair)
    async with one.processes.claim("work"):
        assert await two.processes.free(["work", "other"]) == {"other"}
        postgres_server.run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'bot'")
        # Nobody took it meanwhile, so it still holds.
        await one.db.write(marks.set_mark, "done", "yes")
    async with asyncio.timeout(30), two.processes.claim("work"):
        assert await two.db.read(marks.mark, "done") == "yes"


async def test_commands_work_beside_running_bots(pair, cli, postgres_url, model_server):
    one, two = pair
    model_server.script = parrot
    cli.env["MNEMOBOT_DATABASE_URL"] = postgres_url
    write_lines(
        cli.folder / "old.jsonl", [line(id=str(n), channel=f"c{n}", text=f"My pet is Rex{n}") for n in range(3)]
    )
    async with working(one, two):
        await one.say(ANA, "My editor is Kakoune")
        done = await asyncio.gather(
            cli("import", "old.jsonl"), cli("consolidate"), cli("chat", "--workspace", "w", stdin="Which editor?\n")
        )
    assert [(each.code, "Traceback" in each.err) for each in done] == [(0, False)] * 3
    assert ("recall" in done[2].out or "OK" in done[2].out, len(one.platform.posts)) == (True, 1)
    digests = [prompt_text(body) for body in model_server.requests if schema_name(body) == "Digest"]
    assert [sum(f"Rex{n}" in prompt.rpartition("\n")[2] for prompt in digests) for n in range(3)] == [1, 1, 1]
