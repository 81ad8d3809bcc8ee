"""The embedded model's prompt.

That model echoes tags and timestamps, gives one person's facts to another, and reads thirty tokens a second. So code
picks a few notes, and decides whether the message is to be answered from them.
"""

import re
from collections.abc import Iterable, Sequence

from bot.chat.budget import Budget
from bot.chat.context import profiles, recall
from bot.chat.guidance import Guidance
from bot.chat.prompt import PromptContext, merged
from bot.chat.request import Request
from memory import Memory
from memory.api.search import bears_on_the_question
from memory.llm.model import Turn
from memory.records.entries import Entry, Kind, Role
from memory.records.results import Hit, Recalled
from memory.records.trust import is_doubted
from memory.text.escaping import disarmed, indented, neutralise, plain_name
from memory.write.small.clauses import clauses
from memory.write.small.phrases import FIRST_PERSON
from memory.write.small.stance import is_question

RULES = "Reply in one or two sentences. If you are asked about a person and do not know, say so."
MOST_NOTES = 4
# It reads about thirty tokens a second, so here it is time that is short, not context.
BUDGET = Budget(reply=256, question=800, memory=400, summary=120, window=500, profiles=120, paging=0)
# Without these it takes what it is told for its own biography.
_EXAMPLES = (
    Turn("user", "Remember that I collect stamps"),
    Turn("assistant", "Got it, you collect stamps."),
    Turn("user", "btw I teach at a sailing school"),
    Turn("assistant", "So you teach at a sailing school. That sounds fun!"),
)
_REQUEST = re.compile(r"^\W*(?:please )?(?:tell|remind|show) me (?:of |about )?(?:my|wh\w+|how)\b", re.IGNORECASE)
_MARK = re.compile("⟦[^⟧]*⟧ ")
_HOW_TO = re.compile(r"\b(?:how (?:do|can|would) (?:i|we|you)|how to|should (?:i|we))\b", re.IGNORECASE)
_PERSONAL = re.compile(r"\b(?:i|my|me|we|our|remember)\b", re.IGNORECASE)


def asks(text: str) -> bool:
    """Tell whether a message wants an answer, rather than telling something."""
    return bool(_REQUEST.search(text)) or any(map(is_question, clauses(text)))


async def remembered(
    memory: Memory, request: Request, earlier: Sequence[Entry], _present: Sequence[Entry], budget: Budget
) -> tuple[list[str], list[Entry]]:
    """Return a few notes, or else the asker's profile, with their records. A message that only tells gets neither."""
    if not asks(request.text):
        return [], []
    # It answers from its notes alone, so they must repeat the window.
    recalled = await recall(memory, request, earlier, [], budget.memory)
    if found := [hit.entry for hit in await _notes(memory, request, recalled)]:
        # It is not told what a mark means, and would repeat it.
        return [_MARK.sub("", recalled.lines[entry.id]) for entry in found], found
    return await profiles(memory, request, [request.said[-1].author], (), budget.profiles)


async def _notes(memory: Memory, request: Request, recalled: Recalled) -> list[Hit]:
    """Keep the best of what was recalled. For a question about the asker alone, leave out what is about others."""
    hits = [hit for hit in recalled.hits if hit.entry.role is not Role.ASSISTANT]
    hits = [hit for hit in hits if hit.entry.kind is not Kind.FACT or bears_on_the_question(hit)]
    if FIRST_PERSON.search(_REQUEST.sub("", request.text)) and not request.mentions:
        stated = await memory.search.facts_among(hits)
        about = {fact.id: fact.claim.subject for fact in stated if not fact.claim.subject.shared}
        own = [hit for hit in hits if hit.entry.id not in about or about[hit.entry.id].id == request.person.id]
        hits = [hit for hit in own if not _of_another(hit.entry, request)]
    return hits[:MOST_NOTES]


def turns_of(system: str, context: PromptContext, guidance: Guidance) -> list[Turn]:
    """Lay a context out as a plain chat, with no times, and names only for other people."""
    asker, text = context.question[-1], "\n".join(indented(entry.text) for entry in context.question)
    turns = [Turn("system", system), *([] if asks(text) else _EXAMPLES)]
    turns += [Turn("user", f"(Earlier: {neutralise(entry.text)})") for entry in context.summaries]
    for entry in (*context.window, *filter(None, [context.quoted])):
        if is_doubted(context.marks, entry.id):
            continue
        own = entry.role is Role.ASSISTANT and len(turns) > 1
        turns.append(Turn("assistant", disarmed(entry.text)) if own else Turn("user", _said(entry, asker)))
    last = [
        context.files,
        *_framed(text, context.recalled, _name(asker)),
        *_requested([guidance.personal, guidance.lessons]),
    ]
    return merged([*turns, Turn("user", "\n\n".join(filter(None, last)))])


def _framed(text: str, recalled: str, name: str) -> Sequence[str]:
    if not asks(text):
        return [text]
    if _HOW_TO.search(text) or not _PERSONAL.search(text):
        return (
            [f"Notes:\n{recalled}", f"Question from {name}: {text}", "Use the notes if they help."]
            if recalled
            else [text]
        )
    recalled = _nameless(recalled, name)
    still_named = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", f"{recalled}\n{text}", re.IGNORECASE)
    return [
        f"Notes:\n{recalled or '(none)'}",
        f"Question from the user{f' ({name})' if still_named else ''}: {text}",
        "Answer from the notes, or say that they do not mention it.",
    ]


def _nameless(recalled: str, name: str) -> str:
    """Label the asker's lines "The user". Whether the model links "I" to a name depends on the name."""
    own = re.escape(name)
    return re.sub(rf"^(- (?={own}'s )|\[[^]\n]+\] (?={own}: )){own}", r"\1The user", recalled, flags=re.MULTILINE)


def _requested(texts: Iterable[str]) -> list[str]:
    return [f"(When you answer me:\n{text})" for text in texts if text]


def _of_another(entry: Entry, request: Request) -> bool:
    if entry.kind is Kind.MESSAGE:
        return entry.author != request.person.id and FIRST_PERSON.search(entry.text) is not None
    return entry.kind in (Kind.JOURNAL, Kind.SUMMARY) and _name(request.said[-1]) not in entry.text


def _said(entry: Entry, asker: Entry) -> str:
    return indented(entry.text) if entry.author == asker.author else f"{_name(entry)}: {indented(entry.text)}"


def _name(entry: Entry) -> str:
    return plain_name(entry.author_name) or plain_name(entry.author)
