import re

import pytest

from memory.recall.links import Links
from memory.records.entries import Viewer
from memory.records.facts import About, Subject
from memory.store import places
from memory.write.background import RECENT_VERSIONS
from tests.memory.write.support import fact
from tests.standins.model import prompt_text
from tests.standins.platform import ANA, GENERAL, SECRET


@pytest.fixture
def state(scribe):
    async def state(subject, key, value, where=GENERAL):
        scribe.clock.skip(minutes=1)
        subject = Subject(About.THING, subject) if isinstance(subject, str) else subject
        assert (await scribe.memory.knowledge.set(Viewer(where, ANA.id), subject, key, value)).kept

    return state


async def test_a_model_is_shown_the_things_that_are_named_however_many_came_since(scribe, state):
    await state("falcon", "launch_day", "Thursday")
    await state("falcon", "aliases", "Birdie")
    await state("heron", "owner", "Quillon")
    for number in range(80):
        await state(f"widget {number}", "status", f"stage{number}")
    await state("kestrel", "status", "Zyxwomblat", SECRET)
    await scribe.tell("We moved the Birdie launch to Friday, like Kestrel")
    (prompt,) = scribe.asked("Findings")
    assert "launch_day" in prompt
    assert [number for number in range(80) if f'stage{number}\\"' in prompt] == list(range(80 - RECENT_VERSIONS, 80))
    assert "Quillon" not in prompt
    assert "Zyxwomblat" not in prompt


async def test_an_alias_counts_however_late_in_an_episode_it_comes(scribe, state):
    await state("heron", "aliases", "Birdie")
    await state("heron", "owner", "Quillon")
    for number in range(RECENT_VERSIONS):
        await state(f"widget {number}", "status", "green")
    for line in range(10):
        await scribe.hear("We looked at " + " ".join(f"part{line}x{word}" for word in range(30)))
    await scribe.hear("Birdie needs more people")
    await scribe.memory.consolidate()
    assert "Quillon" in scribe.asked("Digest")[0]


@pytest.mark.sqlite
async def test_finding_an_alias_takes_no_more_work_in_a_longer_log(scribe, state):
    await state("heron", "nickname", "Birdie")

    def find(db):
        web, steps = Links(db, places.scope(db, Viewer(GENERAL, ANA.id)), scribe.clock()), []
        db.set_progress_handler(lambda: steps.append(1), 1)
        (named,) = web.named_in(["Who runs Birdie?"], people=False)
        db.set_progress_handler(None, 1)
        assert [one.subject.id for one in named] == ["heron"]
        return len(steps)

    before = await scribe.memory.db.read(find)
    for number in range(50):
        await scribe.hear(f"Birdie is a good name, part {number}")
    assert await scribe.memory.db.read(find) <= before


async def test_an_old_fact_of_a_thing_named_just_before_can_be_ended(scribe, state):
    await state("falcon", "owner", "Bo")
    for number in range(RECENT_VERSIONS):
        await state(f"widget {number}", "status", "green")
    await scribe.hear("News about Falcon")
    scribe.clock.skip(seconds=5)

    def script(body):
        ends = re.findall(r'^(\d+) "falcon" owner', prompt_text(body), re.MULTILINE)
        return {"facts": [fact("owner", "", quote="Bo no longer owns it", about="Falcon", ends=ends)]}

    scribe.server.script = script
    await scribe.memory.writer.signal(await scribe.hear("Bo no longer owns it"))
    assert "falcon" not in {one.claim.subject.id for one in await scribe.shared()}


async def test_a_renumbered_channel_keeps_its_facts_and_its_digest(scribe, state):
    workspaces = scribe.memory.workspaces
    await state(Subject(About.CHANNEL, GENERAL.channel), "topic", "releases")
    await workspaces.change_policy(
        GENERAL.workspace, lambda held: held.model_copy(update={"digest_channel": GENERAL.channel})
    )
    await workspaces.renumber(GENERAL.workspace, GENERAL.channel, "new")
    assert [one.claim.subject for one in await scribe.shared()] == [Subject(About.CHANNEL, "new")]
    assert (await workspaces.policy(GENERAL.workspace)).digest_channel == "new"
