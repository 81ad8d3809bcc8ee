"""Learning channels' histories: starting, following and stopping it, and taking what a platform reads."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from memory.api.base import Operations
from memory.errors import MnemobotError, NotEntitledError
from memory.records.entries import Message, Place, Viewer, Visibility
from memory.records.learning import BUDGET_SHARE, Part, Progress, Size, Source, Stage
from memory.records.rights import Rank
from memory.records.trust import Endorsement
from memory.store import endorsements, forgotten_values, learning, messages, places
from memory.store.database import Db, moment, write_by
from memory.text.secrets import prepared


class Learning(Operations):
    """The methods that take a viewer are for admins, and reach only the channels that the admin can read."""

    note_told = write_by(learning.note_told)

    async def allowed(self, viewer: Viewer, channels: Sequence[Place]) -> list[Place]:
        """Pick the channels that a viewer may have learned. If that is none of them, say why."""
        viewer.rank.require(Rank.APPOINTED)
        policy = await self._parts.workspaces.policy(viewer.place.workspace)
        channels = [replace(place, thread="", private_thread=False) for place in channels]
        shared = [place for place in channels if place.visibility is not Visibility.DM]
        if channels and not shared:
            raise MnemobotError("I keep all that is said in a DM already. Name a channel instead.")
        readable = [place for place in shared if _can_read(viewer, place)]
        if not readable:
            raise NotEntitledError("I learn only a channel whose history both you and I can read: check our access.")
        if not (chosen := [place for place in readable if not policy.is_off(place)]):
            raise MnemobotError("I am switched off there: first give it another mode with /memory-admin channel.")
        return chosen

    async def earliest(self, viewer: Viewer, since: datetime | None) -> datetime:
        """Return how far back learning would go, which the workspace's retention limits."""
        kept = await self._db.read(learning.kept_since, viewer.place.workspace, self._clock())
        return max(kept, since or kept)

    async def waiting(self, viewer: Viewer, channels: Sequence[Place], since: datetime) -> Size:
        """Measure the history that is stored already, as by an import, and would be distilled too."""
        viewer.rank.require(Rank.APPOINTED)
        return await self._read(viewer, learning.waiting, [place.channel for place in channels], since)

    @property
    def daily_tokens(self) -> int:
        """The tokens of a day after which learning waits for the next, or 0 if there is no budget."""
        limits = self._parts.limits
        return int(min(filter(None, (limits.daily_tokens, limits.workspace_daily_tokens)), default=0) * BUDGET_SHARE)

    async def start(
        self, viewer: Viewer, channels: Sequence[Place], since: datetime | None, sources: Sequence[Source] = (*Source,)
    ) -> list[Place]:
        """Begin the `allowed` channels, and return those that were not under way. Without `sources`, read nothing."""
        chosen, now = await self.allowed(viewer, channels), self._clock()
        begun = await self._db.write(
            lambda db: [place for place in chosen if learning.start(db, place, sources, since or moment(0), now)]
        )
        for place in begun:
            await self._audit(viewer, "started learning the history", place=place)
        return begun

    async def stop(self, viewer: Viewer, channels: Collection[str] | None = None) -> list[Place]:
        """Stop some channels or all, and return those that were under way. What has been read stays."""
        running = [each.place for each in await self.progress(viewer) if each.running]
        chosen = [
            place for place in running if channels is None or not {place.channel, place.category}.isdisjoint(channels)
        ]
        for place in chosen:
            await self._db.write(learning.stop, place)
            await self._audit(viewer, "stopped learning the history", place=place)
        return chosen

    async def progress(self, viewer: Viewer) -> list[Progress]:
        """Say how each channel stands that was ever begun, the latest first."""
        viewer.rank.require(Rank.APPOINTED)
        spent = viewer.place.workspace in await self._parts.budgets.deferred(BUDGET_SHARE)
        found = await self._db.read(lambda db: learning.progress(db, places.settings_scope(db, viewer)))
        return [replace(each, waits_for_budget=spent and each.stage is Stage.LEARNING) for each in found]

    async def next_parts(self, platform: str, serves: Callable[[str], bool], limit: int) -> list[Part]:
        """List what a process should read next, one part a workspace. A channel that is switched off is stopped."""
        while True:
            parts = await self._db.quick_read(learning.next_parts, platform, serves, limit, self._clock())
            policy = self._parts.workspaces.policy
            if not (off := [part for part in parts if (await policy(part.place.workspace)).is_off(part.place)]):
                return parts
            await self._db.write(learning.stop, off[0].place)

    async def take(
        self,
        part: Part,
        said: Sequence[Message],
        *,
        mentions: Mapping[str, Collection[str]],
        pinned: Collection[str],
        threads: Collection[str],
        cursor: str | None,
        with_files: Collection[str] = (),
    ) -> set[str]:
        """Store a page and move on to the `cursor`, in one transaction. Return the ids of the messages that are new.

        While any of those is `with_files`, the page waits for `advance`, and after a restart they count as new again.
        """

        def store(db: Db) -> set[str]:
            workspace, now = part.place.workspace, self._clock()
            channel = learning.channel_of(db, part)
            if channel is None or places.policy(db, workspace).is_off(part.place):
                return set()
            kept, new = learning.kept_since(db, workspace, now), set()
            for message in sorted((each for each in said if each.time >= kept), key=lambda each: each.time):
                text = message.text
                # Only the platform knows whom a mention means. The log masks the rest.
                if named := mentions.get(message.id):
                    text = forgotten_values.masked(db, workspace, text, message.author, message.time, named)
                # Nothing in it is a request any more.
                old = prepared(replace(message, text=text, addressed=False))
                if messages.add(db, [old], self._parts.quiet_seconds, live=False, paged=True).stored:
                    new.add(message.id)
            for message_id in pinned:
                endorsements.put_on_message(db, part.place, message_id, Endorsement.PINNED)
            in_order = part.source is Source.MESSAGES and not part.place.thread
            learning.note_page(db, channel, len(new), min((each.time for each in said if in_order), default=None))
            if not (owed := learning.owe_files(db, part, new, with_files)):
                learning.advance(db, part, cursor, threads, now)
            return new | owed

        return await self._db.write(store)

    async def advance(self, part: Part, cursor: str | None, threads: Collection[str]) -> None:
        """Move on from a page whose files have been read."""
        await self._db.write(learning.advance, part, cursor, threads, self._clock())

    async def fail(self, part: Part, error: str) -> None:
        """Have a part that could not be read tried again later. After many tries it is given up."""
        await self._db.write(learning.fail, part, error, self._clock())


def _can_read(viewer: Viewer, place: Place) -> bool:
    """Being in a channel does not prove the right to its history, unless there is no platform to ask."""
    if place.workspace != viewer.place.workspace:
        return False
    if viewer.audience is not None:
        return place.channel in viewer.audience.channels
    return place.channel == viewer.place.channel or place.visibility is Visibility.PUBLIC
