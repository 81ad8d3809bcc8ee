"""Masking a forgotten value in the records that carried it, or that say it of its owner by name."""

import heapq
import re
from collections.abc import Callable, Collection
from functools import cache
from typing import NamedTuple

from memory.records.entries import Entry, Kind, Role
from memory.records.facts import About, Claim, Fact, overlaps, same_value
from memory.records.memos import GUIDANCE
from memory.store import facts, keywords, lineage, people, places, proposals, records
from memory.store.database import Db, array
from memory.store.repeats import Repeats, Terms, terms_of
from memory.text.passages import MASK, merge_masks, passages
from memory.text.terms import terms

# A shorter value, such as "Go" or "12", means other things in other messages. One Chinese character is enough.
_DISTINCT_BYTES = 3
# A value of more terms is a rule or a snippet, and any text on its subject shares a few of them.
_SHORT_VALUE_TERMS = 8
# What others have laid down is theirs to change, though it names someone who forgets one of its words.
_LAID_DOWN = (*GUIDANCE, Kind.DOCUMENT)
# Where a script puts spaces between words, a value inside a longer word is not that value.
_SPACED = r"[0-9A-Za-z\u00c0-\u052f]"
# How many of a name's earliest uses are read.
_USES = 500
_DETERMINER = r"\b(?:the|an?|my|your|our|some) "


def mask_values(db: Db, versions: Collection[Fact], *, skip: Collection[int] = ()) -> set[int]:
    """Mask some facts' values, except in `skip`. Return the facts and proposals that hold them, for erasure."""
    erasing = {fact.id for fact in versions}
    going = frozenset(erasing)
    for fact in versions:
        workspace = places.workspace_id(db, fact.place.workspace)
        erasing |= _mask(db, workspace, fact, going, skip)
    return erasing


def _mask(db: Db, workspace: int, fact: Fact, going: Collection[int], skip: Collection[int]) -> set[int]:
    claim = fact.claim
    # One value of a list may be forgotten alone.
    staying = [
        other.claim.value
        for other in facts.everywhere(db, workspace, claim.subject)
        if other.id not in going and other.claim.key == claim.key and not same_value(other.claim.value, claim.value)
    ]
    # What was proposed for the key and never stored was carried by its messages just the same.
    proposed = [
        found
        for found in proposals.everywhere(db, workspace, claim.subject)
        if _of_the_same(found.verdict.claim, claim) and (not claim.subject.shared or found.place == fact.place)
        if not any(same_value(found.verdict.claim.value, value) for value in staying)
    ]
    erasing = {found.id for found in proposed}
    claims = [claim, *(found.verdict.claim for found in proposed)]
    replies = _naming_replies(db, [fact.id, *erasing])
    for value in {each.value for each in claims if each.value.strip()}:
        evidence = [item for each in claims if each.value == value for item in each.evidence]
        carried = {item.carried for item in evidence if item.carried.replace(MASK, "").strip()}
        masker = _Masker(db, workspace, fact, value, carried, skip)
        erasing |= masker.run({item.record for item in evidence} | replies)
    return erasing


def _naming_replies(db: Db, claims: Collection[int]) -> set[int]:
    """Find the bot's replies that named a value, which a person then took up without repeating it."""
    sql = """SELECT s.source_id FROM sources s CROSS JOIN messages m ON m.record_id = s.source_id
             WHERE s.record_id IN (SELECT value FROM json_each(?)) AND s.rests AND m.role = 'assistant'"""
    return {row[0] for row in db.execute(sql, (array(claims),))}


def _of_the_same(proposed: Claim, stored: Claim) -> bool:
    """A dream may have filed the version under another key than it was proposed with."""
    return proposed.key == stored.key or (proposed.time, proposed.value) == (stored.time, stored.value)


class _Masker:
    """Masks one value where it was stated, and from there in whatever took its words over."""

    def __init__(
        self, db: Db, workspace: int, fact: Fact, value: str, carried: Collection[str], skip: Collection[int]
    ) -> None:
        self._db = db
        self._workspace = workspace
        self._fact = fact
        self._value = value
        self._skip = skip
        self._stated = _pattern(value, *carried)
        # "I" or "tomorrow" carried the value only in its own message.
        dated = any(map(str.isdigit, value))
        self._phrases = [value, *(words for words in carried if _distinct(words) and not dated)]
        self._whole = _pattern(*self._phrases)
        words = {word for phrase in self._phrases for word in re.findall(r"\w+", phrase) if _distinct(word)}
        self._words = {word: terms_of(word) for word in words}
        self._phrase_terms = [terms_of(phrase) for phrase in self._phrases]
        subject = fact.claim.subject
        self._naming = None if subject.shared else _Names(db, workspace, subject.id)
        # The terms of each record that held the value, before it was masked.
        self._carriers = {fact.id: terms_of(facts.text_of(fact.claim), fact.subject_name)}

    def run(self, quoted: set[int]) -> set[int]:
        """Mask it, and return the other facts and proposals that hold it."""
        db = self._db
        starts = {self._fact.id} | quoted | self._other_carriers()
        repeats, queue, seen = Repeats(db, starts), sorted(starts), set[int]()
        masked: dict[int, str] = {}
        while queue:
            if (record := heapq.heappop(queue)) in seen:
                continue
            seen.add(record)
            for entry in records.get(db, [record]):
                text = self._without(entry, repeats, quoted=record in quoted)
                if text != entry.text:
                    self._carriers[record] = terms_of(entry.text, entry.author_name)
                    if entry.kind not in (Kind.FACT, Kind.PROPOSAL) and record not in self._skip:
                        masked[record] = text
                # One that has expired, or was masked before, may have passed the value on.
                if record in starts or text != entry.text or not text or MASK in text:
                    for dependent in lineage.dependents(db, [record]):
                        heapq.heappush(queue, dependent)
        for record, text in masked.items():
            records.rewrite(db, record, text)
        reached = seen.difference(self._skip)
        self._mask_beside(reached, quoted, {*starts, *self._carriers})
        return self._echoes(reached)

    def _other_carriers(self) -> set[int]:
        """Find the value where its owner said it again, or where another said it of them. Others' own uses stay."""
        phrases = filter(_distinct, self._phrases)
        ids = {record for phrase in phrases for record in keywords.holding_all(self._db, self._workspace, phrase)}
        found, claim = records.get(self._db, ids), self._fact.claim
        if claim.subject.shared:
            return {entry.id for entry in found if entry.place == self._fact.place and entry.author == claim.speaker}
        return {
            entry.id
            for entry in found
            if entry.author == claim.subject.id or (entry.kind not in _LAID_DOWN and self._names_owner(entry))
        }

    def _names_owner(self, entry: Entry, text: str | None = None) -> bool:
        naming = self._naming
        if naming is None:
            subject = self._fact.claim.subject
            return subject.about is About.THING and _pattern(subject.id).search(text or entry.text) is not None
        # A name that is the value itself tells nothing more than the value does.
        forms = [(name, f"@{name}") for name in naming.names]
        forms += [(name, name) for name in naming.names if terms_of(name) - self._phrase_terms[0]]
        return any(
            _pattern(form).search(text or entry.text) and naming.means_them(name, entry, mentioned=form != name)
            for name, form in forms
        )

    def _without(self, entry: Entry, repeats: Repeats, *, quoted: bool) -> str:
        if entry.kind is Kind.DOCUMENT or (entry.kind is Kind.MESSAGE and entry.role is not Role.ASSISTANT):
            return _masked(self._stated if quoted else self._whole, entry.text)
        text = entry.text
        if quoted:
            text = _masked(_pattern(self._value), text)
        if len(self._phrase_terms[0]) > _SHORT_VALUE_TERMS or len(passages(self._value)) > 1:
            text = _masked(self._whole, text)
        sources = cache(lambda: self._sources(entry))
        return "".join(self._passage_without(entry, piece, repeats, sources) for piece in passages(text))

    def _passage_without(self, entry: Entry, piece: str, repeats: Repeats, sources: Callable[[], "_Sources"]) -> str:
        """A model rewords, so a word of the value is masked too, where the passage is about the value."""
        held = terms_of(piece)
        words = [word for word, own in self._words.items() if own and own <= held]
        whole = self._whole.search(piece) is not None
        if not (words or whole):
            return piece
        hit = Terms().union(*(self._words[word] for word in words))
        named = self._names_owner(entry, piece)
        if not named and sources().explain(held, hit):
            return piece
        short = len(self._phrase_terms[0]) <= _SHORT_VALUE_TERMS
        most = any(len(hit & phrase) >= max(2, min(len(phrase), len(held)) / 2) for phrase in self._phrase_terms)
        if not (whole or most or (short and (named or sources().answers_owner))):
            workspace = entry.place.workspace
            words = [word for word in words if any(repeats.unknown(workspace, term) for term in self._words[word])]
        masked = _masked(_pattern(*self._phrases, *words), piece)
        return masked if short else merge_masks(masked)

    def _sources(self, entry: Entry) -> "_Sources":
        links = dict(self._db.execute("SELECT source_id, rests FROM sources WHERE record_id = ?", (entry.id,)))
        found, owner = records.get(self._db, links), self._fact.claim.subject.id
        asked = [one for one in found if links[one.id] and entry.kind is Kind.MESSAGE]
        return _Sources(
            [self._carriers[one.id] for one in found if one.id in self._carriers],
            [terms_of(one.text, one.author_name) for one in found if one.id not in self._carriers],
            any(one.id in self._carriers or one.author == owner or self._names_owner(one) for one in asked),
            terms_of(*(f"{one.author_name} {one.text}" for one in asked)),
        )

    def _mask_beside(self, ids: Collection[int], quoted: Collection[int], carriers: Collection[int]) -> None:
        """Mask the chat text that records keep outside their own: quotes of the carriers, and the names of files."""
        db, among = self._db, "IN (SELECT value FROM json_each(?))"
        sql = f"SELECT record_id, source_id, quote, carried FROM sources WHERE source_id {among} AND quote != ''"
        for record, source, *words in db.execute(sql, (array(carriers),)).fetchall():
            pattern = self._stated if source in quoted else self._whole
            update = "UPDATE sources SET quote = ?, carried = ? WHERE record_id = ? AND source_id = ?"
            db.execute(update, (*(_masked(pattern, each) for each in words), record, source))
        sql = f"SELECT record_id, name FROM documents WHERE record_id {among}"
        for record, name in db.execute(sql, (array(ids),)).fetchall():
            db.execute("UPDATE documents SET name = ? WHERE record_id = ?", (_masked(self._whole, name), record))

    def _echoes(self, ids: Collection[int]) -> set[int]:
        subject = self._fact.claim.subject
        echoes = {
            other.id
            for other in facts.get(self._db, ids)
            if other.claim.subject == subject and other.claim.evidence
            if any(overlaps(other.claim.value, phrase) for phrase in self._phrases)
        }
        drafts = ((one.id, one.verdict.claim) for one in proposals.get(self._db, ids))
        return echoes | {record for record, claim in drafts if self._whole.search(f"{claim.key} {claim.value}")}


class _Sources(NamedTuple):
    """What a model was given when it wrote a text."""

    carriers: list[Terms]
    others: list[Terms]
    answers_owner: bool
    question: Terms

    def explain(self, passage: Terms, words: Terms) -> bool:
        """Tell whether a passage had some words from a source that is closer to it than any which held the value."""
        wording = passage if self.answers_owner else passage | self.question
        closest = max((len(wording & carrier) for carrier in self.carriers), default=0)
        return any(words <= other and len(wording & other) > closest for other in self.others if words)


def _distinct(words: str) -> bool:
    return len(words.encode()) >= _DISTINCT_BYTES and bool(terms(words))


def _masked(pattern: re.Pattern[str], text: str) -> str:
    return MASK.join(pattern.sub(MASK, piece) for piece in text.split(MASK))


def _pattern(*phrases: str) -> re.Pattern[str]:
    choices = []
    for phrase in sorted(map(str.strip, phrases), key=len, reverse=True):
        before = f"(?<!{_SPACED})" if re.match(_SPACED, phrase) else ""
        after = f"(?!{_SPACED})" if re.match(_SPACED, phrase[-1:]) else ""
        choices.append(before + r"\s+".join(map(re.escape, phrase.split())) + after)
    return re.compile("|".join(choices), re.IGNORECASE)


class _Names:
    """One person's names in one workspace. Use it within one transaction."""

    def __init__(self, db: Db, workspace: int, person: str) -> None:
        self._db = db
        self._workspace = workspace
        self._person = person
        self._everyone = people.all_names(db, workspace)
        self._since = cache(lambda bearer, name: people.named_since(db, workspace, bearer, name))
        self._is_a_word = cache(self._used_as_a_word)
        self.names = [name for bearer, name in self._everyone if bearer == person]

    def means_them(self, name: str, entry: Entry, *, mentioned: bool) -> bool:
        """Tell whether one of their names, standing in a text bare or `mentioned` with an @, is theirs there."""
        time = entry.time.timestamp()
        if time < self._since(self._person, name) and self._was_anothers(name, time):
            return False
        return mentioned or not self._is_a_word(name)

    def _was_anothers(self, name: str, time: float) -> bool:
        bearers = (pair for pair in self._everyone if pair[1].casefold() == name.casefold())
        return any(self._since(*pair) <= time for pair in bearers)

    def _used_as_a_word(self, name: str) -> bool:
        """Look for it in lower case: after an article, or before they took it and not as a sentence's subject."""
        if name.lower() == name.upper():
            return False
        word = re.escape(name.lower())
        noun, plain = re.compile(rf"{_DETERMINER}{word}\b"), re.compile(rf"(?<![@\w]){word}\b(?!['’]s| \w+s\b)")
        since = self._since(self._person, name)
        uses = records.get(self._db, keywords.holding_all(self._db, self._workspace, name)[:_USES])
        return any(
            (plain if entry.time.timestamp() < since else noun).search(entry.text)
            for entry in uses
            if entry.kind is Kind.MESSAGE and entry.role is Role.PERSON and entry.author != self._person
        )
