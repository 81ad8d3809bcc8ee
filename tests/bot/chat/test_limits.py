from datetime import timedelta

import pytest

from memory import Memory
from memory.budgets import LimitError, Limits
from memory.errors import StoreError
from memory.llm.model import Job, Purpose, Usage
from memory.records import storage
from memory.store import usage
from tests.standins.model import Reply, default_script, schema_name
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM, dm, place
from tests.standins.scripts import RESULTS, calling
from tests.standins.small import on_small
from tests.support import opened_with

ELSEWHERE = place("general", workspace="other")
# The stand-in is told to report this many for each prompt, and adds one for "OK.".
COST = 5001


@pytest.fixture(autouse=True)
def costly_morning(model_server, clock):
    model_server.script = lambda body: default_script(body) if schema_name(body) else Reply("OK.", prompt_tokens=5000)
    clock.skip(hours=25 - clock().hour)


def posts(chat):
    return [post.text for post in chat.platform.posts]


async def member_rows(memory):
    return await memory.db.read(lambda db: [row[0] for row in db.execute("SELECT person FROM member_usage")])


async def test_tokens_are_recorded_by_purpose_workspace_and_day(chat, memory, clock):
    await chat.say(ANA, "How are you?")
    clock.skip(days=1)
    await chat.say(ANA, "I have lived in Lisbon since May.", ELSEWHERE)
    await memory.consolidate()
    spent = {each.purpose: each for each in await memory.db.read(usage.by_purpose)}
    assert spent["reply"] == storage.Spent("reply", 2, 10_000, 2)
    assert spent["signal"].tokens > 0 < spent["distil"].tokens
    assert (await memory.db.read(usage.by_purpose, "w"))[0].tokens == COST
    assert (await memory.db.read(usage.by_purpose, None, clock().date()))[0].tokens == COST
    assert await memory.db.read(usage.by_purpose, "unknown") == []
    assert await member_rows(memory) == [ANA.id]


@opened_with(limits=Limits(workspace_daily_tokens=50_000))
async def test_stats_show_an_admin_their_own_workspaces_tokens(chat, memory, clock):
    await chat.say(ANA, "Why?")
    clock.skip(days=1)
    await chat.say(ANA, "Why?")
    await chat.say(ANA, "Why?", ELSEWHERE)
    shown = [(row.text, row.note) for row in (await chat.command(ADMIN, "/memory-admin stats")).rows[-2:]]
    assert shown == [("5,001 of 50,000", "reply 5,001"), ("10,002", "reply 10,002")]
    assert "tokens" not in str(await chat.command(ANA, "/memory-admin stats", dm(ANA)))


@opened_with(limits=Limits(member_daily_tokens=COST))
async def test_member_at_their_budget_is_told_once_and_still_stored(chat, memory, clock):
    said = [await chat.say(ANA, "Why?", where) for where in (GENERAL, GENERAL, RANDOM, dm(ANA, "dm-1"))]
    await chat.say(BO, "And me?")
    answer, notice, others = posts(chat)
    assert (answer, others) == ("OK.", "OK.")
    assert "Your token budget" in notice
    assert all([await memory.messages.find(message.place, message.id) for message in said])
    assert await memory.messages.unanswered("test") == []
    clock.skip(days=1)
    await chat.say(ANA, "And today?")
    assert posts(chat)[3:] == ["OK."]


@opened_with(limits=Limits(member_replies_per_minute=2))
async def test_rate_limit_is_said_once_and_lifts_after_a_minute(chat, memory, clock):
    for _ in range(5):
        await chat.say(ANA, "Why?")
    clock.skip(seconds=61)
    await chat.say(ANA, "Now?")
    assert ["faster" in text for text in posts(chat)] == [False, False, True, False]


@opened_with(limits=Limits(member_daily_tokens=COST))
async def test_private_question_counts_and_is_refused_at_the_limit(chat, memory, model_server):
    assert "OK." in (await chat.command(ANA, "/memory ask who am I")).text
    assert "Your token budget" in (await chat.command(ANA, "/memory ask who am I")).text
    await chat.say(ANA, "Why?")
    assert "Your token budget" in chat.last_post
    assert len(model_server.requests) == 1


@opened_with(limits=Limits(member_daily_tokens=1, member_replies_per_minute=1))
async def test_reply_that_has_begun_finishes_its_tool_rounds(chat, memory, model_server):
    call = ("remember", {"key": "city", "value": "Lisbon", "quote": "I live in Lisbon"})
    model_server.script = calling(call, then=RESULTS)
    await chat.say(ANA, "I live in Lisbon")
    assert chat.last_post.startswith("Saved")


@on_small
@opened_with(limits=Limits(daily_tokens=1))
async def test_forgetting_in_plain_words_works_at_a_limit(chat, memory):
    await chat.command(ANA, "/memory set address 1 Elm Street")
    await chat.say(ANA, "Why?")
    await chat.say(ANA, "forget my address")
    await chat.say(ANA, "yes")
    assert "forgotten" in chat.last_post


@opened_with(limits=Limits(workspace_daily_tokens=COST))
async def test_spent_workspace_waits_for_tomorrow_and_holds_up_no_other(chat, memory, clock, model_server):
    await chat.say(ANA, "Why?")
    for n in range(10):
        for person in (ANA, BO):
            await chat.say(person, "The release of Heron moves to Friday.", place(f"room-{n}"))
    assert sum("workspace's token budget" in text for text in posts(chat)) == len(posts(chat)) - 1 == 10
    await memory.messages.add([chat.message(BO, "We agreed to rent the hall in Porto.", ELSEWHERE).stored()], live=True)
    clock.skip(hours=1)
    model_server.requests.clear()
    while await memory.writer.consolidate_due():
        pass
    assert ["Porto" in str(body) for body in model_server.requests] == [True]
    clock.skip(days=1)
    await memory.writer.consolidate_due()
    assert any("Heron" in str(body) for body in model_server.requests)


@pytest.mark.parametrize("step", ["signal_due", "consolidate_due"])
@opened_with(limits=Limits(workspace_daily_tokens=2 * COST))
async def test_budget_that_runs_out_within_a_round_fails_no_worker(
    chat, memory, clock, model_server, monkeypatch, step
):
    for where, city in ((GENERAL, "Lisbon"), (ELSEWHERE, "Porto")):
        await chat.bot.receive(chat.message(ANA, f"I have lived in {city} since May.", where))
    await chat.bot.idle(writes=False)
    clock.skip(hours=1)
    model_server.requests.clear()
    work, deferred = getattr(memory.writer, step), memory.budgets.deferred

    async def spent_just_after(*share):
        listed = await deferred(*share)
        memory.budgets.deferred = deferred
        await memory.budgets.record(Usage(Job(Purpose.REPLY, "w"), COST, 0))
        return listed

    monkeypatch.setattr(memory.budgets, "deferred", spent_just_after)
    assert [await work(), await work()] == [True, False]
    assert ["Porto" in str(body) for body in model_server.requests] == [True]
    clock.skip(days=1)
    await work()
    assert "Lisbon" in str(model_server.requests[-1])


@opened_with(limits=Limits(daily_tokens=COST))
async def test_total_budget_stops_every_call_but_the_check_at_start(chat, memory, model_server, clock):
    await chat.say(ANA, "I have lived in Lisbon since May.")
    await chat.say(BO, "Why?", ELSEWHERE)
    assert "Today's token budget" in chat.last_post
    clock.skip(hours=1)
    assert not await memory.writer.consolidate_due()
    with pytest.raises(LimitError):
        await memory.consolidate()
    assert len(model_server.requests) == 1
    model_server.models = None
    await memory.model.check()
    assert len(model_server.requests) == 2


@pytest.mark.parametrize("limit", ["daily_tokens", "workspace_daily_tokens", "member_daily_tokens"])
async def test_budget_stays_spent_after_a_restart(chat, data_dir, model, clock, limit):
    await chat.say(ANA, "Why?")
    async with Memory.open(data_dir, model=model, clock=clock, limits=Limits(**{limit: COST})) as restarted:
        with pytest.raises(LimitError) as refusal:
            await restarted.budgets.check(Job(Purpose.REPLY, "w", ANA.id))
    assert timedelta(hours=21) < refusal.value.until - clock() <= timedelta(hours=23)


@opened_with(limits=Limits(member_daily_tokens=COST))
async def test_forgotten_member_leaves_no_count_and_gains_no_budget(chat, memory):
    await chat.say(ANA, "Why?", dm(ANA, "dm-1"))
    await chat.say(BO, "Why?")
    await memory.erasure.person(None, ANA.id)
    assert await member_rows(memory) == [BO.id]
    assert await memory.db.read(usage.by_purpose, "dm-1") == []
    assert (await memory.db.read(usage.by_purpose))[0].tokens == 2 * COST
    await chat.say(ANA, "Again?")
    assert "Your token budget" in chat.last_post


@opened_with(limits=Limits(member_daily_tokens=COST))
async def test_member_who_opted_out_is_limited_but_not_recorded(chat, memory):
    await memory.erasure.opt_out("w", ANA.id)
    await chat.say(ANA, "Why?")
    await chat.say(ANA, "Again?")
    assert "Your token budget" in chat.last_post
    assert "kept" not in chat.last_post
    assert await member_rows(memory) == []


async def test_reply_is_posted_and_counted_though_its_cost_cannot_be_stored(chat, memory, monkeypatch):
    def full(*_):
        raise StoreError("The disk is full.")

    monkeypatch.setattr(usage, "add", full)
    memory.budgets.limits = Limits(workspace_daily_tokens=COST)
    await chat.say(ANA, "Why?")
    await chat.say(ANA, "Again?")
    assert [text == "OK." for text in posts(chat)] == [True, False]
