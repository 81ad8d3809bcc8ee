"""Questions that were put to the bot before. They resemble a new question more than its answer does."""

from collections import Counter

from memory.recall.focus import PLAINLY_ASKS, focus
from memory.recall.question import Query, Wants, clipped
from memory.store.search import Candidate
from memory.text.terms import terms
from memory.text.traits import Trait, traits_of


def uninformative(query: Query, rows: list[Candidate]) -> set[int]:
    """Pick the messages that only ask the bot something, unless their author, or the bot's words, are asked about."""
    answered = {row.follows for row in rows if row.by_bot}
    put = [row for row in rows if (row.to_bot or row.id in answered) and not row.by_bot and row.episode]
    if not put or Wants.BOT in query.wants:
        return set()
    authors = {row.id: row.author for row in put}
    # A person's answer is found through the question.
    taken_up = {
        row.follows
        for row in rows
        if authors.get(row.follows, row.author) != row.author and not (row.by_bot or row.id in authors)
    }
    return {row.id for row in put if row.author not in query.people and _only_asks(query, row)} - taken_up


def retelling(links: list[tuple[int, int]], questions: set[int], rows: list[Candidate]) -> set[int]:
    """Pick the summaries in which most of what people said is such questions, given each with each of its sources."""
    by_bot = {row.id for row in rows if row.by_bot}
    said = Counter(summary for summary, source in links if source not in by_bot)
    asked = Counter(summary for summary, source in links if source in questions)
    return {summary for summary, count in asked.items() if 2 * count > said[summary]}


def _only_asks(query: Query, row: Candidate) -> bool:
    """A message that also states something on the subject may hold the answer."""
    marked = (traits_of(row.text) if row.traits is None else row.traits) & Trait.ASKS.value
    if not (marked or PLAINLY_ASKS.search(clipped(row.text))):
        return False
    asked, aside = focus(clipped(row.text))
    return bool(marked or PLAINLY_ASKS.match(asked)) and {*query.terms}.isdisjoint(terms(aside))
