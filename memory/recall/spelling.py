"""The words of a question that a workspace has never seen, and what each may be a slip for."""

import re
from collections.abc import Collection
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from memory.store import keywords
from memory.store.database import Db
from memory.text.terms import STOP_WORDS, terms, unspaced, words

_SHORTEST = 4
# A shorter word is one letter from too many others to be searched for in their place.
_SHORTEST_SEARCHED = 5
_MOST_SPELLINGS = 3
_MOST_CORRECTED = 4
_MOST_CHECKED = 32
_MONTHS = "january february march april august september october november december"
# These are never searched for, but a question is read by them.
_CUE_WORDS = STOP_WORDS | {*_MONTHS.split(), "yesterday"}


class Slip(NamedTuple):
    """What may have been meant: as terms of the workspace, and as whole words."""

    terms: tuple[str, ...]
    words: tuple[str, ...]


def slips(db: Db, workspace: int, text: str, but: Collection[int]) -> dict[str, Slip]:
    """Return the first few words of a text that no record has, `but` those that hold the text itself."""
    spelt = (word for word in words(text) if len(word) >= _SHORTEST and word.isalpha() and not unspaced(word))
    stems = {word: found[0] for word in [*dict.fromkeys(spelt)][:_MOST_CHECKED] if (found := terms(word))}
    unknown = keywords.lacking(db, workspace, [*stems.values()], but) if stems else set()
    unseen = [word for word, stem in stems.items() if stem in unknown][:_MOST_CORRECTED]
    return {word: _slip(db, workspace, word, stems[word]) for word in unseen}


def with_cues_mended(text: str, unseen: Collection[str]) -> str:
    """Mend a slip in a word such as "where" or "October"."""
    for word in unseen:
        if len(word) >= _SHORTEST_SEARCHED and (meant := _CUE_WORDS & _edits(word, ()) - {word[1:], word[:-1]}):
            text = re.sub(rf"(?i)\b{word}\b", min(meant), text)
    return text


def _slip(db: Db, workspace: int, word: str, term: str) -> Slip:
    """Find the terms that are one letter away, or a longer or shorter form: `photo` for `photograph`."""
    starts = {word[:2], word[0] + word[2]}
    known = [each for start in sorted(starts) for each in keywords.starting_with(db, workspace, start) if each != term]
    # A slip can keep a word's ending from being taken off, so the word's beginnings are compared too.
    probes = dict.fromkeys([term, *(word[:size] for size in range(len(word), max(len(word) - 5, _SHORTEST) - 1, -1))])
    close = [
        [one for one, *_ in process.extract(probe, known, scorer=OSA.distance, score_cutoff=1)] for probe in probes
    ]
    near = {one for found in close for one in found}
    beginnings = tuple(one[:-1] for one in near)
    edits = sorted(edit for edit in _edits(word, {*"".join(near), *"aeiou"}) if edit.startswith(beginnings))
    meant = {edit: found[0] for edit in edits if (found := terms(edit)) and found[0] in near} if near else {}
    forms = [one for one in known if len(one) >= _SHORTEST_SEARCHED and (one.startswith(term) or term.startswith(one))]
    searched = [*meant.values(), *close[0] * (len(term) >= _SHORTEST_SEARCHED), *forms]
    return Slip(tuple(dict.fromkeys(searched))[: _MOST_SPELLINGS * (len(word) >= _SHORTEST_SEARCHED)], tuple(meant))


def _edits(word: str, letters: Collection[str]) -> set[str]:
    """Return a word with one letter dropped or two swapped, or with one of `letters` put in or in another's place."""
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    return {
        *(start + end[1:] for start, end in cuts if end),
        *(start + end[1] + end[0] + end[2:] for start, end in cuts if len(end) > 1),
        *(start + letter + end[skip:] for start, end in cuts[1:] for letter in letters for skip in (0, 1)),
    } - {word}
