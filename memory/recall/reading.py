"""Reads a question with the help of the store, which knows who goes by which name."""

from collections import OrderedDict
from dataclasses import replace
from datetime import datetime

from memory.audience import Scope
from memory.recall import query
from memory.recall.names import Directory, Named, bearer, fits
from memory.recall.query import Query
from memory.records import Question
from memory.store import names, people
from memory.store.database import Db
from memory.terms import STOP_WORDS, folded, terms, unspaced, words
from memory.times import Period, period_in

_CACHED_DIRECTORIES = 256
_MOST_PEOPLE = 12
_MOST_GUESSED_WORDS = 3


class Reader:
    """Use it only inside `Database.read`, on that one thread."""

    def __init__(self) -> None:
        self._directories: OrderedDict[int, tuple[int, Directory]] = OrderedDict()

    def read(self, db: Db, scope: Scope, question: Question) -> Query:
        """Turn a question into what is searched for."""
        asked = self._read_alone(db, scope, question)
        if earlier := query.earlier_turn(question):
            return query.following(asked, self._read_alone(db, scope, replace(question, text=earlier, mentions=())))
        return asked

    def people(self, db: Db, scope: Scope, name: str) -> list[str]:
        """List those whom a name, a part of one or a nickname may mean."""
        found = _named(db, scope, self._directory(db, scope.workspace), f"@{query.clipped(name)}")
        return list(dict.fromkeys(person for group in found.values() for person in group))[:_MOST_PEOPLE]

    def _read_alone(self, db: Db, scope: Scope, question: Question) -> Query:
        period, text = _period(query.clipped(question.text), question.time)
        found = _named(db, scope, self._directory(db, scope.workspace), text)
        # A mention settles which of several namesakes is meant.
        chosen = [person for group in found.values() for person in ({*group} & {*question.mentions} or group)]
        asked_about = list(dict.fromkeys((*question.mentions, *chosen)))[:_MOST_PEOPLE]
        return query.read(question, period, text, asked_about, list(found))

    def _directory(self, db: Db, workspace: int) -> Directory:
        serial = names.serial(db, workspace)
        held = self._directories.pop(workspace, None)
        if held is None or held[0] != serial:
            held = serial, Directory(reversed(people.all_names(db, workspace)))
        self._directories[workspace] = held
        if len(self._directories) > _CACHED_DIRECTORIES:
            self._directories.popitem(last=False)
        return held[1]


def _period(text: str, now: datetime) -> tuple[Period | None, str]:
    """Nothing was said in a time to come, so that is searched for by its words and, as facts have it, its date."""
    period, undated = period_in(text, now)
    if period is None or period.start <= now.timestamp():
        return period, undated
    first, last = (datetime.fromtimestamp(time, now.tzinfo).date() for time in (period.start, period.end - 1))
    return None, f"{text} {first}" if first == last else text


def _named(db: Db, scope: Scope, directory: Directory, text: str) -> dict[str, list[str]]:
    """Return each word that names someone, with those whom it may mean."""
    asked = words(text)
    found: dict[str, list[str]] = {}
    guesses = 0
    for word, marked in _name_like(directory, text).items():
        meant = _best_known(db, scope, directory.exactly(word), word, asked, marked=marked)
        if not meant and marked and word not in STOP_WORDS and guesses < _MOST_GUESSED_WORDS:
            guesses += 1
            meant = _guess(db, scope, directory, word)
        if meant:
            found[word] = meant
    return found


def _name_like(directory: Directory, text: str) -> dict[str, bool]:
    """Return a text's words, and whether an @, or a capital that grammar does not explain, marks each as a name."""
    found: dict[str, bool] = {}
    for place, written in enumerate(query.WORD.findall(text)):
        word = folded(written.lstrip("@"))
        marked = written[0] == "@" or (written[0].isupper() and word != "i" and (place > 0 or word not in STOP_WORDS))
        found[word] = found.get(word, False) or marked
        if not word.isascii():
            found |= {name: True for run in words(word) if unspaced(run) for name in directory.within(run)}
    return found


def _best_known(db: Db, scope: Scope, named: list[Named], word: str, asked: list[str], *, marked: bool) -> list[str]:
    """Keep those whose name the scope may know, and of them the ones with most of their name in the question."""
    scored = [(fit, person, name) for person, name in named if (fit := fits(name, word, asked, marked=marked))]
    scored.sort(key=lambda item: -item[0])
    known = [(fit, person) for fit, person, name in scored[: 2 * _MOST_PEOPLE] if names.known(db, scope, person, name)]
    return [person for fit, person in known if fit == known[0][0]]


def _guess(db: Db, scope: Scope, directory: Directory, word: str) -> list[str]:
    usages = names.usages(db, scope, term[0]) if (term := terms(word)) else []
    if person := bearer(word, usages):
        return [person]
    # A word that people use in its own right is no slip for a name.
    return [] if usages else _best_known(db, scope, directory.roughly(word), word, [], marked=True)
