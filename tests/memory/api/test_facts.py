from dataclasses import replace

import pytest

from memory.errors import MnemobotError, NotEntitledError
from memory.records.entries import OPERATOR, Viewer
from memory.records.facts import About, Change, Outcome, Reason, Subject
from memory.records.policy import Mode
from tests.memory.api.viewers import APPOINTED, IN_OWN_WORKSPACE, MEMBER, OTHER_MEMBER, OWNER, audited
from tests.standins.platform import ANA, GENERAL, SECRET

HER = Subject(About.PERSON, ANA.id)
ATLAS = Subject(About.THING, "atlas")
admins = pytest.mark.parametrize("admin", [APPOINTED, OWNER], ids=["appointed", "admin"])


async def values(memory, subject=HER):
    return [fact.claim.value for fact in await memory.knowledge.current(MEMBER, subject)]


async def test_member_states_their_own_fact_but_not_anothers(memory):
    assert (await memory.knowledge.set(MEMBER, HER, "city", "Oslo")).kept
    assert (await memory.knowledge.set(OTHER_MEMBER, HER, "city", "Rome")).reason == Reason.HEARSAY
    assert (await values(memory), await audited(memory)) == (["Oslo"], [])


@admins
async def test_admin_states_anyones_fact_and_is_audited(memory, admin):
    assert not (await memory.knowledge.set(admin.as_member(), HER, "city", "Rome")).kept
    assert (await memory.knowledge.set(admin, HER, "city", "Oslo")).kept
    assert (await values(memory), await audited(memory)) == (["Oslo"], [(admin.name, "set")])


async def test_nothing_is_stated_where_the_bot_is_off(memory):
    await memory.policies.set_mode(OWNER, GENERAL.channel, Mode.OFF)
    with pytest.raises(MnemobotError, match="switched off"):
        await memory.knowledge.set(OWNER, HER, "city", "Oslo")
    assert await values(memory) == []


@admins
async def test_only_an_admin_is_given_anothers_facts_as_a_list(memory, admin):
    await memory.knowledge.set(MEMBER, HER, "city", "Oslo")
    for listing in (memory.knowledge.versions, memory.knowledge.current_and_coming):
        with pytest.raises(NotEntitledError, match="Only an admin"):
            await listing(OTHER_MEMBER, HER)
        assert len(await listing(MEMBER, HER)) == len(await listing(admin, HER)) == 1
    timelines = [await memory.knowledge.timeline(viewer, HER) for viewer in (MEMBER, OTHER_MEMBER, admin)]
    assert [len(timeline.values) for timeline in timelines] == [1, 0, 1]


@admins
async def test_fact_is_forgotten_by_an_admin_but_not_by_another_member(memory, admin):
    await memory.knowledge.set(MEMBER, HER, "city", "Oslo")
    with pytest.raises(NotEntitledError, match="about someone else"):
        await memory.knowledge.forget(OTHER_MEMBER, HER, "city")
    assert await memory.knowledge.forget(admin, HER, "city")
    assert (await values(memory), await audited(memory)) == ([], [(admin.name, "forgot")])


@admins
async def test_lock_keeps_a_fact_from_its_subject_until_an_admin_lifts_it(memory, admin):
    knowledge = memory.knowledge
    await knowledge.set(MEMBER, HER, "city", "Oslo")
    (fact,) = await knowledge.current(MEMBER, HER)
    with pytest.raises(NotEntitledError):
        await knowledge.lock(MEMBER, MEMBER, HER, "city")
    await knowledge.lock(admin, admin, HER, "city")
    for attempt in (
        lambda: knowledge.unlock(MEMBER, HER, "city"),
        lambda: knowledge.forget(MEMBER, HER, "city"),
        lambda: knowledge.undo(MEMBER),
        lambda: knowledge.editable(MEMBER, fact.id),
    ):
        with pytest.raises(NotEntitledError):
            await attempt()
    assert (await knowledge.set(MEMBER, HER, "city", "Rome")).outcome is Outcome.WAITING
    await knowledge.unlock(admin, HER, "city")
    assert (await knowledge.undo(MEMBER)).id == fact.id
    assert await audited(memory) == [(admin.name, "locked"), (admin.name, "unlocked"), ("Ana", "undid")]


@admins
async def test_only_an_admin_adopts_and_only_what_they_can_read(memory, admin):
    in_private = replace(MEMBER, place=SECRET)
    await memory.knowledge.set(MEMBER, ATLAS, "owner", "Bo")
    await memory.knowledge.set(in_private, ATLAS, "budget", "ten thousand")
    facts = {fact.claim.key: fact.id for fact in await memory.knowledge.shared(in_private)}
    with pytest.raises(NotEntitledError):
        await memory.knowledge.adopt(OTHER_MEMBER, [facts["owner"]])
    with pytest.raises(MnemobotError, match="Not adopted"):
        await memory.knowledge.adopt(admin, [facts["budget"]])
    await memory.knowledge.adopt(admin, [facts["owner"]])
    await memory.forget("w", ANA.id)
    assert (await values(memory, ATLAS), await audited(memory)) == (["Bo"], [(admin.name, "adopted")])


async def test_rank_in_ones_own_dm_does_not_hold_in_a_community(memory):
    await memory.knowledge.set(MEMBER, HER, "city", "Oslo")
    await memory.knowledge.set(IN_OWN_WORKSPACE, HER, "editor", "Helix")
    await memory.knowledge.lock(OWNER, OWNER, HER, "city")
    with pytest.raises(NotEntitledError, match="another workspace"):
        await memory.knowledge.unlock(IN_OWN_WORKSPACE, HER, "city")


async def test_operators_file_is_audited_as_one_edit(memory):
    changes = [(Change.ADD, "tea"), (Change.ADD, "cocoa")]
    with pytest.raises(NotEntitledError):
        await memory.knowledge.set_from_file(APPOINTED, HER, "drinks", changes)
    await memory.knowledge.set_from_file(Viewer.operator(GENERAL), HER, "drinks", changes)
    assert await values(memory) == ["tea", "cocoa"]
    assert await audited(memory) == [(OPERATOR, "edited the facts in a file")]
