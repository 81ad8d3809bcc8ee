import pytest

from memory.errors import MnemobotError, NotEntitledError
from tests.memory.api.viewers import APPOINTED, MEMBER, MEMBER_IN_DM, OWNER, audited


@pytest.mark.parametrize("admin", [APPOINTED, OWNER], ids=["appointed", "admin"])
async def test_only_an_admin_has_an_entry_written_rewritten_or_deleted(memory, scribe, admin):
    journal = memory.journal
    await scribe.hear("The kiln is fixed, and we can fire the mugs on Friday")
    scribe.propose(summary="Ana said that the kiln is fixed.")
    with pytest.raises(NotEntitledError):
        await journal.consolidate(MEMBER, 30)
    await journal.consolidate(admin, 30)
    (number,) = await journal.newest(MEMBER, None, limit=5)
    for viewer, told in ((MEMBER, "Only an admin"), (MEMBER_IN_DM, "no journal entry")):
        with pytest.raises(MnemobotError, match=told):
            await journal.rewrite(viewer, number, "Nothing happened.")
        with pytest.raises(MnemobotError, match=told):
            await journal.delete(viewer, number)
    await journal.rewrite(admin, number, "The kiln works.")
    assert await scribe.journal() == ["The kiln works."]
    await journal.delete(admin, number)
    assert await scribe.journal() == []
    done = ["had everything summarised", f"edited journal entry {number}", "deleted a journal entry"]
    assert await audited(memory) == [(admin.name, action) for action in done]
