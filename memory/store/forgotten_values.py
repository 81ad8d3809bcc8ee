"""Masking a forgotten value in older text that arrives only later.

The value is not kept. A tombstone has a digest of its words together with an owner: the id of the person whose value
it was, or the first word of their name or of the thing that it was about. So it is masked where its owner wrote it or
is named, as in stored messages, and other people's own uses of the same words stay.
"""

import re
from collections.abc import Collection, Sequence
from datetime import datetime

from memory.records.facts import About, Fact
from memory.store import people, places, tombstones
from memory.store.database import Db
from memory.text.passages import MASK
from memory.text.terms import UNSPACED, folded, terms

_WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])+")
# A longer value is known by each run of so many words.
_MOST_WORDS = 8
# A shorter value, such as "Go" or "12", means other things in other messages.
_DISTINCT_BYTES = 3
# A shared value of this length, such as an address, is the same thing whoever writes it.
_UNMISTAKABLE_BYTES = 12
_ANYONE = "(anyone)"


def note(db: Db, versions: Collection[Fact], now: datetime) -> None:
    """Have some facts' values masked in whatever was written until now."""
    for fact in versions:
        workspace, value = fact.place.workspace, fact.claim.value
        # "Next Friday" carried a date only in its own message.
        carried = [] if any(map(str.isdigit, value)) else [item.carried for item in fact.claim.evidence]
        for phrase in (text.replace(MASK, " ").strip() for text in (value, *carried)):
            if len(phrase.encode()) < _DISTINCT_BYTES or not terms(phrase):
                continue
            words = _words(phrase)
            digests = [tombstones.of_value(workspace)]
            for owner in _owners(db, fact, phrase):
                digests.append(tombstones.of_value(workspace, owner))
                digests += [tombstones.of_value(workspace, owner, run) for run in _runs(words, _MOST_WORDS)]
            tombstones.add(db, digests, now)


def masked(db: Db, workspace: str, text: str, author: str, time: datetime, mentions: Collection[str] = ()) -> str:
    """Return a text without the values that have been forgotten since it was written."""
    if not tombstones.barring(db, [tombstones.of_value(workspace)], time):
        return text
    found = list(_WORD.finditer(text))
    words = [folded(word[0]) for word in found]
    owners = {tombstones.of_value(workspace, owner): owner for owner in {_ANYONE, author, *mentions, *words}}
    hidden: set[int] = set()
    for owner in (owners[digest] for digest in tombstones.barring(db, list(owners), time)):
        runs: dict[bytes, list[int]] = {}
        for start in range(len(words)):
            for end in range(start + 1, min(start + _MOST_WORDS, len(words)) + 1):
                runs.setdefault(tombstones.of_value(workspace, owner, words[start:end]), []).extend(range(start, end))
        hidden.update(at for digest in tombstones.barring(db, list(runs), time) for at in runs[digest])
    starts = [found[at].start() for at in sorted(hidden) if at - 1 not in hidden]
    ends = [found[at].end() for at in sorted(hidden) if at + 1 not in hidden]
    return MASK.join(text[start:end] for start, end in zip([0, *ends], [*starts, len(text)], strict=True))


def _owners(db: Db, fact: Fact, phrase: str) -> set[str]:
    subject = fact.claim.subject
    if not subject.shared:
        named = people.all_names(db, places.workspace_id(db, fact.place.workspace))
        return {subject.id, *(word for person, name in named if person == subject.id for word in _words(name)[:1])}
    if len(phrase.encode()) >= _UNMISTAKABLE_BYTES:
        return {_ANYONE}
    return {fact.claim.speaker, *(_words(subject.id)[:1] if subject.about is About.THING else ())}


def _words(text: str) -> list[str]:
    return [folded(word) for word in _WORD.findall(text)]


def _runs(words: Sequence[str], length: int) -> list[Sequence[str]]:
    return [words[start : start + length] for start in range(max(len(words) - length, 0) + 1)]
