"""The words of a question that a workspace has never seen, and what each may be a slip for."""

import math
import re
from collections.abc import Collection, Mapping
from string import ascii_lowercase
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from memory.store import keywords
from memory.store.database import Db
from memory.text.languages.frequencies import frequencies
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
    return {word: _with_english(db, workspace, word, _slip(db, workspace, word, stems[word]), but) for word in unseen}


def with_cues_mended(text: str, unseen: Mapping[str, Slip]) -> str:
    """Mend a slip in a word such as "where" or "October"."""
    for word, slip in unseen.items():
        near = _edits(word, ()) - {word[1:], word[:-1]} if len(word) >= _SHORTEST_SEARCHED else set()
        if meant := _CUE_WORDS & (near if slip.terms else {*near, *slip.words[:1]}):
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


def _with_english(db: Db, workspace: int, word: str, slip: Slip, but: Collection[int]) -> Slip:
    """If a word is not English, put first the workspace's English words that it is likeliest to stand for."""
    listed = frequencies("en")
    if word in listed or not word.isascii():
        return slip
    odds = {edit: _odds(word, edit) + listed[edit] for edit in _edits(word, ascii_lowercase) if edit in listed}
    ranked = sorted((edit for edit in odds if len(edit) >= _SHORTEST_SEARCHED), key=lambda edit: (-odds[edit], edit))
    if ranked and ranked[0] in _CUE_WORDS and not _odds(word, ranked[0]):
        return Slip((), (ranked[0],))
    stems = {edit: found[0] for edit in ranked[:_MOST_SPELLINGS] if (found := terms(edit))}
    lacking = keywords.lacking(db, workspace, [*stems.values()], but) if stems else set()
    used = {edit: stem for edit, stem in stems.items() if stem not in lacking}
    searched = [*dict.fromkeys([*used.values(), *slip.terms])][:_MOST_SPELLINGS]
    return Slip(tuple(searched), tuple(dict.fromkeys([*used, *slip.words])))


def _odds(typed: str, meant: str) -> float:
    """A slip that brings in a letter could have brought in any other, unlike a swap, an omission or a doubling."""
    return 0 if {*typed} <= {*meant} else -math.log10(len(ascii_lowercase))


def _edits(word: str, letters: Collection[str]) -> set[str]:
    """Return a word with one letter dropped or two swapped, or with one of `letters` put in or in another's place."""
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    return {
        *(start + end[1:] for start, end in cuts if end),
        *(start + end[1] + end[0] + end[2:] for start, end in cuts if len(end) > 1),
        *(start + letter + end[skip:] for start, end in cuts[1:] for letter in letters for skip in (0, 1)),
    } - {word}
