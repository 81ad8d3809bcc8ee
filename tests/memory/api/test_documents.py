from dataclasses import replace

import pytest

from bot.protocol.events import stored_text
from memory.errors import MnemobotError, NotEntitledError
from memory.records.documents import Contents, Passage
from tests.memory.api.viewers import APPOINTED, MEMBER, OTHER_MEMBER, OWNER, audited
from tests.standins.platform import SECRET

RULES = Contents("rules.txt", [Passage("line 1", "Clean the kiln after each firing.")])


@pytest.mark.parametrize("viewer", [MEMBER, APPOINTED, OWNER], ids=["sharer", "appointed", "admin"])
async def test_document_is_removed_by_whoever_shared_it_or_an_admin(memory, scribe, viewer):
    await memory.documents.share(await scribe.hear(stored_text("Here", [RULES.name], ())), RULES)
    with pytest.raises(NotEntitledError, match="Only whoever shared"):
        await memory.documents.remove(OTHER_MEMBER, RULES.name)
    await memory.documents.remove(viewer, RULES.name)
    assert (await memory.documents.all(), await audited(memory)) == ([], [(viewer.name, "removed a document")])


async def test_admin_removes_no_document_that_they_cannot_read(memory):
    await memory.documents.add(SECRET, RULES)
    with pytest.raises(MnemobotError, match="You can read no document"):
        await memory.documents.remove(OWNER, RULES.name)
    await memory.documents.remove(replace(OWNER, place=SECRET), RULES.name)
    assert await audited(memory) == []
