"""The one interface of the two ways in which chat is read: by a capable model, and by the embedded one."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol, TypeVar

from memory.llm.model import ChatModel, Job, PromptTooLongError, Purpose
from memory.records.entries import Viewer
from memory.records.facts import Verdict
from memory.records.tools import ToolRequest
from memory.store import places
from memory.store.database import Database
from memory.write.background import Background
from memory.write.checks import Screening

ATTEMPTS = 3

T = TypeVar("T")


@dataclass(frozen=True)
class Reading:
    """What came of reading some messages."""

    verdicts: Sequence[Verdict] = ()
    summary: str = ""
    # What the last message asks the bot to do, and whether it asks for a fact to be kept.
    requests: Sequence[ToolRequest] = ()
    asked: bool = False


class Reader(Protocol):
    """Finds facts and writes summaries, and puts all that it finds through the gate. It stores nothing."""

    # How many calls it may make at once.
    parallel: int
    # Whether its model can be trusted to tidy memory.
    dreams: bool
    # How many of one subject's newest versions it is shown, apart from those that it searches for.
    most_held: int

    async def warm(self) -> None:
        """Do now what would otherwise hold up the first message."""

    async def signal(self, background: Background) -> Reading:
        """Read the last message of a background."""

    async def distil(self, background: Background) -> Reading:
        """Summarise an episode, and judge the facts in its new messages."""

    async def screen(self, job: Job, key: str, text: str) -> Screening:
        """Say what a text that was typed in a command holds. It never fails."""

    async def agrees(self, job: Job, text: str) -> bool:
        """Tell whether a message confirms what its author was asked."""


@dataclass(frozen=True)
class Screen:
    """Asks the workspace's model. With that down or out of budget nothing is found, so that commands still work."""

    db: Database
    reader: Reader

    async def __call__(self, viewer: Viewer, key: str, text: str) -> Screening:
        workspace = viewer.place.workspace
        policy = await self.db.read(places.policy, workspace)
        return await self.reader.screen(Job(Purpose.CHECK, workspace, viewer.user, policy.model), key, text)


def split_context(model: ChatModel, answer_tokens: int, attempt: int = 1) -> tuple[int, int]:
    """Return how many tokens a prompt may have, and how many its answer."""
    answer_tokens = min(answer_tokens, model.context_tokens // 4)
    return (model.context_tokens - answer_tokens) // attempt, answer_tokens


async def ask_to_fit(model: ChatModel, answer_tokens: int, ask: Callable[[int, int], Awaitable[T]]) -> T:
    """Ask with a prompt built to fit, and again with a shorter one if the context proves smaller."""
    for attempt in range(1, ATTEMPTS):
        with suppress(PromptTooLongError):
            return await ask(*split_context(model, answer_tokens, attempt))
    return await ask(*split_context(model, answer_tokens, ATTEMPTS))
