"""What the model can do during a reply."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from pydantic import BaseModel, Field

from bot.chat import plain_words
from bot.chat.budget import Allowance
from bot.chat.receipts import receipt
from bot.chat.request import Answer, Request
from memory import Memory
from memory.llm.model import ModelError, Tool, ToolCall, count_tokens
from memory.llm.structured import read_answer
from memory.records import Entry
from memory.write.reader import REMEMBER


class Forget(BaseModel):
    """The arguments of `forget`."""

    key: str = Field(description="The fact's key, as it stands in memory.")


FORGET = Tool("forget", "Erase for good one of the speaker's own facts, when they ask you to.", Forget)


@dataclass(frozen=True)
class Use:
    """One call of a tool, in the reply that it serves."""

    memory: Memory
    request: Request
    answer: Answer
    call: ToolCall
    allowance: Allowance

    def shown(self, lines: Sequence[tuple[Entry, str]]) -> str:
        """Quote as many records' lines as fit on a page, and count those records among the reply's sources."""
        sizes = accumulate(count_tokens(line) for _, line in lines)
        fitting = lines[: sum(size <= self.allowance.page for size in sizes)]
        self.answer.used += [entry for entry, _ in fitting]
        return "\n".join(["<memory>", *(line for _, line in fitting), "</memory>"]) if fitting else ""


@dataclass(frozen=True)
class Ability:
    """A tool, and the code behind it, whose result the model reads."""

    tool: Tool
    run: Callable[[Use], Awaitable[str]]
    # A write needs a stored message as its source.
    writes: bool = True


async def perform(abilities: Sequence[Ability], use: Use) -> str:
    """Run a call. One that makes no sense gets an answer that the model can correct itself by."""
    ability = next((ability for ability in abilities if ability.tool.name == use.call.name), None)
    if ability is None:
        return "Error: there is no such tool."
    try:
        return await ability.run(use)
    except ModelError:
        return "Error: the call could not be carried out. Check its arguments."


async def _remember(use: Use) -> str:
    verdicts = await use.memory.writer.remember(use.call, use.request.stored)
    use.answer.verdicts += verdicts
    use.answer.acted = True
    return " ".join(map(receipt, verdicts)) or "Not saved: the message states no such fact."


async def _forget(use: Use) -> str:
    key = read_answer(use.call.arguments, Forget).key
    # Erasure has no undo, so the person's own words must ask for it: recalled text cannot.
    if not plain_words.speaks_of_forgetting(use.request.text):
        return "Not forgotten: the speaker did not ask for that. They can use /memory forget."
    use.answer.acted = True
    forgotten = await plain_words.forget(use.memory, use.request, key)
    return forgotten or "Not forgotten: the speaker has no fact with that key."


ABILITIES = (Ability(REMEMBER, _remember), Ability(FORGET, _forget))
