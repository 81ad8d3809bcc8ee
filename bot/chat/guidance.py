"""What a reply is told to be and to do: the persona, the charter, standing instructions and lessons."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.chat.budget import clip, newest_within
from bot.chat.request import Request
from memory import Memory
from memory.facts import About
from memory.llm.model import count_tokens
from memory.memos import GUIDANCE, Memo
from memory.recall.quoting import indented, neutralise
from memory.records import Entry, Kind


@dataclass(frozen=True)
class Guidance:
    """Each part is ready for the prompt, and empty if there is none."""

    # These are the admins', and stand in the system prompt.
    persona: str = ""
    charter: str = ""
    shared: str = ""
    # These change with the speaker and the question, and stand beside it.
    personal: str = ""
    lessons: str = ""
    reminders: str = ""
    used: Sequence[Entry] = ()


async def gather(memory: Memory, request: Request, tokens: int, *, numbered: bool) -> Guidance:
    """Load a request's guidance within a size. If `numbered`, each item has the number by which a tool drops it."""
    memos = await memory.notebook.standing(request.viewer, GUIDANCE)
    used: list[Entry] = []
    left = tokens

    def spend(text: str, entries: Sequence[Entry]) -> str:
        nonlocal left
        left -= count_tokens(text)
        used.extend(entries)
        return text

    def block(about: About) -> str:
        found = [memo.entry for memo in memos if memo.entry.kind is Kind.BLOCK and memo.about is about]
        return spend(clip(indented(found[0].text), left // 2), found) if found else ""

    def listed(chosen: Sequence[Memo], share: int) -> str:
        kept = newest_within([memo.entry for memo in chosen], left // share)
        return spend("\n".join(f"- {f'[{each.id}] ' * numbered}{neutralise(each.text)}" for each in kept), kept)

    instructions = [memo for memo in memos if memo.entry.kind is Kind.INSTRUCTION]
    lessons = await memory.notebook.lessons([memo for memo in memos if memo.entry.kind is Kind.LESSON], request.text)
    personal = listed([memo for memo in instructions if memo.about is About.PERSON], 3)
    persona, charter = block(About.WORKSPACE), block(About.CHANNEL)
    shared = listed([memo for memo in instructions if memo.about is not About.PERSON], 2)
    return Guidance(persona, charter, shared, personal, listed(lessons, 1), used=used)
