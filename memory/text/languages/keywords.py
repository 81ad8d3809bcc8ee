"""The words of a question that carry its subject, and the other forms in which an answer may have them."""

import re
import threading
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import Stemmer

from memory.text.languages.frequencies import UNLISTED, frequencies, plain, segmented, zipf
from memory.text.languages.grammar import Language
from memory.text.terms import MAX_TERM_CHARS, UNSPACED, folded, terms, unspaced

_WORD = re.compile(rf"[{UNSPACED}]+|[^\W_{UNSPACED}]+")
_SCRIPT_CHANGES = re.compile(rf"(?<=[{UNSPACED}])(?=[A-Za-z0-9@])|(?<=[A-Za-z0-9])(?=[{UNSPACED}])")
_HIRAGANA = re.compile("[\u3041-\u309f]+")
# Zipf frequencies: of a word that is only grammar, and of a Japanese or Korean ending.
_FUNCTION_WORD, _ENDING = 6.3, 4.9
# A word counts in full up to the first frequency, and would count for nothing at the second.
_TELLING, _EMPTY = 5.0, 6.6
_LEAST_SHARE = 0.15
# What one character of a longer word counts for, and a pair that spans two words.
_PART_SHARE = 0.3
_SHORTEST_STEM = 3
# A term that starts with a stem of the first length is a form of it, if its ending is no longer than the second.
_SURE_STEM, _LONGEST_ENDING = 5, 3
_MOST_FORMS = 8
_SHORTEST_VERB = 5
# Of Russian names, folded.
_NAME_ENDINGS = tuple("аяиь")
_CASE_ENDINGS = frozenset(["ои", "еи", "ом", "ем", *"аяыиеую"])
_stemming = threading.Lock()


class Keyword(NamedTuple):
    """How much a term counts beside the rest, and the stem that its other forms share, if it has any."""

    share: float
    stem: str = ""


def spaced(text: str) -> str:
    """Set Latin words and numbers off from a script without spaces."""
    return _SCRIPT_CHANGES.sub(" ", text)


def speaks_of_self(text: str, language: Language) -> bool:
    """Tell whether a text says "I" or "my", by a pronoun or by a verb's ending."""
    if language.pattern(language.first_person).search(text):
        return True
    return bool(language.own_endings) and any(
        word.removesuffix(ending) + infinitive in frequencies(language.code)
        for word in _WORD.findall(text.lower())
        for ending, infinitive in language.own_endings
        if len(word) >= _SHORTEST_VERB - 1 + ending.isascii() and word.endswith(ending)
    )


def content_words(text: str, language: Language) -> list[list[tuple[str, float]]]:
    """Return the words that are more than grammar, with their frequencies. Those that touch are listed together."""
    text = plain(text)
    for words in (language.why, language.when, language.how_many, language.which, language.what, language.first_person):
        text = language.pattern(words).sub(" ", text)
    groups = (group for run in _WORD.findall(text) for group in _groups(run, language))
    return [[(word, zipf(word, language.code)) for word in group] for group in groups if group]


def keywords(text: str, language: Language) -> dict[str, Keyword]:
    """Return a question's terms, as the index spells them. The commoner a word is, the less it counts."""
    found: dict[str, Keyword] = {}
    for group in content_words(text, language):
        for word, frequency in group:
            share = min(1, max(_LEAST_SHARE, (_EMPTY - frequency) / (_EMPTY - _TELLING)))
            for term in terms(word):
                keyword = Keyword(share * _part(term, word)) if unspaced(word) else Keyword(share, stem(word, language))
                found[term] = max(keyword, found.get(term, keyword))
        for (one, _), (two, _) in pairwise(group):
            # Two lone characters are often one word that the list lacks.
            share = min(found.get(each, Keyword(_PART_SHARE)).share for each in (one, two))
            for term in terms(one[-1] + two[0])[:1]:
                found.setdefault(term, Keyword(share if len(one) == len(two) == 1 else _PART_SHARE))
    return found


@lru_cache(maxsize=10_000)
def stem(word: str, language: Language) -> str:
    """Return a word's folded stem. It is empty for a number, and in a language that Snowball does not cover."""
    if language.unspaced or not word.isalpha():
        return ""
    with _stemming:
        return folded(_stemmer(language.name).stemWord(word[:MAX_TERM_CHARS]))


def beginnings(root: str, language: Language) -> list[str]:
    """List what the forms of a stem start with."""
    if len(root) < _SHORTEST_STEM:
        return []
    mark = language.participle
    if not mark:
        return [root]
    # The stemmer leaves a participle's mark and its final t.
    bare = root.removesuffix("t") if len(root) > _SHORTEST_STEM + 1 else root
    other = bare.removeprefix(mark) if bare.startswith(mark) else mark + bare
    return [bare, other] if len(other) > _SHORTEST_STEM else [bare]


def forms(start: str, known: Iterable[str], language: Language) -> list[str]:
    """Pick, from some terms with one of a stem's `beginnings`, those that are forms of it. The shortest come first."""
    longest = len(start) + (_LONGEST_ENDING if len(start) >= _SURE_STEM else len(start) > _SHORTEST_STEM)
    fitting = (term for term in known if term.isalpha() and (len(term) <= longest or stem(term, language) == start))
    return sorted(fitting, key=len)[:_MOST_FORMS]


def is_case_of(word: str, name: str) -> bool:
    """Tell whether a folded word is a folded name with another ending, as "анны" and "annas" are."""
    if name.isascii():
        return word == f"{name}s"
    root = name[:-1] if name.endswith(_NAME_ENDINGS) else name
    return len(root) >= _SHORTEST_STEM and word.startswith(root) and word[len(root) :] in _CASE_ENDINGS


def is_listed(word: str, language: Language) -> bool:
    """Tell whether a word is one of the language's, and so no slip."""
    return zipf(word, language.code) > UNLISTED


def _groups(run: str, language: Language) -> Iterator[list[str]]:
    """Cut a run of letters at its function words."""
    code = language.code
    words = segmented(run, code) if language.unspaced and unspaced(run) else [run]
    if code == "ko":
        # A word is a stem and then its endings, and a stem of one syllable is often spelt like some particle.
        while len(words) > 1 and zipf(words[-1], code) >= _ENDING + (len(words[-1]) == 1) / 2:
            words.pop()
        yield [] if zipf(run, code) >= _FUNCTION_WORD else words
        return
    group: list[str] = []
    for word in words:
        if zipf(word, code) < (_ENDING if _HIRAGANA.fullmatch(word) else _FUNCTION_WORD) or word.isdigit():
            group.append(word)
        else:
            yield group
            group = []
    yield group


def _part(term: str, word: str) -> float:
    """Share a word's weight among its pairs and characters, so that a long word does not drown the rest."""
    return float((len(term) / len(word) if len(term) > 1 else _PART_SHARE) if term != word else 1)


@cache
def _stemmer(name: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(name, 0)
