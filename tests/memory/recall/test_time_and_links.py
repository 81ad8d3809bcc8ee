from datetime import UTC, datetime

import pytest

from bot.protocol.events import Person
from memory import Message, Question, Viewer
from memory.records.facts import About, Change, Subject
from tests.standins.parrot import parrot
from tests.standins.platform import ANA, BO, GENERAL, SECRET

TODAY = datetime(2025, 9, 1, tzinfo=UTC)
PROJECTS = "atlas borealis cobalt dynamo ember fjord granite helix iris juniper krypton lumen mosaic nimbus".split()  # noqa: SIM905


@pytest.fixture(autouse=True)
def _parroting(model_server):
    model_server.script = parrot


async def hear(memory, month, text, person=BO, where=GENERAL):
    said = Message(where, f"{month} {text}", person.id, datetime(2025, month, 10, tzinfo=UTC), text, person.name)
    await memory.add([said])
    await memory.consolidate()
    return said


async def state(memory, thing, key, value, where=GENERAL, **how):
    await memory.knowledge.set(Viewer(where, BO.id, name=BO.name), Subject(About.THING, thing), key, value, **how)


async def recalled(memory, text, where=GENERAL, max_chars=500):
    """The lines of facts in a block too small for all that merely has the question's words."""
    await memory.index.catch_up()
    block = await memory.recall(Viewer(where, "u-asker"), Question(text, TODAY, max_chars))
    return [line for line in block.context.splitlines() if line.startswith("- ")]


async def linked(memory, text, where=GENERAL):
    block = await memory.recall(Viewer(where, "u-asker"), Question(text, TODAY))
    return [hit.entry.text for hit in block.hits if "link" in hit.signals]


async def crowd(memory):
    """Rivals that match "who leads the project" at least as well, and are newer."""
    for name in PROJECTS:
        await state(memory, f"project {name}", "lead", f"Lead{name}")


def has(lines, *parts):
    return any(all(part in line for part in parts) for line in lines)


async def test_question_about_a_month_gets_the_value_that_held_then_with_its_dates(memory):
    for month, owner in ((1, "Priya"), (5, "Tomas"), (7, "Wen")):
        await hear(memory, month, f"The owner of billing is {owner}.")
    lines = await recalled(memory, "Who owned billing in March?")
    assert lines == ["- billing: owner: Priya (said by Bo, from 2025-01-10 to 2025-05-10, no longer true)"]
    assert has(await recalled(memory, "Who owned billing in March, and who does now?"), "Wen", "since 2025-07-10")
    assert len(await recalled(memory, "Who owns billing?")) == 1


async def test_value_that_came_back_is_still_known_to_have_held_before(memory):
    for month, owner in ((1, "Priya"), (5, "Tomas"), (7, "Priya")):
        await hear(memory, month, f"The owner of billing is {owner}.")
    assert has((await recalled(memory, "Who owned billing in March?"))[:1], "Priya", "to 2025-05-10")


async def test_history_imported_late_takes_its_place_in_the_past(memory):
    await hear(memory, 7, "The owner of billing is Wen.")
    await hear(memory, 1, "The owner of billing is Priya.")
    (now,) = await recalled(memory, "Who owns billing?")
    assert "Wen" in now
    assert has((await recalled(memory, "Who owned billing in March?"))[:1], "Priya", "to 2025-07-10")


async def test_change_made_behind_a_door_does_not_end_a_value_outside_it(memory):
    await hear(memory, 1, "The owner of billing is Priya.")
    await hear(memory, 5, "The owner of billing is Tomas.", where=SECRET)
    (line,) = await recalled(memory, "Who owned billing in March?")
    assert "since 2025-01-10" in line


@pytest.mark.parametrize(
    "question",
    ["Who leads the project that Ana joined?", "Who runs Ana's project?", "who is in charge of the project ana is on"],
)
async def test_two_hops_reach_the_lead_of_a_persons_project(memory, question):
    await hear(memory, 1, "My project is Falcon.", ANA)
    await state(memory, "project falcon", "lead", "Tomas")
    await crowd(memory)
    lines = await recalled(memory, question)
    assert len(lines) == 2
    assert has(lines, "Ana's project: Falcon")
    assert has(lines, "falcon: lead: Tomas")


async def test_link_is_followed_backwards_from_a_value_that_names_the_person(memory):
    await hear(memory, 1, "Good morning", ANA)
    await state(memory, "falcon", "members", "Priya, Ana and Wen")
    await state(memory, "falcon", "lead", "Tomas")
    await crowd(memory)
    first = (await recalled(memory, "Who leads the project that Ana joined?"))[:2]
    assert has(first, "members")
    assert has(first, "Tomas")


async def test_link_reaches_a_persons_fact_from_a_thing_and_on_through_a_second_link(memory):
    await hear(memory, 1, "My timezone is Europe/Oslo.", BO)
    await hear(memory, 2, "My project is Falcon.", ANA)
    await state(memory, "falcon", "lead", "@Bo")
    await crowd(memory)
    assert has((await recalled(memory, "Which timezone is the lead of Falcon in?"))[:2], "Europe/Oslo")
    assert has((await recalled(memory, "Which timezone is the lead of Ana's project in?"))[:3], "Europe/Oslo")


async def test_links_are_those_of_the_period_asked_about(memory):
    await hear(memory, 1, "My project is Falcon.", ANA)
    await hear(memory, 2, "The lead of falcon is Tomas.")
    await hear(memory, 6, "My project is Atlas.", ANA)
    await hear(memory, 7, "The lead of falcon is Wen.")
    await crowd(memory)
    assert has((await recalled(memory, "Who led Ana's project in March?"))[:2], "Tomas")
    assert has((await recalled(memory, "Who leads Ana's project?"))[:2], "Leadatlas")


async def test_alias_names_a_thing_until_it_is_withdrawn(memory):
    await state(memory, "falcon", "lead", "Tomas")
    await state(memory, "falcon", "aka", "Merlin, 隼计划")
    await state(memory, "falcon", "alias", "Kestrel", change=Change.ADD)
    await crowd(memory)
    for question in ("Who leads project Kestrel?", "隼计划的负责人是谁?"):
        assert has((await recalled(memory, question))[:2], "Tomas")
    await state(memory, "falcon", "alias", "Kestrel", change=Change.RETRACT)
    assert await linked(memory, "Who leads project Kestrel?") == []


async def test_nickname_in_a_value_links_to_its_bearer_but_a_shared_name_to_nobody(memory):
    await hear(memory, 1, "My nickname is Pixel. My timezone is Europe/Oslo.", ANA)
    for number in range(2):
        await hear(memory, 2, f"My timezone is Asia/Tokyo{number}.", Person(f"u-sam{number}", "Sam"))
    await state(memory, "falcon", "lead", "Pixel")
    await state(memory, "heron", "lead", "Sam")
    assert "timezone: Europe/Oslo" in await linked(memory, "Which timezone is Falcon's lead in?")
    assert await linked(memory, "Which timezone is Heron's lead in?") == []


async def test_question_that_a_persons_own_fact_answers_follows_no_link(memory):
    await hear(memory, 1, "My project is Falcon. My editor is Kakoune.", ANA)
    await state(memory, "falcon", "lead", "Tomas")
    assert not has(await recalled(memory, "Which editor does Ana use?", max_chars=4000), "Tomas")


async def test_hidden_or_erased_link_leads_nowhere(memory):
    await hear(memory, 1, "Good morning", ANA)
    link = await hear(memory, 2, "My project is Falcon.", ANA, SECRET)
    await state(memory, "falcon", "lead", "Tomas")
    await crowd(memory)
    question = "Who leads the project that Ana joined?"
    assert has(await linked(memory, question, SECRET), "Tomas")
    assert await linked(memory, question) == []
    await memory.erasure.messages("w", "secret", [link.id])
    assert await linked(memory, question, SECRET) == []
