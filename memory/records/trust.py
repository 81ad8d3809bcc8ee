"""Whose word counts for more."""

from enum import StrEnum


class Endorsement(StrEnum):
    """Why a record ranks higher, and is marked for the model."""

    # By an admin, by someone with a trusted role, or in a trusted channel. It follows from the policy.
    TRUSTED = "trusted"
    PINNED = "pinned"
    SOLUTION = "solution"
