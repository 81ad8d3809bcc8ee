"""One bot as several processes: which servers are each one's, and where its store is."""

import math
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Self

from bot.protocol.shares import WHOLE
from memory.errors import MnemobotError
from memory.records.storage import DATABASE_FILE

_FOLDER = re.compile(r"shard-(\d+)-of-(\d+)")


@dataclass(frozen=True, order=True)
class Shard:
    """A share of the bot's Discord servers. Shard 0 also has the DMs and, on SQLite, every other platform."""

    number: int = 0
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `number/count`."""
        number, count = map(int, text.split("/"))
        if not 0 <= number < count:
            raise ValueError
        return cls(number, count)

    def __str__(self) -> str:
        return f"shard {self.number}/{self.count}" if self.count > 1 else "the unsharded store"

    def home_of(self, workspace: str) -> int:
        """Return the number of a workspace's shard. A server's id is a number, and Discord shards by its time."""
        return (int(workspace) >> 22) % self.count if workspace.isdecimal() else 0

    def serves(self, workspace: str) -> bool:
        """Tell whether a workspace's events come here."""
        return self.home_of(workspace) == self.number

    @property
    def name(self) -> str:
        """Its name as a share of the platform."""
        return f"{self.number}/{self.count}" if self.count > 1 else WHOLE

    def covering(self, names: Iterable[str]) -> list[list[str]]:
        """Group by their count the named shards that have servers in common with this one.

        A count that lacks one of those is left out, unless all do, and some servers have thus never been heard.
        """
        groups: dict[int, list[str]] = {}
        for name in names:
            other = self.parse(name or "0/1")
            if (other.number - self.number) % math.gcd(other.count, self.count) == 0:
                groups.setdefault(other.count, []).append(name)
        whole = [group for count, group in groups.items() if len(group) * math.gcd(count, self.count) == count]
        return whole or ([list(chain(*groups.values()))] if groups else [])

    def require_served(self, workspaces: Iterable[str]) -> None:
        """Refuse another shard's history, which here no question would find and no deletion would reach."""
        for workspace in workspaces:
            if not self.serves(workspace):
                raise MnemobotError(
                    f"Workspace {workspace} is not served by {self}: import it on its own, with "
                    f"MNEMOBOT_DISCORD_SHARD={self.home_of(workspace)}/{self.count}."
                )

    def folder(self, root: Path) -> Path:
        """The count is in the name, since a store opened under another count would see its servers as left."""
        return root / f"shard-{self.number}-of-{self.count}" if self.count > 1 else root

    def root(self, folder: Path) -> Path:
        """Return the folder that all shards share, given this one's own."""
        return folder.parent if self.count > 1 else folder

    def has_store(self, root: Path) -> bool:
        """Tell whether this shard has a store below the folder that all share."""
        return os.access(self.folder(root) / DATABASE_FILE, os.F_OK)

    def others(self, root: Path) -> list["Shard"]:
        """List the other shards of this count, found or not, and any stores that remain from another count."""
        return sorted({*(Shard(number, self.count) for number in range(self.count)), *_stored(root)} - {self})

    def require_own_store(self, root: Path) -> None:
        """Refuse to start with an empty memory beside the full one of another count."""
        found = _stored(root)
        if self not in found and (earlier := next((shard for shard in found if shard.count != self.count), None)):
            raise MnemobotError(
                f"There is no store in {self.folder(root)}, but {earlier.folder(root)} has one for another number of "
                "shards: set MNEMOBOT_DISCORD_SHARD to match it, or move the memory over as "
                "docs/running/scaling.md says."
            )


def _stored(root: Path) -> list[Shard]:
    """List the shards that have a store below a folder."""
    named = (_FOLDER.fullmatch(folder.name) for folder in root.glob("shard-*"))
    shards = [Shard(), *(Shard(int(found[1]), int(found[2])) for found in named if found)]
    return sorted(shard for shard in shards if shard.has_store(root))
