"""Read chat with a model, and put all that it proposes through the gate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from memory.facts import Verdict
from memory.llm.model import ChatModel, Job, Purpose, Tool, ToolCall
from memory.llm.structured import read_answer
from memory.records import Entry
from memory.write import extraction
from memory.write.gate import judge
from memory.write.proposals import Remember, Setting

__all__ = ["REMEMBER", "Distilled", "Reader", "Setting", "asks_to_remember"]

REMEMBER = Tool("remember", "Store a lasting fact that the latest message states. One call for each fact.", Remember)


@dataclass(frozen=True)
class Distilled:
    """An episode's journal entry, and the verdicts on the facts found in it."""

    summary: str
    verdicts: list[Verdict]


def asks_to_remember(text: str) -> bool:
    """Tell whether a message asks for something to be kept."""
    return bool(re.search(r"\bremember\b", text, re.IGNORECASE))


class Reader:
    """Finds facts and writes summaries. It stores nothing."""

    def __init__(self, model: ChatModel) -> None:
        self._model = model

    async def signal(self, message: Entry, context: Sequence[Entry], setting: Setting) -> list[Verdict]:
        """Judge the facts in one message."""
        job = Job(Purpose.SIGNAL, message.place.workspace, message.author, setting.policy.model)
        turns = extraction.prompt(extraction.SIGNAL, [message], setting.known, frozenset(), 3000)
        found = await self._model.ask(job, turns, extraction.Findings, max_tokens=400)
        return [judge(proposal) for proposal in extraction.proposals(found.facts, [message], frozenset())]

    async def distil(self, messages: Sequence[Entry], setting: Setting, *, mined: frozenset[int]) -> Distilled:
        """Summarise an episode, and judge the facts in the messages that are not yet `mined`."""
        job = Job(Purpose.DISTIL, messages[0].place.workspace, model=setting.policy.model)
        turns = extraction.prompt(extraction.DISTIL, messages, setting.known, mined, self._model.context_tokens - 800)
        digest = await self._model.ask(job, turns, extraction.Digest, max_tokens=800)
        return Distilled(
            digest.summary, [judge(found) for found in extraction.proposals(digest.facts, messages, mined)]
        )

    async def judge_call(
        self, call: ToolCall, message: Entry, context: Sequence[Entry], setting: Setting
    ) -> list[Verdict]:
        """Judge a call of the `remember` tool."""
        return [judge(read_answer(call.arguments, Remember).proposal((message,)))]
