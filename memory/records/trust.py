"""Whose word counts for more."""

from collections.abc import Mapping
from enum import StrEnum


class Endorsement(StrEnum):
    """Why a record ranks higher, and is marked for the model."""

    # By an admin, by someone with a trusted role, or in a trusted channel. It follows from the policy.
    TRUSTED = "trusted"
    PINNED = "pinned"
    SOLUTION = "solution"


class Doubt(StrEnum):
    """Why a record is kept out of recall."""

    # It gives a value that waits for review, or that was turned down there.
    DISPUTED = "disputed"
    REVERTED = "reverted"


# By a record's id. One that has no marks is left out.
TrustMarks = Mapping[int, frozenset[Endorsement | Doubt]]

# The group that every admin is in, and that every workspace trusts. No platform gives a role such an id.
ADMINS = "(admins)"
# Reasons for which a proposal waits.
CHANGES_ANOTHERS = "it changes what someone else told me"
HANDED_OVER = "left by someone who asked to be forgotten"
HANDOVER_DAYS = 14
# Why one from a learned history waits no longer.
OVERTAKEN = "a later message in the history says otherwise"


def is_doubted(marks: TrustMarks, record: int) -> bool:
    """Tell whether a record is disputed or reverted."""
    return any(isinstance(mark, Doubt) for mark in marks.get(record, ()))
