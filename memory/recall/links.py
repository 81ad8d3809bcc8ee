"""Aliases and links. A fact links its subject to whatever its value names, and an alias is a fact like any other.

So a link has the sources and the audience of its fact, and is erased with it.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from typing import NamedTuple

from memory.records.audience import Scope
from memory.records.entries import Kind
from memory.records.facts import About, Fact, Subject, holding
from memory.store import facts, links, people, subjects
from memory.store.database import Db
from memory.text.terms import STOP_WORDS, terms, unspaced, words

# "Project Falcon" and "the Falcon team" are both Falcon.
_GENERIC = frozenset({"the", "our", "project", "team", "service", "app", "squad", "repo"})
_WRITTEN = re.compile(r"@?\w[\w.'’-]*\w|@?\w")
# A long text may name more: one for each of its terms.
_MOST_ALIASES = 60

_Words = tuple[str, ...]


class Named(NamedTuple):
    """A subject that a text names, and the alias by which it does, if it is by one."""

    subject: Subject
    alias: Fact | None = None


class Links:
    """The subjects that one scope can read of, loaded as they are reached. Use it within one `Database.read`."""

    def __init__(self, db: Db, scope: Scope, now: datetime) -> None:
        self._db = db
        self._now = now
        self._scope = scope
        self._versions: dict[Subject, list[Fact]] = {}
        self._known: dict[Subject, bool] = {}
        self._held_aliases: dict[Subject, list[Fact]] = {}

    def versions(self, subject: Subject) -> list[Fact]:
        """Load a subject's readable versions."""
        if subject not in self._versions:
            self._versions[subject] = facts.of_subjects(self._db, self._scope, [subject])
        return self._versions[subject]

    def alike(self, ids: Sequence[int]) -> list[Fact]:
        """Load every readable version of the keys that some versions have."""
        return facts.alike(self._db, self._scope, ids) if ids else []

    def get(self, ids: Sequence[int]) -> list[Fact]:
        """Load readable versions."""
        return facts.get(self._db, ids, self._scope) if ids else []

    def named_in(self, texts: Sequence[str], *, people: bool = True) -> list[list[Named]]:
        """Find, for each text, the things and, if wanted, the people that it names. Aliases count for both."""
        wanted = {term for text in texts for term in terms(text)}
        aliases = self._standing(links.aliases_with(self._db, self._scope, wanted, max(_MOST_ALIASES, len(wanted))))
        persons = self._people(texts) if people else [[] for _ in texts]
        found = []
        for text, named in zip(texts, persons, strict=True):
            said = tuple(words(text))
            direct = [*named, *self._things_in(said)]
            by_alias = [
                Named(fact.claim.subject, fact)
                for fact in aliases
                if fact.claim.subject not in direct and any(_within(_core(name), said) for name in _listed(fact))
            ]
            found.append([*map(Named, direct), *by_alias])
        return found

    def names_of(self, subject: Subject) -> list[str]:
        """List what a person or a thing is called."""
        own = [subject.id] if subject.about is About.THING else []
        if subject.about is About.PERSON:
            full = list(people.labels(self._db, self._scope, [subject.id]).values())
            own = [*full, *(name.split()[0] for name in full if name.split())]
        aliases = self._aliases([subject])
        return [" ".join(_core(name)) for name in (*own, *(name for fact in aliases for name in _listed(fact)))]

    def naming(self, subject: Subject, limit: int) -> list[int]:
        """List other subjects' newest versions whose value names this one, whether or not they still hold."""
        ids = links.mentioning(self._db, self._scope, Kind.FACT, self.names_of(subject), limit, but=subject)
        values = links.values_of(self._db, ids) if ids else {}
        texts = list(dict.fromkeys(values.values()))
        named = dict(zip(texts, self.named_in(texts, people=not subject.shared) if texts else [], strict=True))
        return [version for version, value in values.items() if subject in (one.subject for one in named[value])]

    def same_as(self, subject: Subject) -> list[Subject]:
        """List the things that are this one under another name, starting with itself."""
        if subject.about is not About.THING:
            return [subject]
        own = {tuple(name.split()) for name in self.names_of(subject)}
        spelt = [thing for thing in self._things_in(tuple(w for name in own for w in name)) if _core(thing.id) in own]
        (called,) = self.named_in([subject.id], people=False)
        aliased = [
            named.subject
            for named in called
            if named.alias and named.subject.shared and _core(subject.id) in map(_core, _listed(named.alias))
        ]
        return list(dict.fromkeys([subject, *spelt, *aliased]))

    @cached_property
    def _things(self) -> dict[str, list[str]]:
        return _by_first_word(links.things(self._db, self._scope))

    def _things_in(self, said: _Words) -> list[Subject]:
        near = (thing for word in dict.fromkeys(("", *said)) for thing in self._things.get(word, ()))
        named = [Subject(About.THING, thing) for thing in near if _within(_core(thing), said)]
        unseen = [subject for subject in dict.fromkeys(named) if subject not in self._known]
        self._known |= dict.fromkeys(unseen, False) | dict.fromkeys(subjects.known(self._db, self._scope, unseen), True)
        return [subject for subject in named if self._known[subject]]

    def _people(self, texts: Sequence[str]) -> list[list[Subject]]:
        firsts = [_name_like(text) for text in texts]
        called = links.people_called(self._db, self._scope, {word for each in firsts for word in each})
        known = [(person, name) for person, name in called if people.known(self._db, self._scope, person, name)]
        return [_bearers(text, first, known) for text, first in zip(texts, firsts, strict=True)]

    def _standing(self, ids: list[int]) -> list[Fact]:
        """Load the aliases that hold now, of the subjects of some versions."""
        return self._aliases(fact.claim.subject for fact in self.get(ids))

    def _aliases(self, of: Iterable[Subject]) -> list[Fact]:
        wanted = list(dict.fromkeys(of))
        if new := [subject for subject in wanted if subject not in self._held_aliases]:
            self._held_aliases |= {subject: [] for subject in new}
            keys = ((subject.id, subject.about, key) for subject in new for key in links.ALIAS_KEYS)
            for alias in holding(filter(is_alias, facts.of_keys(self._db, self._scope, keys)), now=self._now):
                self._held_aliases[alias.claim.subject].append(alias)
        return [alias for subject in wanted for alias in self._held_aliases[subject]]


def is_alias(fact: Fact) -> bool:
    """Tell whether a fact gives its subject another name."""
    return fact.claim.key in links.ALIAS_KEYS and fact.claim.subject.about in (About.PERSON, About.THING)


def _listed(alias: Fact) -> list[str]:
    return re.split(r"[,;/]| or ", alias.claim.value)


@lru_cache(maxsize=16)
def _by_first_word(things: tuple[str, ...]) -> dict[str, list[str]]:
    """Group things by the first word of their names, or under '' if that may stand inside a longer run."""
    by_word: dict[str, list[str]] = {}
    for thing in things:
        if core := _core(thing):
            by_word.setdefault("" if unspaced(core[0]) else core[0], []).append(thing)
    return by_word


@lru_cache(maxsize=4096)
def _core(name: str) -> _Words:
    whole = tuple(words(name))
    core = tuple(word for word in whole if word not in _GENERIC) or whole
    return () if STOP_WORDS.issuperset(core) else core


def _within(name: _Words, said: _Words) -> bool:
    if not name:
        return False
    joint = "" if unspaced(name[0]) else " "
    return (
        f"{joint}{' '.join(name)}{joint}"
        in f" {' '.join(word for word in said if word in name or word not in _GENERIC)} "
    )


def _name_like(text: str) -> list[str]:
    """List the words that could begin a name: those with a capital or an @, or a short list's every word."""
    written = _WRITTEN.findall(text)
    listed = all(len(item.split()) <= 1 for item in re.split(r",| and ", text))
    chosen = [word.lstrip("@") for word in written if listed or not word[0].islower()]
    return [re.sub(r"['’]s$", "", word) for word in chosen]


def _bearers(text: str, firsts: Sequence[str], known: Sequence[tuple[str, str]]) -> list[Subject]:
    """Names collide, so a word links to a person only if nobody else fits it as well."""
    said, found = tuple(words(text)), []
    for first in firsts:
        fitting = [(person, name) for person, name in known if name.split(" ")[0].casefold() == first.casefold()]
        fit = {(len(own) if len(own := tuple(words(name))) > 1 and _within(own, said) else 1, p) for p, name in fitting}
        best = [person for score, person in fit if score == max(fit)[0]]
        found += [Subject(About.PERSON, best[0])] if len(best) == 1 else []
    return list(dict.fromkeys(found))
