"""Reading a question against a workspace's names, to find whom it asks about."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from cachetools import LRUCache
from rapidfuzz import process
from rapidfuzz.distance import OSA

from memory.recall import other_languages, spelling
from memory.recall.focus import Focus, focus
from memory.recall.question import WORD, Query, beside, clipped, earlier_turn, following, in_channels, read
from memory.recall.spelling import Slip
from memory.records.audience import Scope
from memory.records.entries import Question
from memory.store import keywords, people
from memory.store.database import Db
from memory.store.listing import in_channel
from memory.store.people import WordUse
from memory.text.languages.detection import language_of
from memory.text.languages.grammar import Language
from memory.text.languages.keywords import is_case_of, is_listed, spaced
from memory.text.terms import STOP_WORDS, folded, terms, unspaced, words
from memory.text.times.periods import Period

_SHORTEST_PREFIX = 3
_SHORTEST_MISSPELT = 5
_MOST_GUESSES = 5
# A nickname is someone's once they have this many votes, and most of them.
_VOTES_NEEDED = 2
_INTRODUCED = re.compile(r"\b(?:(?:nick)?name(?: is|['’]s|:)|call me|go by|i['’]?m|i am) (?=(\w+)\b(?!['’]))")
_CALLED = re.compile(
    r"(?:\b(?:hi|hey|hello|thanks|thank you|morning|night|bye),? |, )(?=(\w+) ?(?:[,.!?]|$))|^@?(\w+)(?=[,:])"
)

PersonName = tuple[str, str]
_CACHED_DIRECTORIES = 256
_MOST_PEOPLE = 12
_MOST_GUESSED_WORDS = 3
# In a text without capitals, so many words are looked up as nicknames.
_LOWER_CASE_GUESSES = 2
_JOINED = re.compile(r"\b(\w+)(?=(?:['’]s)? (?:and|or|&) (\w+))")
_OWNER = re.compile(r"\b(\w+)['’]s\b")
_SUBJECT = re.compile(r"\b(?:did|does|is|was|has|will|would) (\w+)")
# A handle such as "kiln42".
_NUMBERED = re.compile(r"[^\W\d]{4,}(\d+)[^\W\d]*")
_DIGITS = re.compile(r"\d+")
_CHANNEL = re.compile(r"(?<![\w/&])#([^\s#,.;:!?'’\"()<>？。，]+)")
_MOST_CHANNELS = 4


class Directory:
    """A workspace's people by the words of their names. Whether a name may be known here is for the caller to check."""

    def __init__(self, names: Iterable[PersonName]) -> None:
        self._by_word: dict[str, list[PersonName]] = defaultdict(list)
        for person, name in names:
            for word in set(words(name)):
                self._by_word[word].append((person, name))
        self._words = list(self._by_word)
        self._unspaced = [word for word in self._words if unspaced(word) and len(word) > 1]

    def exactly(self, word: str) -> list[PersonName]:
        """Return each person and name that has this word."""
        return self._by_word.get(word, [])

    def within(self, run: str) -> list[str]:
        """Return the names that stand in a run of text without spaces."""
        return [word for word in self._unspaced if word in run]

    def declined(self, word: str) -> list[PersonName]:
        """Return each person and name of which this word is another case."""
        return [named for name in self._words if is_case_of(word, name) for named in self._by_word[name]]

    def roughly(self, word: str) -> list[PersonName]:
        """Return each person and name of which this word is the beginning, or a misspelling."""
        like = [name for name in self._words if name.startswith(word)] if len(word) >= _SHORTEST_PREFIX else []
        return [named for name in like[:_MOST_GUESSES] for named in self._by_word[name]] or self.misspelt(word)

    def misspelt(self, word: str) -> list[PersonName]:
        """Return each person and name that this word misses by one letter."""
        like = process.extract(word, self._words, scorer=OSA.distance, score_cutoff=1, limit=_MOST_GUESSES)
        long = (name for name, *_ in like if max(len(name), len(word)) >= _SHORTEST_MISSPELT)
        return [named for name in long for named in self._by_word[name]]


class QuestionReader:
    """Use it only inside `Database.search`, on that one thread."""

    def __init__(self) -> None:
        self._directories: LRUCache[int, tuple[int, Directory]] = LRUCache(_CACHED_DIRECTORIES)

    def readings(self, db: Db, scope: Scope, question: Question) -> Iterator[Query]:
        """Turn a question into what is searched for. The last reading counts.

        The first is quick, so that embedding can start. There is another only if the question has words that the
        workspace has never seen, or was asked before.
        """
        text, channels = _channels(db, scope, clipped(question.text))
        parts = focus(text)
        yield self._read(db, scope, question, parts, channels, {})
        written = question.text.encode(errors="replace").decode()
        own = question.own.union(keywords.put_to_the_bot(db, scope.workspace, written))
        slips = spelling.slips(db, scope.workspace, parts.asked, own)
        if slips or own != question.own:
            yield self._read(db, scope, replace(question, own=own), parts, channels, slips)

    def people(self, db: Db, scope: Scope, name: str) -> list[str]:
        """List those whom a name, a part of one or a nickname may mean."""
        found = _named(db, scope, self._directory(db, scope.workspace), f"@{clipped(name)}")
        return list(dict.fromkeys(person for group in found.values() for person in group))[:_MOST_PEOPLE]

    def _read(
        self, db: Db, scope: Scope, question: Question, parts: Focus, channels: frozenset[int], slips: dict[str, Slip]
    ) -> Query:
        asked, aside = parts
        if language := language_of(asked):
            slips = other_languages.true_slips(slips, language)
        else:
            asked = spelling.with_cues_mended(asked, slips)
        query = self._read_alone(db, scope, replace(question, text=asked), language, slips)
        if aside:
            query = beside(query, self._read_alone(db, scope, replace(question, text=aside, mentions=()), language))
        if channels:
            query = in_channels(query, channels)
        if earlier := earlier_turn(question):
            before = replace(question, text=focus(earlier).asked, mentions=())
            query = following(query, self._read_alone(db, scope, before, language_of(before.text)))
        return replace(query, slips=slips, own=question.own) if slips or question.own else query

    def _read_alone(
        self, db: Db, scope: Scope, question: Question, language: Language | None, unseen: Collection[str] = ()
    ) -> Query:
        text = clipped(question.text)
        period, text = _period(spaced(text) if language else text, question.time, language)
        found = _named(db, scope, self._directory(db, scope.workspace), text, question.own, unseen, language)
        # A mention settles which of several namesakes is meant.
        chosen = [person for group in found.values() for person in ({*group} & {*question.mentions} or group)]
        asked_about = list(dict.fromkeys((*question.mentions, *chosen)))[:_MOST_PEOPLE]
        if language:
            return other_languages.read_in(language, question, period, text, asked_about, list(found))
        return read(question, period, text, asked_about, list(found))

    def _directory(self, db: Db, workspace: int) -> Directory:
        serial = people.serial(db, workspace)
        held = self._directories.get(workspace)
        if held is None or held[0] != serial:
            held = self._directories[workspace] = serial, Directory(reversed(people.all_names(db, workspace)))
        return held[1]


def fits(name: str, word: str, asked: Sequence[str], *, marked: bool) -> int:
    """Count the words of a name that a question has, or 0 if `word` is no call to think of this name.

    An unmarked word, with neither a capital nor an @, must be no everyday word, and either the name's first or
    part of the whole name spelt out.
    """
    parts = words(name)
    may_stand_for_it = word == parts[0] or f" {' '.join(parts)} " in f" {' '.join(asked)} "
    if not marked and (word in STOP_WORDS or not may_stand_for_it):
        return 0
    return max(1, sum(part in asked for part in parts))


def bearer(nickname: str, usages: Iterable[WordUse]) -> str | None:
    """Work out who goes by a name: whoever introduces themselves by it, or answers when it is called."""
    votes: Counter[str] = Counter()
    for usage in usages:
        text = folded(usage.text)
        if nickname in _INTRODUCED.findall(text):
            votes[usage.author] += _VOTES_NEEDED
        elif usage.answerer and any(nickname in called for called in _CALLED.findall(text)):
            votes[usage.answerer] += 1
    for person, count in votes.most_common(1):
        if count >= _VOTES_NEEDED and count * 2 > votes.total():
            return person
    return None


def _period(text: str, now: datetime, language: Language | None) -> tuple[Period | None, str]:
    """Nothing was said in a time to come, so that is searched for by its words and, as facts have it, its date."""
    period, undated = other_languages.period_of(text, now, language)
    if period is None or period.start <= now.timestamp():
        return period, undated
    first, last = (datetime.fromtimestamp(time, now.tzinfo).date() for time in (period.start, period.end - 1))
    return None, f"{text} {first}" if first == last else text


def _channels(db: Db, scope: Scope, text: str) -> tuple[str, frozenset[int]]:
    """Take the readable channels that a text names out of it. A withheld one stays a word like any other."""
    channels: frozenset[int] = frozenset()
    for name in [*dict.fromkeys(_CHANNEL.findall(text))][:_MOST_CHANNELS]:
        if found := in_channel(db, scope, name).channels:
            channels |= found
            # "For May" is mostly a time to come, but after a channel it means what was said there in May.
            text = re.sub(rf"#{re.escape(name)}(?![\w-])( for\b)?", lambda named: "in" if named[1] else "", text)
    return text, channels


def _named(
    db: Db,
    scope: Scope,
    directory: Directory,
    text: str,
    own: Collection[int] = (),
    unseen: Collection[str] = (),
    language: Language | None = None,
) -> dict[str, list[str]]:
    """Return each word that names someone, with those whom it may mean. Nobody has used the `unseen` words."""
    asked = words(text)
    found: dict[str, list[str]] = {}
    guesses = 0
    for word, marked in _name_like(directory, text).items():
        meant = _best_known(db, scope, directory.exactly(word), word, asked, marked=marked)
        if language and not meant and language.declines_names:
            named = directory.declined(word) if marked or not is_listed(word, language) else []
            meant = _best_known(db, scope, named, word, [], marked=True)
        # German gives every noun a capital, and any language its first word.
        marked = marked and not (language and is_listed(word, language) and f"@{word}" not in folded(text))
        if not meant and marked and word not in STOP_WORDS and guesses < _MOST_GUESSED_WORDS:
            guesses += 1
            meant = _guess(db, scope, directory, word, own)
        elif not meant and word in unseen:
            meant = _best_known(db, scope, directory.misspelt(word), word, [], marked=True)
        elif not meant and (number := _NUMBERED.fullmatch(word)):
            # Other digits make another name, not a slip.
            alike = [named for named in directory.misspelt(word) if number[1] in _DIGITS.findall(named[1])]
            meant = _best_known(db, scope, alike, word, [], marked=True)
        if meant:
            found[word] = meant
    if text.islower():
        for word in _may_be_nicknames(text, asked, found, unseen)[:_LOWER_CASE_GUESSES]:
            usages = [use for term in terms(word)[:1] for use in people.usages(db, scope, term, own)]
            if person := bearer(word, (usage for usage in usages if word.title() in usage.text)):
                found[word] = [person]
                # Whoever is named first counts most.
                found = dict(sorted(found.items(), key=lambda pair: text.find(pair[0])))
    return found


def _may_be_nicknames(text: str, asked: list[str], names: Collection[str], unseen: Collection[str]) -> list[str]:
    """List words of a text without capitals, likeliest first. Beside a name, they must stand as another name would."""
    placed = [word for pair in _JOINED.findall(text) if any(one in names for one in pair) for word in pair]
    placed += _OWNER.findall(text)
    if not names:
        placed += [*_SUBJECT.findall(text), *asked]
    return [word for word in dict.fromkeys(map(folded, placed)) if word not in {*names, *unseen} and terms(word)]


def _name_like(directory: Directory, text: str) -> dict[str, bool]:
    """Return a text's words, and whether an @, or a capital that grammar does not explain, marks each as a name."""
    found: dict[str, bool] = {}
    for place, written in enumerate(WORD.findall(text)):
        word = folded(written.lstrip("@"))
        marked = written[0] == "@" or (written[0].isupper() and word != "i" and (place > 0 or word not in STOP_WORDS))
        found[word] = found.get(word, False) or marked
        if not word.isascii():
            found |= {name: True for run in words(word) if unspaced(run) for name in directory.within(run)}
    return found


def _best_known(
    db: Db, scope: Scope, named: list[PersonName], word: str, asked: list[str], *, marked: bool
) -> list[str]:
    """Keep those whose name the scope may know, and of them the ones with most of their name in the question."""
    scored = [(fit, person, name) for person, name in named if (fit := fits(name, word, asked, marked=marked))]
    scored.sort(key=lambda item: -item[0])
    known = [(fit, person) for fit, person, name in scored[: 2 * _MOST_PEOPLE] if people.known(db, scope, person, name)]
    return [person for fit, person in known if fit == known[0][0]]


def _guess(db: Db, scope: Scope, directory: Directory, word: str, own: Collection[int]) -> list[str]:
    usages = people.usages(db, scope, term[0], own) if (term := terms(word)) else []
    if person := bearer(word, usages):
        return [person]
    # A word that people use in its own right is no slip for a name.
    return [] if usages else _best_known(db, scope, directory.roughly(word), word, [], marked=True)
