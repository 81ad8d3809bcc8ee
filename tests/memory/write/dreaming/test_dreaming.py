import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from memory import Message, Question, Viewer
from memory.budgets import Limits
from memory.records.dreams import DreamAction
from memory.records.entries import Kind
from memory.records.facts import About, Subject
from memory.records.rights import Rank
from memory.store import facts
from memory.write.dreaming.run import SUMMARY_CALLS
from tests.memory.history import newest_records
from tests.standins.model import Reply, prompt_text, schema_name
from tests.standins.parrot import parrot, reply_prompts
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM, SECRET, dm
from tests.support import files_holding

WORD = "Zyxwomblat"
MARCH = datetime(2025, 3, 3, 12, tzinfo=UTC)
THREAD = replace(GENERAL, thread="t1")
ABOUT_ANA = Subject(About.PERSON, ANA.id)
LONG = " ".join(f"We compared harbour crane model {number} at length." for number in range(12))
ids = count()


@pytest.fixture
def answers(model_server):
    """What the model answers to dreams, by schema. It parrots in everything else."""
    chosen = {}
    model_server.script = lambda body: chosen[schema_name(body)] if schema_name(body) in chosen else parrot(body)
    return chosen


async def journal(memory, where, *days_and_texts):
    said = [
        Message(where, f"m{next(ids)}", ANA.id, MARCH + timedelta(days=day), text, "Ana")
        for day, text in days_and_texts
    ]
    await memory.add(said)
    await memory.consolidate()
    return said


async def summaries(memory, where=GENERAL):
    found = await memory.db.read(newest_records, await memory.scope(Viewer(where, BO.id)), Kind.SUMMARY, limit=99)
    return sorted(entry.text for entry in found)


async def state(memory, key, value, where=GENERAL, *, by=ANA, about=ABOUT_ANA):
    assert (await memory.knowledge.set(Viewer(where, by.id, name=by.name), about, key, value)).kept


async def held(memory, where=GENERAL, about=ABOUT_ANA):
    return [(fact.claim.key, fact.claim.value) for fact in await memory.knowledge.current(Viewer(where, ANA.id), about)]


def pair(relation):
    return {"pairs": [{"one": 1, "other": 2, "relation": relation}, {"one": 1, "other": 99, "relation": "same"}]}


async def test_entries_roll_up_into_weeks_and_months_and_stay(memory, answers):
    await journal(memory, GENERAL, (0, "We chose Postgres"), (1, "The launch slipped"), (8, "Priya joined the team"))
    await memory.dreamer.dream("w")
    month, week = await summaries(memory)
    assert week == "Week of 2025-03-03: Ana said We chose Postgres. Ana said The launch slipped."
    assert month.startswith("March 2025: Ana said We chose Postgres.")
    assert "Priya" in month
    assert len(await memory.journal.newest(Viewer(GENERAL, BO.id), None, limit=9)) == 3
    assert await memory.dreamer.dream("w") is None


async def test_week_that_is_not_over_is_not_rolled_up(memory, answers, clock):
    clock.skip(seconds=(MARCH + timedelta(days=5) - clock()).total_seconds())
    await journal(memory, GENERAL, (0, "We chose Postgres"), (1, "The launch slipped"))
    assert await memory.dreamer.dream("w") is None


async def test_thread_keeps_one_current_summary(memory, answers):
    await journal(memory, THREAD, (0, "The cache key is wrong"), (40, "The patch is in review"))
    await memory.dreamer.dream("w")
    await journal(memory, THREAD, (80, "The patch has landed"))
    await memory.dreamer.dream("w")
    (summary,) = await summaries(memory)
    assert summary.startswith("The thread so far")
    assert "landed" in summary


@pytest.mark.parametrize("hidden", [SECRET, dm(ANA), replace(THREAD, private_thread=True)], ids=lambda p: p.channel)
async def test_roll_up_stays_within_one_audience(chat, memory, answers, model_server, hidden):
    await journal(memory, GENERAL, (0, LONG), (1, f"The launch slipped. {LONG}"))
    await journal(memory, hidden, (2, f"The merger is with {WORD}. {LONG}"), (3, f"{WORD} signed. {LONG}"))
    model_server.requests.clear()
    await memory.dreamer.dream("w")
    prompts = [prompt_text(body) for body in model_server.requests]
    assert sorted((WORD in text, "launch" in text) for text in prompts) == [(False, True), (True, False)]
    assert WORD in str(await summaries(memory, hidden))
    assert WORD not in str(await summaries(memory))
    shown = await chat.command(ADMIN, "/memory-admin dreams list 1")
    assert [row.label for row in shown.rows] == ["Summarised"]
    assert WORD not in str(shown)


async def test_models_summary_is_vetted_and_a_broken_one_is_replaced_by_quotes(memory, answers):
    answers["Rollup"] = {"summary": f"Ana compared cranes. Her key is sk-{'a1B2c3D4e5' * 4}."}
    await journal(memory, GENERAL, (0, LONG), (1, f"Again: {LONG}"))
    await memory.dreamer.dream("w")
    answers["Rollup"] = Reply('{"summary": "Ana comp', finish="length")
    await journal(memory, RANDOM, (0, LONG), (1, f"Again: {LONG}"))
    await memory.dreamer.dream("w")
    found = await summaries(memory)
    assert "Week of 2025-03-03: Ana compared cranes." in found
    assert sum("harbour crane model" in text for text in found) == 1


@pytest.mark.parametrize("erasure", ["message", "key", "person"])
async def test_erasure_reaches_summaries(memory, answers, data_dir, erasure):
    said = await journal(memory, THREAD, (0, f"My street is {WORD}"), (1, "The launch slipped"), (2, "We chose Rust"))
    await journal(memory, GENERAL, (8, "Priya joined the team"))
    await memory.dreamer.dream("w")
    assert [WORD in text for text in await summaries(memory)] == [True] * 3
    if erasure == "message":
        await memory.erasure.messages("w", "general", [said[0].id])
    elif erasure == "key":
        await memory.knowledge.forget(Viewer(GENERAL, ANA.id), ABOUT_ANA, "street")
    else:
        await memory.forget("w", ANA.id)
    assert files_holding(data_dir, WORD) == []
    await memory.dreamer.dream("w")
    assert len(await summaries(memory)) == (0 if erasure == "person" else 3)


async def test_erasure_during_a_dream_leaves_nothing(memory, model_server, data_dir):
    model_server.script = parrot
    said = await journal(memory, GENERAL, (0, f"We met {WORD}. {LONG}"), (1, LONG))

    async def script(body):
        await memory.erasure.messages("w", "general", [said[0].id])
        return {"summary": f"Ana met {WORD}."}

    model_server.script = script
    assert (await memory.dreamer.dream("w")).calls == 1
    assert files_holding(data_dir, WORD) == []


async def test_run_keeps_to_its_budget_and_the_next_goes_on(memory, answers):
    weeks = range(SUMMARY_CALLS + 1)
    await journal(memory, GENERAL, *((7 * week + day, LONG) for week in weeks for day in (0, 1)))
    assert (await memory.dreamer.dream("w")).calls == SUMMARY_CALLS
    await memory.dreamer.dream("w")
    assert sum(text.startswith("Week") for text in await summaries(memory)) == len(weeks)


async def test_duplicates_are_merged_with_their_sources_and_undone_for_good(chat, memory, answers):
    answers["Pairs"] = pair("same")
    first = await chat.say(ANA, "My shell is Fish.")
    second = await chat.say(ANA, "My command interpreter is Fish.", RANDOM)
    await chat.command(ADMIN, "/memory-admin dreams run")
    assert await held(memory) == [("shell", "Fish")]
    versions = await memory.knowledge.history(Viewer(GENERAL, ANA.id), ABOUT_ANA, "shell")
    assert [version.claim.evidence[0].message_id for version in versions] == [first.id, second.id]
    shown = await chat.command(ADMIN, "/memory-admin dreams list 1")
    await chat.press(ADMIN, shown.buttons[-1].action)
    await state(memory, "tea", "Assam")
    await memory.dreamer.dream("w")
    assert await held(memory) == [("command_interpreter", "Fish"), ("shell", "Fish"), ("tea", "Assam")]


async def test_keys_of_the_same_words_are_merged_without_a_models_say(memory, answers):
    await state(memory, "boat_name", "Petrel")
    await state(memory, "name_of_boat", "Petrel")
    await memory.dreamer.dream("w")
    assert await held(memory) == [("boat_name", "Petrel")]


async def test_own_change_of_mind_is_settled_by_time(memory, answers):
    answers["Pairs"] = pair("same")
    await state(memory, "shell", "Fish")
    await state(memory, "command_interpreter", "Nushell")
    await memory.dreamer.dream("w")
    assert await held(memory) == [("shell", "Nushell")]


@pytest.mark.parametrize("relation", ["same", "conflict"])
async def test_disagreement_between_people_is_flagged_and_left(memory, answers, relation):
    answers["Pairs"], billing = pair(relation), Subject(About.THING, "billing")
    await state(memory, "maintainer", "Priya", about=billing)
    await state(memory, "caretaker", "Omar", by=BO, about=billing)
    (step,) = await memory.review.dream_steps(
        Viewer(GENERAL, ADMIN.id, rank=Rank.ADMIN), await memory.dreamer.dream("w")
    )
    assert step.action is DreamAction.FLAGGED
    assert len(await held(memory, about=billing)) == 2


async def test_locked_fact_is_never_touched(memory, answers):
    await state(memory, "boat_name", "Petrel")
    await state(memory, "name_of_boat", "Skua")
    before = await memory.knowledge.history(Viewer(GENERAL, ANA.id), ABOUT_ANA)
    await memory.db.write(facts.set_locked, [before[0].id], locked=True)
    assert await memory.dreamer.dream("w") is None
    assert await held(memory) == [("boat_name", "Petrel"), ("name_of_boat", "Skua")]


async def test_private_key_does_not_reach_a_public_fact(memory, answers, model_server):
    answers["Pairs"] = pair("same")
    await state(memory, "hideout", "Oslo", SECRET)
    await state(memory, "town", "Oslo")
    await state(memory, "tea", "Assam", SECRET)
    await memory.dreamer.dream("w")
    assert await held(memory) == [("town", "Oslo")]
    await state(memory, "shell", "Fish")
    await memory.dreamer.dream("w")
    assert "hideout" not in json.dumps(model_server.requests[-1])


async def test_stale_remark_fades_from_the_profile_and_is_still_answered(chat, memory, answers, model_server, clock):
    await journal(memory, GENERAL, (0, "My keyboard is Ergodox"))
    await state(memory, "tea", "Assam")
    clock.skip(days=400)
    dream = await memory.dreamer.dream("w")
    await chat.say(ANA, "hello", RANDOM)
    assert ("Assam" in reply_prompts(model_server)[-1], "Ergodox" in reply_prompts(model_server)[-1]) == (True, False)
    recalled = await memory.recall(Viewer(RANDOM, ANA.id), Question("Which keyboard do I use?", clock()))
    assert "keyboard: Ergodox" in recalled.context
    await memory.dreamer.undo("w", dream)
    await memory.dreamer.dream("w")
    await chat.say(ANA, "hello", SECRET)
    assert "Ergodox" in reply_prompts(model_server)[-1]


async def test_undone_summaries_go_and_are_not_written_again(memory, answers):
    await journal(memory, GENERAL, (0, "We chose Postgres"), (1, "The launch slipped"))
    await memory.dreamer.undo("w", await memory.dreamer.dream("w"))
    await memory.dreamer.dream("w")
    assert await summaries(memory) == []


@pytest.mark.parametrize("kind", ["lesson", "persona"])
async def test_suggestion_waits_for_an_admin_and_goes_with_its_chat(chat, memory, answers, data_dir, kind):
    answers["Ideas"] = {"ideas": [{"kind": kind, "text": f"Name the {WORD} cluster in deploy steps.", "lines": [3]}]}
    asked = await chat.say(BO, f"How do I deploy to {WORD}?")
    await chat.say(ANA, "That left out the cluster again.")
    await memory.dreamer.dream("w")
    assert WORD in str(await chat.command(ADMIN, "/memory-admin review"))
    assert await memory.memos.standing(Viewer(GENERAL, ANA.id), [Kind.LESSON, Kind.BLOCK]) == []
    await chat.delete(asked)
    assert files_holding(data_dir, WORD) == []


async def test_bot_dreams_once_a_day_and_only_when_idle_and_allowed(chat, memory, answers, clock):
    async def dreams():
        await memory.dreamer.dream_due()
        return len(await memory.review.dreams(Viewer(GENERAL, ADMIN.id, rank=Rank.ADMIN), limit=9))

    await journal(memory, GENERAL, (0, "We chose Postgres"), (1, "The launch slipped"))
    assert await dreams() == 0
    clock.skip(minutes=11)
    await chat.say(ANA, "Hello")
    assert await dreams() == 0
    clock.skip(minutes=11)
    assert await dreams() == 1
    await journal(memory, GENERAL, (2, "Priya joined the team"))
    assert await dreams() == 1
    clock.skip(days=1)
    await chat.command(ADMIN, "/memory-admin dreams off")
    assert await dreams() == 1
    await chat.command(ADMIN, "/memory-admin dreams on")
    assert await dreams() == 2


@pytest.mark.parametrize("cause", ["budget", "outage"])
async def test_dream_that_is_cut_short_goes_on_as_soon_as_it_can(memory, model_server, clock, cause):
    def script(body):
        if cause == "budget":
            memory.budgets.limits = Limits(workspace_daily_tokens=1)
        else:
            model_server.script = lambda body: Reply(status=401)
        return {"summary": "Ana compared cranes."}

    model_server.script = parrot
    await memory.dreamer.dream_due()
    clock.skip(hours=47 - clock().hour)
    await journal(memory, GENERAL, *((day, LONG) for day in (0, 1, 7, 8)))
    model_server.script = script
    await memory.dreamer.dream_due()
    assert len(await summaries(memory)) == 1
    model_server.script, memory.budgets.limits = lambda body: {"summary": "Ana chose a crane."}, Limits()
    clock.skip(minutes=61)
    await memory.dreamer.dream_due()
    assert len(await summaries(memory)) == 3


async def test_prompt_that_always_breaks_the_server_holds_up_no_dream(memory, answers):
    answers["Pairs"] = Reply(status=500, headers={"x-should-retry": "false"})
    await state(memory, "shell", "Fish")
    await state(memory, "tea", "Assam")
    await journal(memory, GENERAL, (0, "We chose Postgres"), (1, "The launch slipped"))
    await memory.dreamer.dream("w")
    assert await summaries(memory)


async def test_suggestion_from_a_chat_that_has_changed_leaves_other_verdicts_alone(chat, memory, model_server):
    model_server.script = parrot
    await chat.say(BO, "How do I deploy?")
    await chat.say(ANA, f"My shell is Fish. My street is {WORD}.")

    async def script(body):
        if schema_name(body) != "Ideas":
            return parrot(body)
        await memory.knowledge.forget(Viewer(GENERAL, ANA.id), ABOUT_ANA, "street")
        return {"ideas": [{"kind": "lesson", "text": f"Mention {WORD}.", "lines": [3]}]}

    model_server.script = script
    await memory.dreamer.dream("w")
    writes = await memory.review.writes(Viewer(GENERAL, ADMIN.id, rank=Rank.ADMIN), None, limit=9)
    assert [write.verdict.claim.value for write in writes] == ["Fish"]
