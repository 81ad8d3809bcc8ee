"""Workspaces: their settings, channels and people."""

from collections.abc import Callable, Iterable
from datetime import datetime

from memory.api.listeners import Listener
from memory.api.upkeep import Upkeep
from memory.records.entries import Place
from memory.records.policy import Policy
from memory.store import episodes, marks, people, places
from memory.store.database import Database, Db, moment, read_by, write_by
from memory.store.groups import Groups


class Workspaces:
    """What is known of each workspace apart from its memories, for the bot itself and the operator."""

    all = read_by(places.workspaces)
    channels = read_by(places.channels)
    describe = write_by(places.update)
    renumber = write_by(places.renumber)
    set_listening = write_by(places.set_listening)

    def __init__(self, db: Database, upkeep: Upkeep, quiet_seconds: float) -> None:
        self._db = db
        self._upkeep = upkeep
        self._standings = Groups[Place, places.Standing](lambda wanted: db.quick_read(places.standings, wanted))
        self.default_quiet_seconds = quiet_seconds

    async def policy(self, workspace: str) -> Policy:
        """Return a workspace's settings."""
        return await self._db.quick_read(places.policy, workspace)

    async def change_policy(self, workspace: str, change: Callable[[Policy], Policy]) -> Policy:
        """Change a workspace's settings, with effect at once."""

        def apply(db: Db) -> Policy:
            chosen = change(places.policy(db, workspace))
            places.set_policy(db, workspace, chosen)
            episodes.retime(db, self.default_quiet_seconds)
            return chosen

        chosen = await self._db.write(apply)
        self._upkeep.expire_soon()
        return chosen

    async def review_if_new(self, workspace: str, platform: str) -> Policy | None:
        """Turn `review-changes` on in a workspace that no platform has served yet, and return its settings if so."""

        def begin(db: Db) -> Policy:
            if places.is_new(db, workspace):
                places.set_policy(
                    db, workspace, places.policy(db, workspace).model_copy(update={"review_changes": True})
                )
                places.set_platform(db, workspace, platform)
            return places.policy(db, workspace)

        return await self._db.write(begin) if await self._db.quick_read(places.is_new, workspace) else None

    async def standing(self, place: Place) -> places.Standing:
        """Look up what decides the fate of a message in a place."""
        return await self._standings.run(place)

    async def names(self, workspace: str, ids: Iterable[str]) -> dict[str, str]:
        """Return the latest name of each of these people who has one."""
        return await self._db.read(lambda db: people.current_names(db, places.workspace_id(db, workspace), ids))

    async def called(self, workspace: str, name: str) -> list[str]:
        """List the people who have gone by a name."""
        named = await self._db.read(lambda db: people.all_names(db, places.workspace_id(db, workspace)))
        return sorted({person for person, known in named if known.casefold() == name.casefold()})

    async def dms_of(self, workspace: str, person: str) -> list[str]:
        """List the channels that are a person's own DM."""
        stored = await self._db.read(lambda db: places.stored_channels(db, places.workspace_id(db, workspace)))
        return [each.channel for each in stored if each.owner == person]

    async def heard_until(self, platform: str) -> dict[str, datetime]:
        """Return the time up to which nothing was missed, for each share of a platform that has been served."""
        noted = await self._db.read(marks.named_below, f"heard {platform}")
        return {share: moment(float(seconds)) for share, seconds in noted.items()}

    async def set_heard(self, platform: str, until: datetime, share: str = "") -> None:
        """Note that nothing on a platform, or in a share of its workspaces, was missed up to a time."""
        await self._db.append((), marks.set_mark, f"heard {platform} {share}".strip(), until.timestamp())

    def listener(self, workspace: str) -> Listener | None:
        """Become one of the processes that hear a workspace's events. None where there can be no others."""
        return Listener(self._db, workspace) if self._db.processes.is_shared else None

    async def belongs_to(self, platform: str, bot: str) -> bool:
        """Tell whether a bot account is the first that served this store on a platform, as it is if none has."""

        def claim(db: Db) -> bool:
            first = marks.mark(db, f"bot {platform}") or bot
            marks.set_mark(db, f"bot {platform}", first)
            return bool(first == bot)

        return await self._db.write(claim)
