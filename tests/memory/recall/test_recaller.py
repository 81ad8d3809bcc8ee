from datetime import timedelta

from memory.recall.keywords import match
from memory.recall.question import read
from memory.records.entries import Kind, Question
from memory.records.facts import About, Subject
from tests.memory.history import NOW

ANA = Subject(About.PERSON, "ana")


async def test_pages_neither_overlap_nor_skip(history):
    wanted = {history.say("Ana", f"kiln firing number {number}", days=number).text for number in range(25)}
    found = [text for offset in (0, 10, 20) for text in await history.search("kiln", offset=offset)]
    assert len(found) == 25
    assert set(found) == wanted


async def test_person_and_dates_are_strict(history):
    for name in ("Ana", "Bo"):
        for days in (1, 10, 20):
            history.say(name, f"kiln note by {name}, {days}", days=days)
    dates = {"since": NOW - timedelta(days=15), "until": NOW - timedelta(days=5)}
    assert await history.search("kiln", author="bo", **dates) == ["kiln note by Bo, 10"]


async def test_without_words_the_newest_come_first(history):
    for days in range(1, 6):
        history.say("Ana", f"day {days}", days=days)
    assert await history.search("", author="ana", limit=2, offset=1) == ["day 2", "day 3"]


async def test_every_kind_is_found_and_can_be_asked_for_alone(history):
    said = history.say("Ana", "I bought a kiln")
    await history.fact(said, ANA, "owns", "a kiln")
    await history.summary([said], "Ana has a new kiln.")
    texts = {Kind.MESSAGE: said.text, Kind.FACT: "owns: a kiln", Kind.JOURNAL: "Ana has a new kiln."}
    assert set(await history.search("kiln")) == set(texts.values())
    for kind, text in texts.items():
        assert await history.search("kiln", kinds=[kind]) == [text]


async def test_a_replaced_fact_is_not_found(history):
    await history.fact(history.say("Ana", "Initech", days=400), ANA, "employer", "Initech")
    await history.fact(history.say("Ana", "Globex", days=5), ANA, "employer", "Globex")
    for text in ("employer", ""):
        assert await history.search(text, kinds=[Kind.FACT]) == ["employer: Globex"]


async def test_an_old_message_is_found_by_two_words_that_are_each_common(history, monkeypatch):
    monkeypatch.setattr("memory.recall.keywords.MAX_POSTINGS", 5)
    old = await history.entry(history.say("Ana", "the deploy broke the printer"))
    for number in range(8):
        history.say("Bo", f"deploy {number} is out")
        history.say("Bo", f"printer {number} jammed")
    await history.save()
    query = read(Question("deploy printer", NOW), None, "deploy printer", (), ())
    _, ranked = await history.memory.db.read(match, 1, query)
    assert ranked[0] == old.id


async def test_the_best_fact_is_found_however_many_newer_ones_match_in_part(history):
    community = Subject(About.WORKSPACE, "w")
    await history.fact(history.say("Ana", "Zyxwomblat", days=400), community, "refund_policy", "Zyxwomblat")
    for number in range(70):
        await history.fact(
            history.say("Ana", f"rule{number}", days=5), community, f"area{number}_policy", f"rule{number}"
        )
    assert (await history.search("What is our refund policy?", kinds=[Kind.FACT]))[0] == "refund policy: Zyxwomblat"
