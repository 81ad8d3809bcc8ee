import random
from dataclasses import replace
from datetime import timedelta
from itertools import product

import pytest

from memory import Audience, Place, Rank, Viewer, Visibility
from memory.errors import NotEntitledError
from memory.records.facts import About, Change, Claim, Outcome, Subject, Trigger, holding, upcoming
from memory.records.history import validities
from memory.records.pages import SHARED, ListFilter
from memory.store import facts, people, places

ROOMS = [Place("w", f"c{number}", visibility=Visibility.PUBLIC, name=f"room-{number}") for number in range(6)]
THREAD = Place("w", "c0", "t")
FALCON, HERON = Subject(About.THING, "falcon"), Subject(About.THING, "grey heron")
ANA, BO = Subject(About.PERSON, "ana"), Subject(About.PERSON, "bo")
SUBJECTS = [FALCON, HERON, Subject(About.WORKSPACE, "w"), ANA, BO]


def state_at_random(db, chance, now):
    for _ in range(40):
        day = timedelta(days=1)
        claim = Claim(
            chance.choice(SUBJECTS),
            chance.choice(["owner", "status", "tools"]),
            chance.choice(["red", "dark red", "blue"]),
            chance.choice(["ana", "ana", "bo"]),
            now - day * chance.uniform(1, 50),
            change=chance.choices(list(Change), [6, 3, 1])[0],
            by_admin=chance.random() < 0.1,
            since=now + day * chance.uniform(-1, 6) if chance.random() < 0.1 else None,
            until=now + day * chance.uniform(-1, 6) if chance.random() < 0.1 else None,
        )
        where = places.ensure(db, chance.choice([*ROOMS, THREAD, Place("elsewhere", "c")]))
        facts.add(db, where, claim, Trigger.COMMAND, now, locked=chance.random() < 0.05, yields=chance.random() < 0.1)


def change_at_random(db, chance):
    ids = [row[0] for row in db.execute("SELECT record_id FROM facts")]
    db.executemany("DELETE FROM records WHERE id = ?", [(one,) for one in chance.sample(ids, 12)])
    db.execute("UPDATE facts SET key = 'owner' WHERE record_id = ?", (chance.choice(ids),))
    db.execute("UPDATE records SET time = time + 864000 WHERE id = ?", (chance.choice(ids),))
    facts.set_locked(db, chance.sample(ids, 2), locked=True)


def spread_over_keys(db, round_, now):
    """Give the latest round keys of its own, and have some of Bo's facts name the falcon."""
    db.execute("UPDATE facts SET key = key || ? WHERE key IN ('owner', 'status', 'tools')", (f"_{round_}",))
    for day, place in enumerate(ROOMS):
        claim = Claim(BO, f"likes_{day}", "Falcon", "bo", now - timedelta(days=9 * day + round_))
        facts.add(db, places.ensure(db, place), claim, Trigger.COMMAND, now)


def some_viewer(chance):
    audience = Audience(frozenset(place.channel for place in ROOMS if chance.random() < 0.6))
    place = chance.choice([*ROOMS, Place("w", "dm-ana", visibility=Visibility.DM)])
    return Viewer(place, "ana", chance.random() < 0.7, audience, chance.choice([Rank.MEMBER, Rank.ADMIN]))


async def replayed(memory, viewer):
    subjects = [subject for subject in SUBJECTS if subject != BO or viewer.is_admin]
    versions = [fact for subject in subjects for fact in await memory.knowledge.history(viewer, subject)]
    stand = {fact.id: fact for find in (holding, upcoming) for fact in find(versions, now=memory.clock())}
    return sorted(stand.values(), key=lambda fact: (fact.claim.subject, fact.claim.key, fact.id))


@pytest.mark.parametrize("seed", range(3))
async def test_pages_and_totals_agree_with_a_replay_for_every_audience_as_facts_change(memory, clock, seed):
    chance = random.Random(seed)
    for round_ in range(4):
        await memory.db.write(state_at_random, chance, clock())
        await memory.upkeep.list_facts()
        await memory.db.write(change_at_random, chance)
        if round_ == 2:
            await memory.db.write(places.ensure, replace(THREAD, private_thread=True))
        for viewer in (some_viewer(chance) for _ in range(8)):
            clock.skip(hours=7)
            every, since = await replayed(memory, viewer), clock() - timedelta(days=20)
            for wanted, expected in {
                ListFilter(): every,
                ListFilter(about=SHARED): [fact for fact in every if fact.claim.subject.shared],
                ListFilter(subject=ANA): [fact for fact in every if fact.claim.subject == ANA],
                ListFilter(author="bo"): [fact for fact in every if fact.claim.speaker == "bo"],
                ListFilter(since=since): [fact for fact in every if fact.claim.time >= since],
            }.items():
                page = await memory.knowledge.page(viewer, wanted, limit=2, offset=1)
                assert ([fact.id for fact in page.items], page.total) == ([f.id for f in expected[1:3]], len(expected))
            newest = await memory.knowledge.page(viewer, limit=3, newest_first=True)
            assert [fact.claim.time for fact in newest.items] == sorted((f.claim.time for f in every), reverse=True)[:3]
            things = sorted({fact.claim.subject.id for fact in every if fact.claim.subject.about is About.THING})
            assert await memory.knowledge.things(viewer, "", 25) == things


@pytest.mark.parametrize("seed", range(3))
async def test_a_timelines_pages_add_up_to_the_replayed_history(memory, clock, seed):
    chance = random.Random(seed)
    await memory.db.write(state_at_random, chance, clock())
    for viewer, subject in product([some_viewer(chance) for _ in range(4)], (FALCON, HERON, ANA)):
        versions = await memory.knowledge.history(viewer, subject)
        values = [(value.start, value.end) for value in validities(versions, clock())]
        values += [(fact.claim.since, None) for fact in upcoming(versions, now=clock())]
        pages = [await memory.knowledge.timeline(viewer, subject, limit=3, offset=at) for at in range(0, 15, 3)]
        assert [(value.start, value.end) for page in pages for value in page.values] == sorted(values)
        assert {page.total for page in pages} == {len(values)}


@pytest.mark.parametrize("seed", range(3))
async def test_a_page_is_the_same_when_it_is_counted_only_to_one_past_its_end(memory, clock, seed):
    chance, knowledge = random.Random(seed), memory.knowledge
    for round_ in range(4):
        await memory.db.write(state_at_random, chance, clock())
        await memory.db.write(spread_over_keys, round_, clock())
    for viewer, subject, at in product([some_viewer(chance) for _ in range(4)], (FALCON, ANA), (0, 2, 6, 40)):
        whole = await knowledge.timeline(viewer, subject, limit=2, offset=at)
        short = await knowledge.timeline(viewer, subject, limit=2, offset=at, count_all=False)
        assert short == replace(whole, total=min(whole.total, at + 3))
        whole = await knowledge.page(viewer, ListFilter(subject=subject), limit=2, offset=at)
        short = await knowledge.page(viewer, ListFilter(subject=subject), limit=2, offset=at, count_all=False)
        assert short == replace(whole, total=min(whole.total, at + 3))


async def test_a_name_is_found_in_any_case_and_script(memory):
    for person, name in (("ana", "Ana"), ("bo", "Straße"), ("cy", "Ёлка"), ("di", "STRASSE")):
        await memory.db.write(
            lambda db, *named: people.note_name(db, places.ensure(db, ROOMS[0]).workspace, *named),
            person,
            name,
            memory.clock(),
        )
        await memory.knowledge.set(Viewer(ROOMS[0], person), Subject(About.PERSON, person), "city", "Oslo")
    found = [await memory.stats.called(Viewer(ROOMS[0], "ana"), name) for name in ("aNA", "straße", "ёЛКА", "an")]
    assert found == [{"ana"}, {"bo", "di"}, {"cy"}, set()]


async def test_facts_and_their_audit_are_narrowed_by_words_and_by_a_readable_channel(memory):
    secret = Place("w", "secret", visibility=Visibility.PRIVATE, name="secret")
    for place, subject, value in ((ROOMS[0], FALCON, "paused"), (ROOMS[1], HERON, "live"), (secret, FALCON, "sold")):
        await memory.knowledge.set(Viewer(place, "ana"), subject, "status", value)
    admin = Viewer(ROOMS[0], "bo", rank=Rank.ADMIN)
    for wanted, expected in {
        ListFilter(): {"paused", "live"},
        ListFilter(words="Falcon status"): {"paused"},
        ListFilter(words='" OR sold'): set(),
        ListFilter(channel="#room-1"): {"live"},
        ListFilter(channel="secret"): set(),
        ListFilter(author="bo"): set(),
    }.items():
        page = await memory.knowledge.page(admin, wanted, limit=9)
        writes = await memory.review.writes(admin, None, wanted, limit=9)
        assert {fact.claim.value for fact in page.items} == {one.verdict.claim.value for one in writes} == expected
        counts = [await memory.review.count_writes(admin, outcome, wanted) for outcome in (None, Outcome.ACCEPTED)]
        assert [page.total, *counts] == [len(expected)] * 3


async def test_edits_are_counted_and_narrowed(memory):
    admin = Viewer(ROOMS[0], "bo", rank=Rank.ADMIN)
    await memory.knowledge.set(admin, ANA, "editor", "vim")
    await memory.knowledge.lock(admin, admin, ANA, "editor")
    filters = (ListFilter(), ListFilter(words="Locked"), ListFilter(subject=ANA), ListFilter(author="ana"))
    assert [await memory.review.count_edits(admin, wanted) for wanted in filters] == [2, 1, 2, 0]
    assert [edit.action for edit, _ in await memory.review.edits(admin, filters[1], limit=9)] == ["locked"]


async def test_a_member_is_refused_the_list_of_another(memory):
    with pytest.raises(NotEntitledError):
        await memory.knowledge.page(Viewer(ROOMS[0], "ana"), ListFilter(subject=BO), limit=9)
