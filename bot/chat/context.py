"""Gathering what a reply's prompt holds, each part within its budget: the window, profiles, recall and files."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import count

from bot.chat.attachments import Opened
from bot.chat.budget import LINE_TOKENS, Budget, clip, fit_window, newest_within, shortened
from bot.chat.prompt import PromptContext
from bot.chat.request import Request
from memory import Memory
from memory.llm.model import count_tokens
from memory.records.dreams import STALE_CONFIDENCE
from memory.records.entries import Entry, Question, Role
from memory.records.facts import About, Fact, Subject
from memory.records.results import Hit, Recalled
from memory.records.trust import Doubt, is_doubted
from memory.text.escaping import indented, neutralise
from memory.text.lines import fact_text, namesakes_note, said_line

FOLLOW_UP_TURNS = 4
# From this share of the window on, what will scroll out next is distilled, so that its summary is there in time.
NEARLY_FULL = 0.75
# A turn of the window is cited once it is this old. Before that it is in plain sight.
CITED_AFTER = timedelta(hours=1)
MOST_SOLUTIONS = 3

# Takes the earlier turns and all that the prompt holds already. Gives the lines of its memory, and their records.
Remembered = Callable[
    [Memory, Request, Sequence[Entry], Sequence[Entry], Budget], Awaitable[tuple[list[str], list[Entry]]]
]
MOST_SPEAKERS = 5
# What it takes to address someone rightly comes first.
_FOREMOST = ("name", "preferred_name", "nickname", "pronouns", "timezone", "languages", "role", "job", "location")


async def remembered(
    memory: Memory, request: Request, earlier: Sequence[Entry], present: Sequence[Entry], budget: Budget
) -> tuple[list[str], list[Entry]]:
    """Return the lines of the speakers' profiles and of what is recalled, and their records."""
    recalled = await recall(memory, request, earlier, present, budget.memory)
    found = [hit.entry for hit in recalled.hits]
    others = (entry.author for entry in reversed(earlier) if entry.role is Role.PERSON)
    speakers = list(dict.fromkeys([request.said[-1].author, *others]))
    lines, facts = await profiles(memory, request, speakers, {entry.id for entry in found}, budget.profiles)
    lines = [*map(request.marks.on_line, facts, lines), request.marks.on_block(recalled)]
    solved, solutions = await _solutions(memory, request, [*found, *reversed(present)], budget.memory // 10)
    return [*lines, *solved], [*found, *facts, *solutions]


async def _solutions(
    memory: Memory, request: Request, shown: Sequence[Entry], tokens: int
) -> tuple[list[str], list[Entry]]:
    """Return the lines of the solutions to questions that are shown: a solution seldom has its question's words."""
    by_id, marks = {entry.id: entry for entry in shown if entry.id}, request.marks
    solved = await memory.support.solutions(request.viewer, list(by_id))
    lines, used = [], []
    for question, solution in list(solved.items())[:MOST_SOLUTIONS]:
        said = said_line(Hit(solution, 0), clip(solution.text, tokens), request.labels, None, outdated=False)
        asked = clip(neutralise(by_id[question].text), tokens // 4)
        lines.append(marks.on_line(solution, f'The marked solution to "{asked}", {said.day} {said.text}'))
        used.append(solution)
    return lines, used


async def gather(
    memory: Memory, request: Request, budget: Budget, remember: Remembered = remembered
) -> tuple[PromptContext, list[Entry]]:
    """Return what a reply is written from, and every record in it."""
    turns, summaries = await _session(memory, request, budget)
    nearby = [*turns, *summaries, *filter(None, [request.quoted, request.head])]
    marks = await memory.messages.trust_marks(request.viewer.place.workspace, nearby) if nearby else {}
    turns = [turn for turn in turns if Doubt.REVERTED not in marks.get(turn.id, ())]
    summaries = [each for each in summaries if not is_doubted(marks, each.id)]
    window = fit_window(turns, budget.window)
    shown = {entry.message_id for entry in window}
    quoted = request.quoted if request.quoted and request.quoted.message_id not in shown else None
    near = {entry.message_id for entry in (*window, *request.said, *filter(None, [quoted]))}
    head = request.head if request.head and request.head.message_id not in near else None
    cited = list(filter(None, [head, quoted]))
    present = [*(turn for turn in turns if turn.message_id in shown), *summaries, *cited]
    writers = await memory.messages.writers(summaries)
    names = {person: name for each in writers.values() for person, name in each.items()}
    request.labels.start(names | _names([*window, *cited, *request.said]))
    before = request.said[0].time - (timedelta() if request.unprompted else CITED_AFTER)
    # These come first, so that their marks stay the same from turn to turn, as a server's cache needs.
    request.marks.give([*summaries, *(e for e in window if e.id and e.role is not Role.ASSISTANT and e.time <= before)])
    lines, found = await remember(memory, request, [*window, *filter(None, [request.quoted])], present, budget)
    request.marks.give(found)
    # The message, the one that it quotes and its files share the question's budget.
    said = [
        _clipped(entry, budget.question // len(request.said) // (2 if quoted or request.files else 1))
        for entry in request.said
    ]
    left = budget.question - sum(count_tokens(entry.text) + LINE_TOKENS for entry in said)
    context = PromptContext(
        summaries,
        window,
        "\n".join(filter(None, lines)),
        quoted and _clipped(quoted, left // (3 if request.files else 1)),
        said,
        _files(request.files, left * 2 // 3 if quoted else left),
        [file.image for file in request.files if file.image],
        memory.clock().astimezone(request.person.timezone),
        request.labels,
        {entry: namesakes_note(each, request.labels) for entry, each in writers.items()},
        head and _clipped(head, budget.window // 4),
        neutralise(request.title),
        clip(indented(request.guidelines), budget.window // 4),
        marks=marks,
        viewing=request.viewing,
    )
    return context, [*present, *found]


def _names(entries: Sequence[Entry]) -> dict[str, str]:
    """Name each author by their latest name."""
    return {entry.author: entry.author_name for entry in sorted(entries, key=lambda entry: entry.time)}


async def _session(memory: Memory, request: Request, budget: Budget) -> tuple[list[Entry], list[Entry]]:
    place = request.viewer.place
    session = await memory.messages.session(place)
    turns = _before(request, session.turns)
    kept = fit_window(turns, budget.window)
    if kept and len(kept) < len(turns) and request.stored:
        await memory.messages.scroll(place, kept[0].time)
        session = await memory.messages.session(place)
        turns = turns[-len(kept) :]
    elif request.stored and len(staying := fit_window(turns, int(budget.window * NEARLY_FULL))) < len(turns):
        await memory.messages.hasten(request.stored[-1].conversation, (staying or request.said)[0].time)
    return turns, newest_within(session.summaries, budget.summary)


def _before(request: Request, logged: Sequence[Entry]) -> list[Entry]:
    """Leave out the request itself, and later messages that wait for turns of their own."""
    own = {entry.message_id for entry in request.said}
    turns = {entry.message_id: entry for entry in (*request.unlogged, *logged) if entry.message_id not in own}
    asked = request.said[-1].time
    earlier = [entry for entry in turns.values() if entry.time <= asked or entry.role is Role.ASSISTANT]
    return sorted(earlier, key=lambda entry: entry.time)


async def recall(
    memory: Memory, request: Request, window: Sequence[Entry], present: Sequence[Entry], tokens: int
) -> Recalled:
    """Recall within a size, and label its people along with those of the prompt."""
    speakers = (entry.author for entry in reversed(window) if entry.role is Role.PERSON)
    question = Question(
        # A post may leave its subject to its title.
        f"{request.title}\n{request.text}" if request.title and not window else request.text,
        memory.clock().astimezone(request.person.timezone),
        max_chars=(tokens - 1) * 3 + 1,
        mentions=request.mentions,
        previous=tuple(window[-FOLLOW_UP_TURNS:]),
        present=frozenset(entry.id for entry in (*present, *request.said)),
        speakers=tuple(dict.fromkeys(author for author in speakers if author != request.person.id)),
        names=tuple(request.labels.names.items()),
        own=frozenset(entry.id for entry in request.stored),
    )
    recalled = await request.recalls.of(memory, request.viewer, question)
    # Outside ASCII a character costs more than a third of a token.
    while (cost := count_tokens(recalled.context)) > tokens * 1.05:
        question = replace(question, max_chars=len(recalled.context) * tokens // cost)
        recalled = await request.recalls.of(memory, request.viewer, question)
    request.labels.start(recalled.names)
    return recalled


def _clipped(entry: Entry, tokens: int) -> Entry:
    return shortened(entry, tokens - LINE_TOKENS)


def _files(files: Sequence[Opened], tokens: int) -> str:
    share, pictures = tokens // (sum(bool(file.text) for file in files) or 1), count(1)

    def described(file: Opened) -> str:
        name = neutralise(file.name)
        if file.image:
            return f"(Picture {next(pictures)} is {name}.)"
        if file.problem:
            return f"(Not read: {name}, since {file.problem}.)"
        return f"(The file {name}, as data:)\n  {clip(indented(file.text), share)}"

    return "\n".join(map(described, files))


async def profiles(
    memory: Memory, request: Request, speakers: Sequence[str], shown: Collection[int], tokens: int
) -> tuple[list[str], list[Entry]]:
    """Return the lines of the profiles of some speakers, less the facts already `shown`.

    The first speaker has twice the space of each other.
    """
    chosen = speakers[:MOST_SPEAKERS]
    share = tokens // (len(chosen) + 1)
    now = memory.clock().astimezone(request.person.timezone)
    subjects = [Subject(About.PERSON, person) for person in chosen]
    stated = await memory.search.profiles(request.viewer, subjects, now, _FOREMOST)
    every = [fact for fact in stated if not fact.claim.is_report]
    held = {person: sorted((fact for fact in every if fact.claim.subject.id == person), key=_rank) for person in chosen}
    entries = {entry.id: entry for entry in await memory.messages.get(fact.id for fact in every)} if every else {}
    lines, used = [], []
    for person, facts in held.items():
        space = share * (2 if person == chosen[0] else 1)
        for fact in (fact for fact in facts if fact.id in entries and fact.claim.confidence > STALE_CONFIDENCE):
            line = fact_text(fact, request.labels, now)
            if count_tokens(line) <= space:
                space -= count_tokens(line)
                if fact.id not in shown:
                    lines.append(line)
                    used.append(entries[fact.id])
    return lines, used


def _rank(fact: Fact) -> tuple[int, bool, int, float]:
    claim = fact.claim
    place = _FOREMOST.index(claim.key) if claim.key in _FOREMOST else len(_FOREMOST)
    return place, not fact.locked, -max(fact.support, len(claim.evidence)), -claim.time.timestamp()
