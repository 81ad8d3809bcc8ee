"""A viewer of each rank, for the tests that call operations with no command in between."""

from memory.records.entries import Viewer, Visibility
from memory.records.rights import Rank
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, dm, place

MEMBER = Viewer(GENERAL, ANA.id, name=ANA.name)
OTHER_MEMBER = Viewer(GENERAL, BO.id, name=BO.name)
APPOINTED = Viewer(GENERAL, "u-mo", rank=Rank.APPOINTED, name="Mo")
OWNER = Viewer(GENERAL, ADMIN.id, rank=Rank.ADMIN, name=ADMIN.name)
MEMBER_IN_DM = Viewer(dm(ANA), ANA.id, alone=True, name=ANA.name)
# A DM that is a workspace of its own, where everyone has an admin's rank.
IN_OWN_WORKSPACE = Viewer(place("7", Visibility.DM, workspace="dm-7"), ANA.id, True, rank=Rank.ADMIN, name=ANA.name)


async def audited(memory, viewer=OWNER):
    """The name of each actor with what they did, oldest first."""
    return [(name, action.action) for action, name in reversed(await memory.review.edits(viewer, limit=50))]
