"""Ranks. `Policy.rank_of` gives a person theirs, and each operation checks that of its viewer."""

from enum import IntEnum


class Rank(IntEnum):
    """What a person may edit. No rank widens what they may read."""

    MEMBER = 0
    APPOINTED = 1
    ADMIN = 2
