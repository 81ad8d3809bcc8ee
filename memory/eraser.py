"""Every way in which something is forgotten."""

from collections.abc import Collection

from memory.clock import Clock
from memory.facts import Fact
from memory.log import prepared
from memory.records import Message
from memory.store import consent, erasure, tombstones
from memory.store.database import Database
from memory.store.erasure import Toll
from memory.upkeep import Upkeep


class Eraser:
    """When a method returns, the text is in no file, unless another process's long read holds the log open.

    Wherever a workspace may be None, that means all of them.
    """

    def __init__(self, db: Database, upkeep: Upkeep, clock: Clock) -> None:
        self._db = db
        self._upkeep = upkeep
        self._clock = clock

    async def messages(self, workspace: str, channel: str, ids: Collection[str]) -> Toll:
        """Erase messages. `channel` may be their thread's id."""
        return await self._tidied(await self._db.write(erasure.delete_messages, workspace, channel, ids, self._clock()))

    async def edit(self, message: Message) -> None:
        """Erase a stored message's old text, and have the new one read afresh."""
        if await self._db.write(erasure.edit_message, prepared(message), self._clock()):
            await self._upkeep.empty_log()

    async def records(self, ids: Collection[int]) -> Toll:
        """Erase records of any kind by the store's ids."""
        return await self._tidied(await self._db.write(erasure.erase, ids, self._clock()))

    async def facts(self, versions: Collection[Fact]) -> Toll:
        """Erase versions of facts, and mask their values wherever they were carried."""
        return await self._tidied(await self._db.write(erasure.forget_key, versions, self._clock()))

    async def place(self, workspace: str, channel: str | None, *, deleted: bool) -> Toll:
        """Erase a channel, a thread or, given None, the workspace. Unless it was `deleted`, its settings stay."""
        toll = await self._db.write(erasure.forget_place, workspace, channel, self._clock(), deleted=deleted)
        return await self._tidied(toll)

    async def preview(self, workspace: str | None, person: str) -> Toll:
        """Count what forgetting a person would take."""
        return await self._db.read(erasure.preview_person, workspace, person)

    async def person(self, workspace: str | None, person: str) -> Toll:
        """Erase all that a person wrote and every fact about them, and sweep the files at once."""
        toll = await self._db.write(erasure.forget_person, workspace, person, self._clock())
        await self._upkeep.sweep()
        return toll

    async def opt_out(self, workspace: str | None, person: str) -> None:
        """Store nothing more of a person's."""
        await self._db.write(consent.opt_out, workspace, person)

    async def opt_in(self, workspace: str | None, person: str) -> bool:
        """End an opt-out, and tell whether there was one."""
        return await self._db.write(consent.opt_in, workspace, person, self._clock())

    async def opted_out(self, workspace: str, person: str) -> bool:
        """Tell whether a person has opted out."""
        return await self._db.read(tombstones.opted_out, workspace, person)

    async def _tidied(self, toll: Toll) -> Toll:
        await self._upkeep.empty_log()
        self._upkeep.worker.wake()
        return toll
