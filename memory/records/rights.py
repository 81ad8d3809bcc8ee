"""Ranks. `Policy.rank_of` gives a person theirs, and each operation checks that of its viewer."""

from enum import IntEnum

from memory.errors import NotEntitledError


class Rank(IntEnum):
    """What a person may edit. No rank widens what they may read."""

    MEMBER = 0
    APPOINTED = 1
    ADMIN = 2

    def require(self, needed: "Rank") -> None:
        """Refuse whoever has this rank, if it is too low."""
        if self is Rank.APPOINTED and self < needed:
            raise NotEntitledError("An appointed admin cannot do that: ask one of the workspace's own admins.")
        if self < needed:
            raise NotEntitledError("Only an admin can do that. /memory help lists what you can do.")
