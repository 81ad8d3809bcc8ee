"""Looking over a text that someone typed in a command."""

from dataclasses import dataclass

from memory.llm.model import Job, Purpose
from memory.records import Viewer
from memory.store import places
from memory.store.database import Database
from memory.write.checks import Screening
from memory.write.reading import Reader


@dataclass(frozen=True)
class Screen:
    """Asks the workspace's model. With that down or out of budget nothing is found, so that commands still work."""

    db: Database
    reader: Reader

    async def __call__(self, viewer: Viewer, key: str, text: str) -> Screening:
        workspace = viewer.place.workspace
        policy = await self.db.read(places.policy, workspace)
        return await self.reader.screen(Job(Purpose.CHECK, workspace, viewer.user, policy.model), key, text)
