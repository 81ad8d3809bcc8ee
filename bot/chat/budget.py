"""How a prompt's fixed size is shared out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from memory.llm.model import count_tokens
from memory.records.entries import Entry

# What a turn's speaker and time add to its text.
LINE_TOKENS = 10
CUT = " […] "
PAGES = 4
# In a long context, tool results may take this much of what is spare.
_MOST_PAGING_TOKENS = 80_000
_SHORT_PAGE_TOKENS = 400


@dataclass(frozen=True)
class Budget:
    """The most tokens that each part may take."""

    reply: int
    question: int
    memory: int
    summary: int
    window: int
    profiles: int
    # All of a reply's tool calls and their results.
    paging: int


FULL = Budget(reply=4096, question=6000, memory=1334, summary=600, window=3000, profiles=600, paging=6000)


def budget_for(context_tokens: int, fixed_tokens: int, wanted: Budget = FULL) -> Budget:
    """Share out what a model's context has left after the system prompt and the tools."""
    space = max(context_tokens - fixed_tokens, 256)
    if space >= sum(vars(wanted).values()):
        return wanted
    # Where context is short, a long message or answer gives way before memory does.
    shares = Budget(reply=20, question=17, memory=22, summary=5, window=20, profiles=4, paging=12)
    return Budget(**{part: min(most, space * getattr(shares, part) // 100) for part, most in vars(wanted).items()})


@dataclass
class ToolBudget:
    """What a reply's tool calls and results may still take, and the most for one result."""

    left: int
    most: int

    @classmethod
    def of(cls, budget: Budget, unspent: int = 0) -> "ToolBudget":
        """Give results their share or, if that is more, what the prompt left `unspent` of the context."""
        left = max(budget.paging, min((unspent - budget.reply) * 9 // 10, _MOST_PAGING_TOKENS))
        return cls(left, max(left // PAGES, min(left // 2, _SHORT_PAGE_TOKENS)))

    @property
    def page(self) -> int:
        return min(self.left, self.most)


def clip(text: str, tokens: int) -> str:
    """Cut the middle out of a text that is too long."""
    if count_tokens(text) <= tokens:
        return text
    data = text.encode(errors="replace")
    keep = max(tokens * 3 - len(CUT.encode()) - 3, 0)
    return data[: keep * 2 // 3].decode(errors="ignore") + CUT + data[len(data) - keep // 3 :].decode(errors="ignore")


def shortened(entry: Entry, tokens: int) -> Entry:
    """Clip a record's text."""
    text = clip(entry.text, tokens)
    return entry if text is entry.text else replace(entry, text=text)


def newest_within(entries: Sequence[Entry], tokens: int) -> list[Entry]:
    """Return as many of the last entries as fit."""
    spent = 0
    for count, entry in enumerate(reversed(entries)):
        spent += count_tokens(entry.text) + LINE_TOKENS
        if spent > tokens:
            return list(entries[len(entries) - count :])
    return list(entries)


def fit_window(turns: Sequence[Entry], tokens: int) -> list[Entry]:
    """Return the turns that stay in the window, each cut to a fair length.

    A full window drops half of itself at once, so that the prompt's prefix, which servers cache, changes seldom.
    """
    clipped = [shortened(turn, tokens // 2 - LINE_TOKENS) for turn in turns]
    fitting = newest_within(clipped, tokens)
    return fitting if len(fitting) == len(clipped) else newest_within(clipped, tokens // 2)
