"""A new workspace's welcome, and the choices that an admin makes in it."""

from collections.abc import Collection
from dataclasses import dataclass

from memory.api.base import Operations, Parts
from memory.api.policies import Policies
from memory.errors import MnemobotError
from memory.records.entries import Viewer
from memory.records.policy import Mode
from memory.records.rights import Rank
from memory.store import welcomes
from memory.store.database import read_by, write_by


@dataclass(frozen=True)
class Picks:
    """The ids in a welcome's pickers. A channel may be a category."""

    listening: Collection[str] = ()
    trusted_groups: Collection[str] = ()
    trusted_channels: Collection[str] = ()


class Welcomes(Operations):
    """Only `set_up` checks rights: the rest is for the bot itself."""

    claim = write_by(welcomes.claim)
    release = write_by(welcomes.release)
    is_done = read_by(welcomes.is_done)

    def __init__(self, parts: Parts, policies: Policies) -> None:
        super().__init__(parts)
        self._policies = policies

    async def set_up(self, viewer: Viewer, default: Mode, picked: Picks, shown: Picks) -> None:
        """Apply an admin's choices. Only what they were `shown` as picked, and took off, is given up."""
        viewer.rank.require(Rank.APPOINTED)
        policies = self._policies
        held = await policies.of(viewer)
        if viewer.place.workspace in picked.trusted_groups:
            raise MnemobotError("Nothing was changed: that role is everyone, so pick a narrower one to trust.")
        for channel in picked.listening:
            if not held.modes.get(channel, Mode.OFF).overhears:
                await policies.set_mode(viewer, channel, Mode.LISTEN)
        for channel in held.modes.keys() & {*shown.listening} - {*picked.listening}:
            if held.modes[channel].overhears:
                await policies.set_mode(viewer, channel, None)
        if default is not held.default_mode:
            await policies.set_default_mode(viewer, default)
        for trust, now, before, offered in (
            (policies.trust_group, picked.trusted_groups, held.trusted_groups, shown.trusted_groups),
            (policies.trust_channel, picked.trusted_channels, held.trusted_channels, shown.trusted_channels),
        ):
            for each in sorted({*now} - {*before} | {*before} & {*offered} - {*now}):
                await trust(viewer, each, trusted=each in now)
        await self._db.write(welcomes.finish, viewer.place.workspace)
