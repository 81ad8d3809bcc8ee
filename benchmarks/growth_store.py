"""A synthetic store that looks distilled: journal entries and facts that rest on real messages.

People, channels and things follow Zipf's law, so the most active member states a tenth to a fifth of everything. A
fact or an entry is given the vector of a message that it rests on.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path

from memory import Memory, Message, Place, Visibility
from memory.index.embedder import Embedder
from memory.records.facts import About, Change, Claim, Evidence, Outcome, Subject, Trigger, Verdict
from memory.records.results import Action
from memory.store import audit, episodes, facts, messages, places, proposals, records
from memory.store.database import Db
from memory.store.packing import Floats

END = datetime(2026, 1, 1, tzinfo=UTC)
DAYS = 365
EPISODE_MESSAGES = 4
PERSONAL_SHARE, RESTATED_SHARE, LISTED_SHARE = 0.6, 0.25, 0.1
FACTS_TO_A_THING = 20
PRIVATE_ONE_IN = 10
_SYLLABLES = "ba de fi go hu ka le mi no pu ra se ti vo wu ya zo".split()  # noqa: SIM905


@dataclass(frozen=True)
class Size:
    """How much a store holds."""

    facts: int
    entries: int
    channels: int
    people: int


def channel(number: int) -> Place:
    visibility = Visibility.PRIVATE if number % PRIVATE_ONE_IN == PRIVATE_ONE_IN - 1 else Visibility.PUBLIC
    return Place("w", f"c{number}", visibility=visibility, name=f"room-{number}", platform="test")


def name(number: int) -> str:
    """Spell a number as a word. People take the even ones, and things the odd."""
    return "".join(_SYLLABLES[(number + 1) // len(_SYLLABLES) ** place % len(_SYLLABLES)] for place in range(4))


class _Borrowing(Embedder):
    def __init__(self, texts: Sequence[str]) -> None:
        super().__init__()
        self.vectors = dict(zip(texts, super().encode(texts, bulk=True), strict=True))

    def encode(self, texts: Sequence[str], *, bulk: bool = False) -> Floats:
        fallback = next(iter(self.vectors.values()))
        return [self.vectors.get(text, fallback) for text in texts]


class _Filler:
    def __init__(self, size: Size, texts: Sequence[str]) -> None:
        self.embedder = _Borrowing(texts)
        self._size, self._texts, self._chance = size, texts, random.Random(0)
        self._zipf = list(accumulate(1 / rank for rank in range(1, max(size.people, size.facts) + 1)))
        self._keys: dict[Subject, list[str]] = {}

    def _pick(self, among: int) -> int:
        return self._chance.choices(range(among), cum_weights=self._zipf[:among])[0]

    def episode(self, db: Db, number: int) -> None:
        size, chance = self._size, self._chance
        place = channel(number if number < size.channels else self._pick(size.channels))
        start, first = END - timedelta(days=DAYS) * (1 - number / size.entries), chance.randrange(len(self._texts))
        # Everyone writes at least once.
        people = [number % size.people, *(self._pick(size.people) for _ in range(EPISODE_MESSAGES - 1))]
        said = [
            Message(
                place, f"{number}/{at}", f"u{person}", start + timedelta(seconds=at), text, name(2 * person).title()
            )
            for at, person in enumerate(people)
            if (text := self._texts[(first + at) % len(self._texts)])
        ]
        entries = records.get(db, messages.add(db, said, 900, live=True).stored)
        (episode,) = db.execute("SELECT episode_id FROM messages WHERE record_id = ?", (entries[0].id,)).fetchone()
        summary = " ".join(f"{entry.author_name} said: {entry.text}" for entry in entries[:2])
        self.embedder.vectors[summary] = self.embedder.vectors[said[0].text]
        episodes.finish(db, episode, entries, summary)
        for _ in range(size.facts // size.entries):
            claim = self._claim(entry := chance.choice(entries[1:]))
            self.embedder.vectors[facts.text_of(claim)] = self.embedder.vectors.get(
                entry.text, self.embedder.vectors[summary]
            )
            where = places.ensure(db, place)
            proposals.add(db, where, Verdict(claim, Outcome.ACCEPTED), Trigger.CONSOLIDATION, start)
            facts.add(db, where, claim, Trigger.CONSOLIDATION, start)
        if number % 10 == 0:
            audit.add(db, place, Action(start, "u0", "forgot a fact", said[0].author, ""))

    def _claim(self, entry: records.Entry) -> Claim:
        chance = self._chance
        subject = Subject(About.PERSON, entry.author)
        if chance.random() > PERSONAL_SHARE:
            subject = Subject(About.THING, name(2 * self._pick(self._size.facts // FACTS_TO_A_THING) + 1))
        words = [word for word in entry.text.lower().split() if word.isalpha() and len(word) > 3] or ["misc"]
        held = self._keys.setdefault(subject, [])
        held.append(
            chance.choice(held) if held and chance.random() < RESTATED_SHARE else "_".join(chance.choices(words, k=2))
        )
        value = " ".join(chance.choices(words, k=3))
        if chance.random() < LISTED_SHARE:
            linked = 2 * self._pick(self._size.facts // FACTS_TO_A_THING) + 1
            value = name(chance.choice([linked, 2 * self._pick(self._size.people)])).title()
        change = Change.ADD if chance.random() < LISTED_SHARE else Change.SET
        return Claim(subject, held[-1], value, entry.author, entry.time, (Evidence.of(entry, entry.text),), change)


async def fill(folder: Path, size: Size, texts: Sequence[str]) -> None:
    filler = _Filler(size, texts)
    async with Memory.open(folder, clock=lambda: END) as memory:
        await memory.db.write(lambda db: [filler.episode(db, number) for number in range(size.entries)])
        memory.index.embedder = filler.embedder
        await memory.upkeep.update_index()
