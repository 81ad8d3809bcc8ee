"""What a reply is told to be and to do: the persona, the charter, standing instructions and lessons."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from bot.chat import receipts
from bot.chat.budget import clip, newest_within
from bot.chat.request import Request
from memory import Memory
from memory.llm.model import count_tokens
from memory.records.entries import Entry, Kind
from memory.records.facts import About
from memory.records.memos import COMMITMENTS, GUIDANCE, Memo
from memory.text.escaping import indented, neutralise

MOST_REMINDERS = 20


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
    """Load a request's guidance within a size.

    If `numbered`, each item has the number by which a tool drops it, and the speaker's reminders are there too.
    """
    memos = await memory.memos.standing(request.viewer, [*GUIDANCE, *COMMITMENTS] if numbered else GUIDANCE)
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
    lessons = await memory.memos.lessons([memo for memo in memos if memo.entry.kind is Kind.LESSON], request.text)
    personal = listed([memo for memo in instructions if memo.about is About.PERSON], 3)
    persona, charter = block(About.WORKSPACE), block(About.CHANNEL)
    shared = listed([memo for memo in instructions if memo.about is not About.PERSON], 2)
    learned = listed(lessons, 2 if numbered else 1)
    due = sorted(
        (memo for memo in memos if memo.entry.kind in COMMITMENTS), key=lambda memo: memo.due or memo.entry.time
    )
    lines = [
        f"- [{memo.entry.id}] {neutralise(memo.entry.text)} ({receipts.commitment(memo, request.person.timezone)})"
        for memo in due[:MOST_REMINDERS]
    ]
    fitting = sum(size <= left for size in accumulate(map(count_tokens, lines)))
    more = [f"- and {len(due) - fitting} later ones, which /memory reminders lists"] * (len(due) > fitting)
    reminders = spend("\n".join([*lines[:fitting], *more]), [memo.entry for memo in due[:fitting]])
    return Guidance(persona, charter, shared, personal, learned, reminders, used)
