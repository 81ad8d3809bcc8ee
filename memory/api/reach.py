"""The two ways between a member's DM and the rest: their facts going out, and their questions about a community."""

from dataclasses import replace

from memory.api.base import Operations
from memory.errors import MnemobotError, NotEntitledError
from memory.records.entries import Audience, Place, Viewer, Visibility
from memory.records.facts import WITHHELD, Change, Fact, holding, same_value
from memory.records.keys import normalise
from memory.store import erasure, facts, places, tombstones
from memory.store.database import Db

_GONE = "That fact is gone. /memory show lists those that I have."


class Reach(Operations):
    """Only a member can widen what they said in their DM. No admin can do it for them."""

    async def choices(self, viewer: Viewer, key: str | None = None) -> list[Fact]:
        """List the viewer's facts that are used everywhere, and those of their DM that could be."""
        versions = await self._read(viewer, facts.stated_in_dms, viewer.user, key and normalise(key))
        wide = [fact for fact in versions if fact.everywhere]
        held = holding((fact for fact in versions if not fact.everywhere), now=self._clock())
        private = [fact for fact in held if not any(_same(fact, other) for other in wide)]
        return sorted([*wide, *private], key=lambda fact: (fact.claim.key, fact.id))

    async def use_everywhere(self, viewer: Viewer, number: int) -> Fact:
        """Have one value from the viewer's DM used wherever they are, without its quote. A sensitive one is refused."""
        fact = await self._chosen(viewer, number)
        if fact.everywhere:
            return fact
        screening = await self._parts.screen(viewer, fact.claim.key, fact.claim.value)
        if screening.unread:
            raise MnemobotError("I cannot check that fact right now, so it stays in your DM. Try again in a while.")
        if reason := next((reason for reason in WITHHELD if reason in screening.found), None):
            raise NotEntitledError(f"That stays in your DM, since it looks like {reason}.")
        await self._db.write(self._widen, fact)
        return fact

    async def keep_to_dm(self, viewer: Viewer, number: int) -> Fact:
        """Take back a value that was used everywhere. It stays in the DM."""
        fact = await self._chosen(viewer, number)
        if fact.everywhere:
            await self._parts.erasure.records([fact.id])
        return fact

    async def communities(self, viewer: Viewer) -> list[str]:
        """List the workspaces that take questions from the viewer's DM, for the platform to prove that they belong."""
        if not viewer.place.is_own_workspace:
            return []
        return await self._db.read(places.open_to_dms, viewer.place.platform, viewer.user)

    async def visitor(self, viewer: Viewer, workspace: str, name: str, proved: Audience) -> Viewer:
        """Return the viewer who reads, from their DM, what they were just `proved` to read in a workspace."""
        if not (viewer.place.is_own_workspace and (await self._parts.workspaces.policy(workspace)).dm_questions):
            raise NotEntitledError("That server takes no questions from DMs: ask me there.")
        # In no channel, since being in one is proof of reading it.
        place = Place(workspace, "", visibility=Visibility.PRIVATE, name=name, platform=viewer.place.platform)
        return replace(viewer.as_member(), place=place, alone=True, audience=proved)

    async def _chosen(self, viewer: Viewer, number: int) -> Fact:
        if found := next((fact for fact in await self.choices(viewer) if fact.id == number), None):
            return found
        raise MnemobotError(_GONE)

    def _widen(self, db: Db, fact: Fact) -> None:
        claim, home, now = fact.claim, places.find(db, fact.place), self._clock()
        if tombstones.opted_out(db, fact.place.workspace, claim.speaker):
            raise MnemobotError("You have opted out, so I store nothing more of yours: /memory opt-in ends that.")
        # It may have been erased or edited while the model read it.
        if home is None or [each.claim.value for each in facts.get(db, [fact.id])] != [claim.value]:
            raise MnemobotError(_GONE)
        wide = [each for each in facts.everywhere(db, home.workspace, claim.subject) if each.everywhere]
        of_key = [each for each in wide if each.claim.key == claim.key]
        if replaced := [each.id for each in of_key if claim.change is Change.SET or _same(each, fact)]:
            erasure.erase(db, replaced, now)
        facts.use_everywhere(db, home, fact, now)


def _same(one: Fact, other: Fact) -> bool:
    return one.claim.key == other.claim.key and same_value(one.claim.value, other.claim.value)
