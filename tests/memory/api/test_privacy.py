from dataclasses import replace

import pytest

from memory.errors import NotEntitledError
from memory.records.entries import Message
from tests.memory.api.viewers import APPOINTED, IN_OWN_WORKSPACE, MEMBER, MEMBER_IN_DM, OTHER_MEMBER, OWNER, audited
from tests.standins.platform import ANA, BO, GENERAL


@pytest.fixture
async def said(memory, clock):
    message = Message(GENERAL, "m1", ANA.id, clock(), "The kiln is fixed", ANA.name)
    await memory.messages.add([message, replace(message, place=MEMBER_IN_DM.place)], live=True)
    return message


async def is_stored(memory, place=GENERAL):
    return await memory.messages.find(place, "m1") is not None


@pytest.mark.parametrize("viewer", [MEMBER, APPOINTED, OWNER], ids=["author", "appointed", "admin"])
async def test_message_is_forgotten_by_its_author_or_an_admin(memory, said, viewer):
    for claimed in (said, replace(said, author=BO.id)):
        with pytest.raises(NotEntitledError, match="Only its author"):
            await memory.privacy.forget_message(OTHER_MEMBER, claimed)
    assert (await memory.privacy.forget_message(viewer, said)).messages == 1
    assert (await is_stored(memory), await audited(memory)) == (False, [(viewer.name, "forgot a message")])


@pytest.mark.usefixtures("said")
@pytest.mark.parametrize(
    ("what", "target", "action"), [("member", ANA.id, "purged a member"), ("channel", "general", "purged")]
)
async def test_only_one_of_the_workspaces_own_admins_purges(memory, what, target, action):
    preview, purge = getattr(memory.privacy, f"preview_purge_{what}"), getattr(memory.privacy, f"purge_{what}")
    for viewer, told in ((MEMBER, "Only an admin"), (APPOINTED, "An appointed admin"), (MEMBER_IN_DM, "only this DM")):
        for attempt in (preview, purge):
            with pytest.raises(NotEntitledError, match=told):
                await attempt(viewer, target)
    assert (await preview(OWNER, target)).messages == 1
    await purge(OWNER, target)
    assert (await is_stored(memory), await audited(memory)) == (False, [("Ada", action)])


@pytest.mark.usefixtures("said")
async def test_member_purges_their_own_dm_and_no_admin_hears_of_it(memory):
    await memory.privacy.purge_channel(MEMBER_IN_DM, MEMBER_IN_DM.place.channel)
    assert (await is_stored(memory, MEMBER_IN_DM.place), await is_stored(memory)) == (False, True)
    assert (await audited(memory, MEMBER_IN_DM), await audited(memory)) == ([("Ana", "purged")], [])


@pytest.mark.usefixtures("said")
async def test_audit_of_being_forgotten_names_nobody(memory):
    assert (await memory.privacy.export(OTHER_MEMBER)).entries == []
    assert (await memory.privacy.export(MEMBER)).entries
    await memory.privacy.forget_me(MEMBER)
    assert (await is_stored(memory), await audited(memory)) == (False, [("", "asked to be forgotten")])


@pytest.mark.parametrize(("viewer", "elsewhere"), [(MEMBER, False), (IN_OWN_WORKSPACE, True)])
async def test_opt_out_reaches_every_workspace_only_from_a_dm_that_belongs_to_none(memory, viewer, elsewhere):
    await memory.privacy.opt_out(viewer)
    assert [await memory.erasure.opted_out(each, ANA.id) for each in ("w", "other")] == [True, elsewhere]
    assert await memory.privacy.opt_in(viewer)
