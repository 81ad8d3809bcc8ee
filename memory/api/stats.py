"""What is stored, as far as one viewer may know of it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, date, timedelta

from memory.api.base import Operations
from memory.llm.client import ModelClient
from memory.records.audience import Scope
from memory.records.entries import Place, Viewer, Visibility
from memory.records.rights import Rank
from memory.records.storage import Spent
from memory.store import counts, people, places, usage
from memory.store.counts import Counts
from memory.store.database import Db
from memory.text.secrets import storable


class Stats(Operations):
    """A count or a name can betray a private channel too, so these follow the audience rule."""

    async def channels(self, viewer: Viewer) -> list[Place]:
        """List the stored channels that a viewer can read."""
        return await self._read(viewer, counts.channels)

    async def channel_names(self, viewer: Viewer) -> dict[str, str]:
        """Name the stored channels that a viewer can read, by id. A DM is no channel."""
        return await self._read(viewer, counts.channel_names)

    async def names(self, viewer: Viewer, ids: Collection[str]) -> dict[str, str]:
        """Return the name of each of these people whom the viewer can know to have been here."""
        return await self._read(viewer, people.labels, ids)

    async def called(self, viewer: Viewer, name: str) -> set[str]:
        """Return the people who have gone by a name where the viewer can read."""

        def find(db: Db, scope: Scope) -> set[str]:
            named = people.called(db, scope.workspace, storable(name))
            return {person for person, spelt in named if people.known(db, scope, person, spelt)}

        return await self._read(viewer, find)

    async def feeding(self, viewer: Viewer, there: Viewer) -> list[Place]:
        """List, for an admin who can read them, the other channels whose memory feeds the place that `there` shares."""
        viewer.rank.require(Rank.APPOINTED)
        readable = {place.channel for place in (*await self.channels(viewer), viewer.place)} - {there.place.channel}
        return [
            each
            for each in await self.channels(there)
            if each.channel in readable and each.visibility is not Visibility.DM
        ]

    async def counts(self, viewer: Viewer) -> Counts:
        """Count what is stored, and what waits, for an admin."""
        found = await self._read(viewer.as_admin(), counts.readable)
        # The error may name the operator's server.
        return found if viewer.runs_a_community else replace(found, backlog=replace(found.backlog, last_error=""))

    async def spent(self, viewer: Viewer, days: int) -> list[Spent]:
        """Total the model's calls for an admin. A cost reveals no content, so it is the whole workspace's."""
        viewer.rank.require(Rank.APPOINTED)
        first = self._clock().astimezone(UTC).date() - timedelta(days=days - 1)
        return await self._db.read(usage.by_purpose, viewer.place.workspace, first)

    async def tokens_by_day(self, viewer: Viewer, since: date) -> dict[date, Counter[str]]:
        """Total, for an admin, the whole workspace's tokens of each day in UTC, by purpose."""
        viewer.rank.require(Rank.APPOINTED)
        return await self._db.read(usage.by_day, viewer.place.workspace, since)

    async def growth(self, viewer: Viewer, since: date) -> dict[date, Counter[str]]:
        """Count, for an admin, the readable messages, facts and journal entries of each day in UTC."""
        viewer.rank.require(Rank.APPOINTED)
        return await self._read(viewer, counts.by_day, since)

    async def model_quirks(self, viewer: Viewer) -> dict[str, list[str]]:
        """Tell an admin what is known of the models that serve their workspace, and of none that another has chosen."""
        viewer.rank.require(Rank.APPOINTED)
        model = self._parts.model
        if not isinstance(model, ModelClient):
            return {}
        used = {*model.configured(), (await self._db.read(places.policy, viewer.place.workspace)).model}
        # Until a server has named its one model, `name` is empty.
        return {name: quirks for name, quirks in model.learned().items() if name in used or not model.name}
