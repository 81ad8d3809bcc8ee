"""What is stored, as far as one viewer may know of it."""

from collections.abc import Collection
from dataclasses import dataclass

from memory.records.entries import Entry, Kind, Place, Viewer
from memory.records.facts import Fact, Proposal
from memory.records.results import Erased
from memory.store import counts, people, places, proposals
from memory.store.counts import Counts
from memory.store.database import Database, Db


@dataclass(frozen=True)
class PersonalData:
    """One person's data. `entries` are the records that are neither facts nor proposals."""

    names: list[str]
    entries: list[Entry]
    facts: list[Fact]
    proposals: list[Proposal]


class Stats:
    """A count or a channel's name can betray a room too, so these follow the audience rule.

    Wherever a workspace may be None, that means all of them.
    """

    def __init__(self, db: Database) -> None:
        self._db = db

    async def channels(self, viewer: Viewer) -> list[Place]:
        """List the stored channels that a viewer can read."""
        return await self._db.read(lambda db: counts.channels(db, places.scope(db, viewer)))

    async def names(self, viewer: Viewer, ids: Collection[str]) -> dict[str, str]:
        """Return the name of each of these people whom the viewer can know to have been here."""
        return await self._db.read(lambda db: people.labels(db, places.scope(db, viewer), ids))

    async def called(self, viewer: Viewer, name: str) -> set[str]:
        """Return the people who have gone by a name where the viewer can read."""

        def find(db: Db) -> set[str]:
            scope = places.scope(db, viewer)
            named = [pair for pair in people.all_names(db, scope.workspace) if pair[1].casefold() == name.casefold()]
            return {person for person, spelt in named if people.known(db, scope, person, spelt)}

        return await self._db.read(find)

    async def counts(self, viewer: Viewer) -> Counts:
        """Count what is stored, and what waits."""
        return await self._db.read(lambda db: counts.readable(db, places.scope(db, viewer)))

    async def count_of_person(self, viewer: Viewer, workspace: str | None, person: str) -> Erased:
        """Count what forgetting a person would take."""
        return await self._db.read(lambda db: counts.of_person(db, places.scope(db, viewer), workspace, person))

    async def count_of_channel(self, viewer: Viewer, channel: str) -> Erased:
        """Count what erasing a channel would take."""
        return await self._db.read(lambda db: counts.of_channel(db, places.scope(db, viewer), channel))

    async def personal_data(self, viewer: Viewer, workspace: str | None) -> PersonalData:
        """Load the viewer's own data."""

        def load(db: Db) -> PersonalData:
            entries, facts = counts.personal_data(db, places.scope(db, viewer), workspace, viewer.user)
            within = [places.workspace_id(db, each) for each in {entry.place.workspace for entry in entries}]
            called = {name for each in within for person, name in people.all_names(db, each) if person == viewer.user}
            proposed = proposals.get(db, [entry.id for entry in entries if entry.kind is Kind.PROPOSAL])
            rest = [entry for entry in entries if entry.kind not in (Kind.FACT, Kind.PROPOSAL)]
            return PersonalData(sorted(called), rest, facts, proposed)

        return await self._db.read(load)
