from dataclasses import replace
from datetime import timedelta

import pytest

from bot.protocol.events import Person
from memory.records.entries import Viewer
from tests.bot.commands.views import only_in_secret, texts
from tests.standins.model import Reply, schema_name
from tests.standins.parrot import parrot, record_lines
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM, SECRET, dm
from tests.standins.scripts import calling

CY = Person("u-cy", "Cy")


@pytest.fixture(autouse=True)
def _telling_decisions(model_server):
    def script(body):
        if schema_name(body) != "Decisions":
            return parrot(body)
        settled = ("We decided", "We agreed", "billing, database", "Wir nehmen")
        return {"lines": [number for number, text in record_lines(body) if text.startswith(settled)]}

    model_server.script = script


@pytest.fixture
def talk(chat, memory, clock):
    """Store a message that was written some hours ago."""

    async def talk(hours_ago, person, text, where=GENERAL, **fields):
        said = chat.message(person, text, where, addressed=False, time=clock() - timedelta(hours=hours_ago), **fields)
        await memory.messages.add([said.stored()], live=True)
        return said

    return talk


async def missed(chat, person=ANA, since=""):
    view = await chat.command(person, f"/memory catch-up {since}")
    return [(row.label.partition(" · ")[0], row.text) for row in view.rows]


async def test_catch_up_sorts_what_happened_since_the_member_last_wrote(chat, memory, talk):
    await talk(60, BO, "@Ana can you look at this old thing?")
    await talk(50, ANA, "I am off for two days", RANDOM)
    await talk(40, BO, "The database of billing is Postgres.")
    await memory.consolidate()
    await talk(30, BO, "@Ana could you review the migration plan")
    await talk(20, CY, "We decided to skip the winter release.")
    await talk(10, CY, "Does anyone know where the staging certificates live?")
    await talk(5, BO, "Great work by @Ana on the parser", RANDOM)
    await talk(0, ANA, "Back again!")
    found = await missed(chat)
    assert found[:5] == [
        ("Asked of you", "@Ana could you review the migration plan"),
        ("Decision", "We decided to skip the winter release."),
        ("Decision", "Postgres"),
        ("Open question", "Does anyone know where the staging certificates live?"),
        ("Mention", "Great work by @Ana on the parser"),
    ]
    assert {label for label, _ in found[5:]} == {"Summary"}
    assert all(row.link for row in (await chat.command(ANA, "/memory catch-up")).rows)


@pytest.mark.parametrize(("most", "days"), [(2, [4, 3]), (4, [4, 3, 2, 1]), (5, [4, 3, 2, 1])])
async def test_of_too_many_messages_the_newest_are_read(chat, talk, monkeypatch, most, days):
    monkeypatch.setattr("memory.api.journal.MOST_MESSAGES", most)
    for day, where in enumerate((GENERAL, RANDOM, GENERAL, RANDOM), 1):
        await talk(6 - day, BO, f"Good work by @Ana on day {day}", where)
    assert [int(text[-1]) for _, text in await missed(chat, since="8h")] == days


@pytest.mark.parametrize(
    ("name", "written"), [("Ipek", "İPEK,"), ("Ana", "@ANA"), ("İpek", "ipek,"), ("Işıl", "@IŞIL"), ("Éva", "éva,")]
)
async def test_a_name_calls_its_member_in_any_case(chat, talk, name, written):
    await talk(3, BO, f"{written} can you review the plan?")
    assert [label for label, _ in await missed(chat, Person("u-new", name), "8h")] == ["Asked of you"]


async def test_question_that_was_taken_up_in_any_way_is_not_open(chat, talk):
    question = "Does anyone know where the staging certificates live?"

    async def asked_in(channel):
        return await talk(9, CY, question, replace(GENERAL, channel=channel))

    said = await asked_in("replied")
    await talk(2, BO, "In the vault", said.place, reply_to=said.id)
    said = await asked_in("threaded")
    await talk(2, BO, "In the vault", replace(said.place, thread=said.id))
    await talk(2, BO, "cy: in the vault", (await asked_in("named")).place)
    await talk(8.9, BO, "In the vault", (await asked_in("at-once")).place)
    await talk(2, BO, "Staging certificates are in the vault", (await asked_in("on-topic")).place)
    await talk(8, CY, "nvm, found them", (await asked_in("solved")).place)
    await talk(2, BO, "Lunch is here", (await asked_in("ignored")).place)
    (row,) = (await chat.command(ANA, "/memory catch-up")).rows
    assert "/ignored/" in row.link


@pytest.mark.parametrize(
    "text",
    [
        "Have we decided on the venue?",
        "If we decided to wait, it would slip.",
        "See https://a.example/search?q=staging+certificates+vault",
        "```\nlet file = open(path).read_all()?;\n```",
        "you sure?",
        "@Anabel can you review the migration plan?",
    ],
)
async def test_talk_that_only_looks_like_it_is_left_out(chat, talk, text):
    await talk(2, BO, text)
    assert await missed(chat) == []


async def test_reply_asks_the_member_until_they_answer(chat, talk):
    own = await talk(9, ANA, "The parser is done")
    await talk(8, BO, "Which branch?", reply_to=own.id)
    assert await missed(chat, since="1d") == [("Asked of you", "Which branch?")]
    await talk(7.8, ANA, "main")
    assert await missed(chat, since="1d") == []


async def test_decision_is_told_once_and_only_as_it_now_stands(chat, memory, talk):
    await talk(9, BO, "We agreed: the database of billing is Mongo.")
    await talk(5, BO, "We agreed: the database of billing is Postgres.")
    await memory.consolidate()
    assert [text for label, text in await missed(chat) if label == "Decision"] == ["Postgres"]


@pytest.mark.parametrize(
    ("since", "found"), [("90m", 0), ("3 hours", 1), ("since yesterday", 1), ("5d", 2), ("2020-01-01T08:00", 3)]
)
async def test_since_takes_lengths_days_and_dates(chat, talk, since, found):
    for hours in (2, 100, 1000):
        await talk(hours, BO, f"@Ana please see item {hours}")
    assert len(await missed(chat, since=since)) == found


async def test_since_that_is_no_past_time_says_what_would_be(chat):
    for since in ("whenever", "2999-01-01", "2025-02-31", "9999 months", "0001-01-01T00:00", "3d or so"):
        assert "Try 8h" in (await chat.command(ANA, f"/memory catch-up {since}")).text


async def test_catch_up_covers_only_what_the_member_can_read_now_and_is_not_erased(chat, talk):
    chat.platform.prove = only_in_secret(ANA)
    said = await talk(3, BO, "We decided to buy Initech.", SECRET)
    await talk(3, BO, "We decided to sell.", replace(GENERAL, thread="t", private_thread=True))
    await talk(3, BO, "We decided to quit.", dm(BO))
    assert texts(await chat.command(ANA, "/memory catch-up")) == [said.text]
    assert "in 0 messages" in (await chat.command(ADMIN, "/memory catch-up")).text
    await chat.delete(said)
    assert await missed(chat) == []


async def test_the_model_says_what_is_a_decision_and_is_asked_once(chat, memory, model_server, talk):
    await talk(9, BO, "The database of billing is Postgres. The port of billing is 5432.")
    await memory.consolidate()
    await talk(5, CY, "Wir nehmen den Saal am Hafen.")
    expected = [("Decision", "Wir nehmen den Saal am Hafen."), ("Decision", "Postgres"), ("Update", "5432")]
    assert (await missed(chat))[:3] == expected
    model_server.requests.clear()
    assert (await missed(chat))[:3] == expected
    assert [fact.claim.value for fact in await memory.decisions.current(Viewer(RANDOM, CY.id))] == ["Postgres"]
    assert model_server.requests == []


async def test_retracted_fact_is_not_listed(chat, memory, model_server, talk):
    await talk(9, BO, "The database of billing is Postgres.")
    await memory.consolidate()
    assert ("Decision", "Postgres") in await missed(chat)
    ending = {"quote": "We dropped Postgres", "about": "billing", "key": "database", "ends": "Postgres"}
    script, model_server.script = model_server.script, calling(("remember", ending))
    await chat.say(BO, "We dropped Postgres for billing")
    model_server.script = script
    assert {label for label, _ in await missed(chat)} == {"Summary"}
    assert await memory.decisions.current(Viewer(GENERAL, ANA.id)) == []


async def test_with_the_model_down_facts_are_updates(chat, memory, model_server, talk):
    await talk(9, BO, "The database of billing is Postgres.")
    await memory.consolidate()
    model_server.script = lambda body: Reply(status=400)
    assert (await missed(chat))[0] == ("Update", "Postgres")
    assert "cannot pick out decisions" in (await chat.command(ANA, "/memory catch-up")).text
