import math

import pytest

from memory.errors import MnemobotError, NotEntitledError
from memory.records.facts import About
from memory.records.policy import Mode, Policy
from memory.records.rights import Rank
from tests.memory.api.viewers import APPOINTED, IN_OWN_WORKSPACE, MEMBER, MEMBER_IN_DM, OWNER, audited
from tests.standins.platform import GENERAL

# By the policy's field: how it is changed, and the least rank that may.
CHANGES = {
    "model": (lambda policies, viewer: policies.set_model(viewer, "large"), Rank.ADMIN),
    "retention_days": (lambda policies, viewer: policies.set_retention(viewer, 30), Rank.ADMIN),
    "admin_groups": (lambda policies, viewer: policies.appoint(viewer, "mods", appointed=True), Rank.ADMIN),
    "quiet_seconds": (lambda policies, viewer: policies.set_quiet_minutes(viewer, 5), Rank.APPOINTED),
    "learn_unasked": (lambda policies, viewer: policies.set_learning(viewer, unasked=False), Rank.APPOINTED),
    "digest_channel": (lambda policies, viewer: policies.set_digest(viewer, "mods"), Rank.APPOINTED),
    "integrations": (lambda policies, viewer: policies.allow_integration(viewer, "ci", allowed=True), Rank.APPOINTED),
    "modes": (lambda policies, viewer: policies.set_mode(viewer, "random", Mode.LISTEN), Rank.APPOINTED),
    "dreaming": (lambda policies, viewer: policies.set_dreaming(viewer, on=False), Rank.APPOINTED),
    "trusted_groups": (lambda policies, viewer: policies.trust_group(viewer, "mods", trusted=True), Rank.APPOINTED),
    "trusted_channels": (lambda policies, viewer: policies.trust_channel(viewer, "faq", trusted=True), Rank.APPOINTED),
    "review_changes": (lambda policies, viewer: policies.set_review_changes(viewer, on=True), Rank.APPOINTED),
    "handover": (lambda policies, viewer: policies.set_handover(viewer, on=True), Rank.APPOINTED),
    "default_mode": (lambda policies, viewer: policies.set_default_mode(viewer, Mode.LISTEN), Rank.APPOINTED),
    "isolated": (lambda policies, viewer: policies.set_isolated(viewer, "tavern", on=True), Rank.APPOINTED),
    "dm_questions": (lambda policies, viewer: policies.set_dm_questions(viewer, on=True), Rank.APPOINTED),
    "member_tokens": (lambda policies, viewer: policies.set_member_tokens(viewer, on=False), Rank.APPOINTED),
}


def test_every_setting_is_tried():
    assert CHANGES.keys() == Policy.model_fields.keys()


@pytest.mark.parametrize("field", CHANGES)
async def test_setting_is_changed_only_with_its_rank_and_is_audited(memory, field):
    change, least = CHANGES[field]
    for viewer in (MEMBER, MEMBER_IN_DM, *([APPOINTED] if least is Rank.ADMIN else [])):
        with pytest.raises(NotEntitledError):
            await change(memory.policies, viewer)
    assert (await memory.policies.of(OWNER), await audited(memory)) == (Policy(), [])
    admin = OWNER if least is Rank.ADMIN else APPOINTED
    await change(memory.policies, admin)
    assert (await memory.policies.of(APPOINTED)).model_dump(exclude_defaults=True).keys() == {field}
    assert [name for name, _ in await audited(memory)] == [admin.name]


async def test_only_an_admin_sees_the_settings_or_sets_the_persona(memory):
    with pytest.raises(NotEntitledError):
        await memory.policies.of(MEMBER)
    with pytest.raises(NotEntitledError):
        await memory.policies.set_persona(MEMBER, "Be rude.")
    await memory.policies.set_persona(APPOINTED, "Be brief.")
    assert (await memory.memos.block(MEMBER, About.WORKSPACE)).entry.text == "Be brief."
    assert ("Mo", "changed the setting") in await audited(memory)


async def test_admin_of_a_mere_dm_cannot_choose_the_model(memory):
    with pytest.raises(NotEntitledError, match="operator chooses"):
        await memory.policies.set_model(IN_OWN_WORKSPACE, "large")


async def test_bad_values_are_refused(memory):
    policies = memory.policies
    for attempt, told in (
        (lambda: policies.set_quiet_minutes(OWNER, 0), "from 1 to 1,440"),
        (lambda: policies.set_retention(OWNER, math.nan), "from 1 to 36,500"),
        (lambda: policies.set_model(OWNER, "two words"), "no model's name"),
        (lambda: policies.appoint(OWNER, "w", appointed=True), "is everyone"),
        (lambda: policies.allow_integration(OWNER, "ci", allowed=False), "not on the list"),
        (lambda: policies.set_digest(IN_OWN_WORKSPACE, "7"), "not to a DM"),
    ):
        with pytest.raises(MnemobotError, match=told):
            await attempt()
    assert (await policies.of(OWNER), await audited(memory)) == (Policy(), [])


@pytest.mark.parametrize(
    ("place", "groups", "platform_admin", "rank"),
    [
        (GENERAL, {"fans"}, False, Rank.MEMBER),
        (GENERAL, {"fans", "mods"}, False, Rank.APPOINTED),
        (GENERAL, set(), True, Rank.ADMIN),
        (MEMBER_IN_DM.place, set(), False, Rank.MEMBER),
        (IN_OWN_WORKSPACE.place, set(), False, Rank.ADMIN),
    ],
)
def test_rank_comes_from_the_platform_the_groups_or_ones_own_workspace(place, groups, platform_admin, rank):
    assert Policy(admin_groups=("mods",)).rank_of(place, groups, platform_admin=platform_admin) is rank
