"""What a check of `doctor` or `setup` finds. One that cannot go on raises a MnemobotError instead."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from enum import StrEnum


class Level(StrEnum):
    """Only a failure keeps the bot from working."""

    OK = "ok"
    WARNING = "warn"
    FAILURE = "FAIL"


@dataclass(frozen=True)
class Finding:
    """One line for the operator. Unless all is well, it ends in the cure."""

    text: str
    level: Level = Level.OK


Check = Iterator[Finding] | AsyncIterator[Finding]
