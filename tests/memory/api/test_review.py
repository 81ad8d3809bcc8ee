import pytest

from memory.errors import MnemobotError, NotEntitledError
from memory.records.facts import About, Outcome, Subject
from tests.memory.api.viewers import APPOINTED, MEMBER, MEMBER_IN_DM, OWNER, audited

ATLAS = Subject(About.THING, "atlas")


async def waiting_write(memory, member=MEMBER):
    """Have a member contradict an admin."""
    await memory.knowledge.set(OWNER, ATLAS, "launch_day", "2 May")
    await memory.knowledge.set(member, ATLAS, "launch_day", "9 May")
    (write,) = await memory.review.writes(member if member.is_admin_here else OWNER, Outcome.WAITING, limit=5)
    return write.id


@pytest.mark.parametrize("admin", [APPOINTED, OWNER], ids=["appointed", "admin"])
@pytest.mark.parametrize(("decision", "day"), [("accept", "9 May"), ("reject", "2 May")])
async def test_only_an_admin_decides_a_write(memory, admin, decision, day):
    write, decide = await waiting_write(memory), getattr(memory.review, decision)
    with pytest.raises(NotEntitledError):
        await decide(MEMBER, write)
    with pytest.raises(MnemobotError, match="No write"):
        await decide(MEMBER_IN_DM, write)
    await decide(admin, write)
    assert [fact.claim.value for fact in await memory.knowledge.shared(MEMBER)] == [day]
    assert (await audited(memory))[-1] == (admin.name, {"accept": "accepted"}.get(decision, "rejected a write to"))


async def test_member_cannot_overrule_an_admin_from_their_dm(memory):
    write = await waiting_write(memory, MEMBER_IN_DM)
    with pytest.raises(NotEntitledError, match="overrule an admin"):
        await memory.review.accept(MEMBER_IN_DM, write)
    await memory.review.reject(MEMBER_IN_DM, write)


async def test_member_reads_the_audit_of_their_own_dm_only(memory):
    await waiting_write(memory)
    await memory.policies.set_dreaming(OWNER, on=False)
    for attempt in (lambda: audited(memory, MEMBER), lambda: memory.review.writes(MEMBER, None, limit=5)):
        with pytest.raises(NotEntitledError):
            await attempt()
    assert (await audited(memory, MEMBER_IN_DM), await memory.review.writes(MEMBER_IN_DM, None, limit=5)) == ([], [])
    assert await audited(memory, APPOINTED) == [("Ada", "set"), ("Ada", "turned dreaming off")]


@pytest.mark.parametrize("member", [MEMBER, MEMBER_IN_DM])
async def test_dreams_and_costs_are_for_admins(memory, member):
    for attempt in (
        lambda viewer: memory.review.dreams(viewer, limit=5),
        memory.review.dream_now,
        lambda viewer: memory.stats.spent(viewer, 1),
        memory.stats.model_quirks,
    ):
        with pytest.raises(NotEntitledError):
            await attempt(member)
        assert not await attempt(APPOINTED)
    with pytest.raises(NotEntitledError):
        await memory.review.undo_dream(member, 1)


async def test_member_counts_their_own_dm_only(memory):
    await waiting_write(memory)
    with pytest.raises(NotEntitledError):
        await memory.stats.counts(MEMBER)
    assert [(await memory.stats.counts(viewer)).waiting_writes for viewer in (MEMBER_IN_DM, APPOINTED)] == [0, 1]
