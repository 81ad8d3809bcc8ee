"""The two ways in which chat is read, behind one interface."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from memory.facts import Verdict
from memory.llm.model import Job
from memory.write.checks import Screening
from memory.write.setting import Setting
from memory.write.shapes import Request


@dataclass(frozen=True)
class Reading:
    """What came of reading some messages."""

    verdicts: Sequence[Verdict] = ()
    summary: str = ""
    # What the last message asks the bot to do, and whether it asks for a fact to be kept.
    requests: Sequence[Request] = ()
    asked: bool = False


class Reader(Protocol):
    """Finds facts and writes summaries, and puts all that it finds through the gate. It stores nothing."""

    # How many calls it may make at once.
    parallel: int
    # Whether its model can be trusted to tidy memory.
    dreams: bool

    async def warm(self) -> None:
        """Do now what would otherwise hold up the first message."""

    async def signal(self, setting: Setting) -> Reading:
        """Read a setting's last message."""

    async def distil(self, setting: Setting) -> Reading:
        """Summarise an episode, and judge the facts in its new messages."""

    async def screen(self, job: Job, key: str, text: str) -> Screening:
        """Say what a text that was typed in a command holds. It never fails."""
