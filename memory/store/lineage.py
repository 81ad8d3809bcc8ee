"""What goes when something is erased, found by following sources."""

import heapq
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from memory.records.entries import Kind
from memory.store import documents
from memory.store.database import Db, array, listed, strings
from memory.store.repeats import Repeats, Repetition, Terms, terms_of
from memory.text.passages import cut, has_words, passages

_SUMMARIES = (Kind.JOURNAL, Kind.SUMMARY, Kind.PAGE)
# These go by what they rest on alone.
_NOT_WORDED = (Kind.FACT, Kind.DOCUMENT)


@dataclass
class Affected:
    """What an erasure does to the records."""

    # The erased records included.
    gone: set[int]
    # Facts that lose a source, but that another message bears out.
    weakened: set[int] = field(default_factory=set)
    # The new text of each record that stays, but loses words.
    cut: dict[int, str] = field(default_factory=dict)


class Loss(NamedTuple):
    """The terms that a record loses although it stays, and the text that it is left with."""

    terms: Terms
    text: str
    # The records that can no longer rest on it.
    takes: Collection[int] = ()


class _Record(NamedTuple):
    kind: str
    workspace: str
    text: str
    name: str
    # Each source, and whether the record rests on it.
    sources: dict[int, bool]


def affected(db: Db, erased: Collection[int], losses: Mapping[int, Loss] | None = None) -> Affected:
    """Find all that rests on some records, and the passages that repeat them or what other records are losing."""
    found, losses = Affected(set()), losses or {}
    _add_gone(db, found, [*erased, *(record for loss in losses.values() for record in loss.takes)])
    _Tracing(db, found, erased, losses).run()
    found.weakened -= found.gone
    left = {record: loss.text for record, loss in losses.items()} | found.cut
    found.cut = {record: text for record, text in left.items() if record not in found.gone}
    return found


def dependents(db: Db, sources: Iterable[int]) -> list[int]:
    """List what rests on some records, or was written with any of them in the prompt."""
    sql = "SELECT json_group_array(DISTINCT record_id) FROM sources WHERE source_id IN (SELECT value FROM json_each(?))"
    return listed(db, sql, (array(sources),))


def bridge(db: Db, gone: Collection[int]) -> None:
    """Link what outlives some records to their surviving sources, so that a later erasure still finds it."""
    sql = """WITH RECURSIVE gone (id) AS MATERIALIZED (SELECT value FROM json_each(?)),
             chain (survivor, source) AS (
                 SELECT record_id, source_id FROM sources
                 WHERE source_id IN (SELECT id FROM gone) AND +record_id NOT IN (SELECT id FROM gone) AND NOT rests
                 UNION SELECT survivor, source_id FROM chain JOIN sources ON record_id = source
                       WHERE +source IN (SELECT id FROM gone))
             INSERT INTO sources (record_id, source_id, rests)
             SELECT survivor, source, FALSE FROM chain WHERE source NOT IN (SELECT id FROM gone)
             ON CONFLICT DO NOTHING"""
    db.execute(sql, (array(gone),))


def borne_out(db: Db, fact: int, gone: Collection[int]) -> bool:
    """Tell whether a fact's other sources carry its value, with no part of it owed to those that go."""
    sql = """SELECT s.source_id, s.quote, s.carried, f.value, coalesce(origin.value, r.text)
             FROM sources s JOIN facts f USING (record_id) CROSS JOIN records r ON r.id = s.source_id
             LEFT JOIN facts origin ON origin.record_id = s.source_id WHERE s.record_id = ?"""
    rows = db.execute(sql, (fact,)).fetchall()
    value = rows[0][3]
    staying = [(quote, carried) for source, quote, carried, *_ in rows if source not in gone]
    if any(value.casefold() in quote.casefold() for quote, _ in staying):
        return True
    # A message that has the whole value stated it by itself. One that has a part, or that it drew on, gave that part.
    parts = [
        quote or given or ""
        for source, quote, _, _, given in rows
        if source in gone and value.casefold() not in quote.casefold()
    ]
    owed = (terms_of(value) & terms_of(*parts)) - terms_of(*(quote for quote, _ in staying))
    return not owed and any(carried for _, carried in staying)


def _add_gone(db: Db, found: Affected, erased: Iterable[int]) -> set[int]:
    """Add records to what goes, with all that rests on them. Return those that are new."""
    sql = """SELECT DISTINCT r.id, r.kind FROM sources s CROSS JOIN records r ON r.id = s.record_id
             WHERE s.source_id IN (SELECT value FROM json_each(?)) AND s.rests"""
    going, frontier = set(), set(erased) - found.gone
    while frontier:
        found.gone |= frontier
        going |= frontier
        resting = [row for row in db.execute(sql, (array(frontier),)) if row[0] not in found.gone]
        weakened = {record for record, kind in resting if kind == Kind.FACT and borne_out(db, record, found.gone)}
        found.weakened |= weakened
        frontier = {record for record, _ in resting} - weakened
    return going


class _Tracing:
    """Follows erased words through what a model wrote with them in its prompt. A model's own words start nothing."""

    def __init__(self, db: Db, found: Affected, erased: Collection[int], losses: Mapping[int, Loss]) -> None:
        self._db = db
        self._found = found
        self._erased = frozenset(erased)
        self._losses = losses
        # Those whose text a person gave, as against a model's replies and summaries.
        self._stated: set[int] = set()
        # The erased texts that each reply or memo was found to repeat.
        self._repeated: dict[int, set[Terms]] = {}
        self._record = cache(self._load)
        self._told_by = cache(self._read_told)
        self._summarised = cache(self._read_summarised)
        self._terms = cache(terms_of)

    def run(self) -> None:
        db, found = self._db, self._found
        queue = [record for record in dependents(db, [*found.gone, *self._losses]) if record not in found.gone]
        if not queue:
            return
        self._stated = set(self._erased) | set(self._of_kinds(found.gone, but=(Kind.MESSAGE, *_SUMMARIES)))
        unindexed = {source for source in self._stated | self._losses.keys() if self._holds_more(source)}
        repeats = Repeats(db, found.gone | self._losses.keys(), unindexed)
        # A word that a reply brought in by itself is no one's, even though that reply goes.
        firsthand = Repeats(db, self._stated | self._losses.keys(), unindexed)
        vocabulary = Terms().union(
            *(told for record in self._stated for told in self._told_by(record)),
            *(loss.terms for loss in self._losses.values()),
        )
        heapq.heapify(queue)
        while queue:
            record = heapq.heappop(queue)
            if record in found.gone or (queue and queue[0] == record):
                continue
            if self._drew_on_cut_words(record):
                going = _add_gone(db, found, [record])
                self._stated |= going
                for dependent in dependents(db, going):
                    heapq.heappush(queue, dependent)
            if record in found.gone or self._record(record).kind in _NOT_WORDED:
                continue
            # A word that nothing else has brought in came from the erased text, by however many replies.
            workspace, asked = self._record(record).workspace, self._asked(record)
            secondhand = firsthand.own_terms(workspace, self._text(record), vocabulary, asked)
            for dependent in dependents(db, self._judge(record, repeats, secondhand, asked)):
                heapq.heappush(queue, dependent)

    def _drew_on_cut_words(self, record: int) -> bool:
        """Tell whether a fact or a proposal has words that only the cut passages of a reply gave it."""
        claim = self._record(record)
        if claim.kind not in (Kind.FACT, Kind.PROPOSAL):
            return False
        replies = [self._record(one).text for one in claim.sources if one in self._found.cut]
        return bool((self._terms(claim.text) & terms_of(*replies)).difference(*self._standing(claim.sources)))

    def _asked(self, record: int) -> Terms | None:
        """Return the terms of what a reply answers."""
        reply = self._record(record)
        questions = (source for source, rests in reply.sources.items() if rests)
        return Terms().union(*self._standing(questions)) if reply.kind == Kind.MESSAGE else None

    def _judge(self, record: int, repeats: Repeats, secondhand: Terms, asked: Terms | None) -> set[int]:
        """Take from a record what it repeats, and return the records that this changes."""
        found, (kind, workspace, _, _, sources) = self._found, self._record(record)
        text = self._text(record)
        told = {each for source in sources for each in self._lost(source)}
        told |= {Terms([term]) for term in secondhand}
        repetition = repeats.find(workspace, text, told, lambda: self._standing(sources), asked)
        self._add_respelled(repetition, text, sources)
        # Only a reply can stand without some of its passages.
        goes = kind != Kind.MESSAGE and bool(repetition.passages)
        goes = goes or (kind in _SUMMARIES and self._used_cut_passages(text, sources))
        if not (goes or repetition.passages):
            return set()
        self._repeated.setdefault(record, set()).update(repetition.told)
        if goes or not has_words(left := cut(text, repetition.passages)):
            return _add_gone(self._db, found, [record])
        found.cut[record] = left
        return {record}

    def _used_cut_passages(self, summary: str, sources: Collection[int]) -> bool:
        """Tell whether a summary has a word that only those gave it, or is too freely worded to show that."""
        before = [self._terms(self._record(source).text) for source in sources if source in self._found.cut]
        if not before:
            return False
        terms = self._terms(summary)
        unexplained = terms.difference(*self._standing(sources))
        return 2 * len(unexplained) > len(terms) or not all(map(unexplained.isdisjoint, before))

    def _add_respelled(self, repetition: Repetition, text: str, sources: Mapping[int, bool]) -> None:
        """What rests on a record had its words from there, however common they are."""
        for lost in (self._losses[source].terms for source in sources.keys() & self._losses if sources[source]):
            for number, piece in enumerate(passages(text)):
                if shared := terms_of(piece) & lost:
                    repetition.passages[number] = shared
                    repetition.told.add(lost)

    def _lost(self, source: int) -> set[Terms]:
        """Return the erased texts that a source brought into a prompt."""
        lost = set(self._repeated.get(source, ()))
        if source in self._losses:
            return lost | {self._losses[source].terms}
        if source in self._stated:
            return lost | self._told_by(source)
        if source not in self._found.gone:
            return lost
        record = self._record(source)
        if record.kind in _SUMMARIES:
            return lost | self._summarised(source)
        return lost.union(*(self._lost(one) for one in record.sources if one in self._stated or one in self._losses))

    def _read_summarised(self, record: int) -> set[Terms]:
        """Find a summary's passages on what is erased, which may be in other words or another language."""
        summary = self._record(record)
        standing = Terms().union(*self._standing(summary.sources))
        lost = Terms().union(*(told for source in summary.sources for told in self._lost(source))) - standing
        changed = (one for one in summary.sources if one in self._stated or one in self._losses)
        names = self._terms(*{self._record(one).name for one in changed})
        return {
            piece
            for piece in map(self._terms, passages(summary.text))
            if not standing or piece & lost or (piece & names and standing.isdisjoint(piece - names))
        }

    def _standing(self, sources: Iterable[int]) -> list[Terms]:
        """Return the terms of each source that stays, or of what stays beneath one that was derived."""
        standing = []
        for source in sources:
            record = self._record(source)
            if source not in self._found.gone:
                standing.append(self._terms(self._text(source), record.name))
            elif record.kind != Kind.MESSAGE:
                standing += self._standing(one for one, rests in record.sources.items() if rests)
        return standing

    def _text(self, record: int) -> str:
        left = self._losses[record].text if record in self._losses else self._record(record).text
        return self._found.cut.get(record, left)

    def _read_told(self, source: int) -> set[Terms]:
        """An expired message's words are in its quotes alone, and a posted reminder's in the post."""
        sql = """SELECT quote FROM sources WHERE source_id = ?1 AND quote != '' UNION ALL
                 SELECT post.text FROM memos o CROSS JOIN sources s ON s.source_id = o.record_id AND s.rests
                 CROSS JOIN records post ON post.id = s.record_id WHERE o.record_id = ?1 AND o.due IS NOT NULL"""
        record = self._record(source)
        texts = [record.text] if record.text else [row[0] for row in self._db.execute(sql, (source,))]
        if self._holds_more(source):
            texts += documents.texts(self._db, [source, *dependents(self._db, [source])])
        return {terms_of(text, record.name) for text in texts}

    def _holds_more(self, source: int) -> bool:
        """Tell whether a record has lost its text, or came with files, whose text a prompt holds with it."""
        record = self._record(source)
        return not record.text or (record.kind == Kind.MESSAGE and documents.names(record.text, ""))

    def _of_kinds(self, ids: Collection[int], *, but: Collection[Kind]) -> list[int]:
        sql = """SELECT json_group_array(id) FROM records
                 WHERE id IN (SELECT value FROM json_each(?)) AND kind NOT IN (SELECT value FROM json_each(?))"""
        return listed(self._db, sql, (array(ids), strings(but)))

    def _load(self, record: int) -> _Record:
        sql = """SELECT e.kind, e.workspace, coalesce(p.value, e.text), iif(e.role = 'assistant', '', e.author_name)
                 FROM entries e LEFT JOIN proposals p ON p.record_id = e.id WHERE e.id = ?"""
        links = "SELECT json_group_array(json_array(source_id, rests)) FROM sources WHERE record_id = ?"
        kind, workspace, text, name = self._db.execute(sql, (record,)).fetchone() or ("", "", "", "")
        return _Record(kind, workspace, text, name, dict(listed(self._db, links, (record,))))
