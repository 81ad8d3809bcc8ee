"""What waits for an admin, what was decided and done, and why."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from memory.api.base import Operations
from memory.errors import MnemobotError, NotEntitledError
from memory.records.audience import Scope
from memory.records.dreams import Dream, Step
from memory.records.entries import Entry, Kind, Viewer
from memory.records.facts import About, Fact, Outcome, Proposal, Verdict
from memory.records.pages import EVERYTHING, ListFilter
from memory.records.results import Action, Cited
from memory.records.rights import Rank
from memory.store import audit, dreams, erasure, handovers, marks, people, places, proposals, receipts, verdicts
from memory.store.database import Db, moment
from memory.text.secrets import storable


@dataclass(frozen=True)
class Unreported:
    """The waiting writes of which no digest has told."""

    oldest: list[Proposal]
    total: int
    last: int


class Review(Operations):
    """An admin sees, and decides, only what happened where they can read. Anyone may follow a readable source."""

    async def waiting(self, viewer: Viewer, write: int) -> Proposal:
        """Load a write that waits."""
        return await self._db.read(_waiting, viewer, write)

    async def accept(self, viewer: Viewer, write: int) -> Fact:
        """Store a waiting fact, with the audience of the place where it was proposed."""

        def accept(db: Db) -> Fact | None:
            proposal = _waiting(db, viewer, write)
            # What it would overrule may stand outside the DM of which alone a member is the admin.
            overruled = verdicts.overruling(db, places.scope(db, viewer), proposal, self._clock())
            if overruled and not viewer.is_admin:
                raise NotEntitledError("That would overrule an admin, so ask one to set the value.")
            if not handovers.is_handed_over(proposal):
                return verdicts.accept(db, proposal, overruled, self._clock())
            workspace = places.workspace_id(db, viewer.place.workspace)
            people.note_name(db, workspace, viewer.user, storable(viewer.name), self._clock())
            adopted = replace(
                proposal.verdict, claim=replace(proposal.verdict.claim, speaker=viewer.user, by_admin=True)
            )
            if fact := verdicts.accept(db, replace(proposal, verdict=adopted), overruled, self._clock()):
                erasure.erase(db, [proposal.id], self._clock())
                return fact
            raise MnemobotError(f"Write {write} cannot be yours: it was forgotten since, or you have opted out.")

        if not (fact := await self._db.write(accept)):
            raise MnemobotError(
                f"Write {write} is rejected instead: it was forgotten since, or its author has opted out."
            )
        await self._audit_fact(viewer, "accepted", fact)
        return fact

    async def accept_memo(self, viewer: Viewer, write: int, there: Viewer) -> Verdict:
        """Store a waiting memo. `there` is the viewer that everyone shares in the place where it was proposed."""

        def accept(db: Db) -> Verdict:
            proposal = _waiting(db, viewer, write)
            if proposal.verdict.claim.subject.about is About.WORKSPACE and not viewer.is_admin:
                raise NotEntitledError("Only one of the workspace's admins can accept that.")
            return verdicts.accept_memo(db, proposal, there, self._clock())

        verdict = await self._db.write(accept)
        await self._audit(viewer, f"accepted write {write}", place=there.place)
        return verdict

    async def reject(self, viewer: Viewer, write: int) -> None:
        """Turn a waiting write down."""

        def reject(db: Db) -> Proposal:
            proposal = _waiting(db, viewer, write)
            verdicts.decline(db, proposal)
            if handovers.is_handed_over(proposal):
                erasure.erase(db, [proposal.id], self._clock())
            return proposal

        proposal = await self._db.write(reject)
        claim = proposal.verdict.claim
        if handovers.is_handed_over(proposal):
            await self._audit(viewer, "turned down a fact that was handed over", place=proposal.place)
            await self._parts.upkeep.empty_log()
        else:
            detail = f"write:{write}" if claim.kind is Kind.FACT else ""
            action = "rejected a write to" if detail else f"rejected write {write}"
            await self._audit(viewer, action, person=claim.subject.person, detail=detail, place=proposal.place)

    async def write(self, viewer: Viewer, number: int) -> Proposal | None:
        """Load a write whatever became of it, if it is readable."""
        return next(
            iter(await self._read(viewer.as_admin(), lambda db, scope: proposals.get(db, [number], scope))), None
        )

    async def writes(
        self, viewer: Viewer, outcome: Outcome | None, wanted: ListFilter = EVERYTHING, *, limit: int, offset: int = 0
    ) -> list[Proposal]:
        """Load a page of the gate's verdicts, newest first."""
        return await self._read(viewer.as_admin(), proposals.newest, outcome, wanted, limit=limit, offset=offset)

    async def count_writes(self, viewer: Viewer, outcome: Outcome | None, wanted: ListFilter = EVERYTHING) -> int:
        """Count all that `writes` lists."""
        return await self._read(viewer.as_admin(), proposals.total, outcome, wanted)

    async def count_edits(self, viewer: Viewer, wanted: ListFilter = EVERYTHING) -> int:
        """Count all that `edits` lists."""
        return await self._read(viewer.as_admin(), audit.total, wanted, wide=viewer.is_admin)

    async def edits(
        self, viewer: Viewer, wanted: ListFilter = EVERYTHING, *, limit: int, offset: int = 0
    ) -> list[tuple[Action, str]]:
        """Load a page of edits and erasures, newest first, each with its actor's name."""

        def load(db: Db, scope: Scope) -> list[tuple[Action, str]]:
            actions = audit.newest(db, scope, wanted, wide=viewer.is_admin, limit=limit, offset=offset)
            # Whoever took a readable action may be named, though they have written nothing readable.
            names = people.current_names(db, scope.workspace, {action.actor for action in actions})
            return [(action, names.get(action.actor, action.actor)) for action in actions]

        return await self._read(viewer.as_admin(), load)

    async def note_file_edit(self, viewer: Viewer, block: str) -> None:
        """Record that the persona or a charter was edited in a file."""
        viewer.rank.require(Rank.ADMIN)
        await self._audit(viewer, f"edited the {block} in a file")

    async def cite(self, viewer: Viewer, ids: Iterable[int]) -> list[Fact | Cited]:
        """Load the readable ones of some records, in the order given, each with its source."""
        return await self._read(viewer, receipts.cite, list(ids))

    async def behind_last_reply(self, viewer: Viewer) -> tuple[Entry | None, list[Fact | Cited]]:
        """Load the bot's last reply in the viewer's place, and the memories that it was written with."""

        def load(db: Db, scope: Scope) -> tuple[Entry | None, list[Fact | Cited]]:
            reply = receipts.last_reply(db, scope, viewer.place)
            return reply, receipts.cite(db, scope, receipts.prompt_of(db, reply)) if reply else []

        return await self._read(viewer, load)

    async def dreams(self, viewer: Viewer, *, limit: int, offset: int = 0) -> list[Dream]:
        """List a page of the workspace's dreams, newest first."""
        return await self._db.read(dreams.newest, _workspace_of_admin(viewer), limit=limit, offset=offset)

    async def dream(self, viewer: Viewer, number: int) -> Dream:
        """Load one of the workspace's dreams."""
        if found := await self._db.read(dreams.newest, _workspace_of_admin(viewer), limit=1, number=number):
            return found[0]
        raise MnemobotError(f"There is no dream {number}: /memory-admin dreams lists them.")

    async def dream_steps(self, viewer: Viewer, dream: Dream) -> list[Step]:
        """List what a dream did, as far as the viewer may be shown it."""
        viewer.rank.require(Rank.APPOINTED)
        return await self._read(viewer, dreams.steps, dream)

    async def dream_now(self, viewer: Viewer) -> Dream | None:
        """Dream in the workspace. None if there was nothing to do."""
        return await self._parts.dreamer.dream(_workspace_of_admin(viewer))

    async def undo_dream(self, viewer: Viewer, number: int) -> None:
        """Take back all that a dream did."""
        await self._parts.dreamer.undo(viewer.place.workspace, await self.dream(viewer, number))
        await self._audit(viewer, f"undid dream {number}", wide=True)

    async def unreported(self, viewer: Viewer, limit: int) -> Unreported:
        """Find what a digest in the viewer's place has to tell."""

        def find(db: Db, scope: Scope) -> Unreported:
            ids = verdicts.waiting_after(db, scope, int(marks.number(db, _mark("after", viewer)) or 0))
            return Unreported(proposals.get(db, ids[:limit], scope), len(ids), max(ids, default=0))

        return await self._read(viewer, find)

    async def reported_at(self, viewer: Viewer) -> datetime | None:
        """Return when a digest was last tried in the viewer's place."""
        seconds = await self._db.read(marks.number, _mark("at", viewer))
        return None if seconds is None else moment(seconds)

    async def note_reported(self, viewer: Viewer, last: int | None) -> None:
        """Note that a digest told of the writes up to `last` or, given None, is being tried."""

        def note(db: Db) -> None:
            marks.set_mark(db, _mark("at", viewer), self._clock().timestamp())
            if last:
                marks.set_mark(db, _mark("after", viewer), last)

        await self._db.write(note)


def _waiting(db: Db, viewer: Viewer, write: int) -> Proposal:
    if proposal := verdicts.waiting(db, places.scope(db, viewer.as_admin()), write):
        return proposal
    raise MnemobotError(f"No write {write} is waiting: /memory-admin review lists those that are.")


def _workspace_of_admin(viewer: Viewer) -> str:
    viewer.rank.require(Rank.APPOINTED)
    return viewer.place.workspace


def _mark(name: str, viewer: Viewer) -> str:
    return f"digest {name} {viewer.place.workspace} {viewer.place.channel}"
