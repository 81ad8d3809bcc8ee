"""Text as search terms."""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import chain, filterfalse

import Stemmer

MAX_TERM_CHARS = 64

# Scripts that are written without spaces, or that join particles to their words.
_HAN = "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
UNSPACED = f"{_HAN}\u3005\u3041-\u30fa\u30fc-\u30ff\uac00-\ud7a3\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff"
# The vowel signs of Indic scripts are part of their words, though `\w` leaves them out.
_WORD = re.compile(rf"[{UNSPACED}]+|(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+")
# Puts spaces between the words of ASCII, which is quicker than finding them by a pattern.
_ASCII_WORDS = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256))
_STARTS_UNSPACED = re.compile(f"[{UNSPACED}]")
_STANDS_ALONE = re.compile(f"[{_HAN}\uac00-\ud7a3]")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad\u200b-\u200d]")
# Normalising sorts each run of combining marks in quadratic time, and no language has a run this long.
_MANY_MARKS = re.compile(r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){32}")
# It starts at the apostrophe, and so is several times quicker to search for than the one that has it.
_ENDING = re.compile(r"['’](?<=\w.)(?:s|t|d|m|re|ve|ll)\b")
_CONTRACTION = re.compile(rf"\b(?:won|don|can|haven)['’]t\b|{_ENDING.pattern}")

STOP_WORDS = frozenset(
    """a about after again all also am an and any are aren as at be because been before being both but by can could
    couldn did didn do does doesn doing during each for from had hadn has hasn have having he her here hers herself him
    himself his how i if im in into is isn it its itself just me might more most my myself no nor not of on or other our
    ours ourselves out over s shall she should shouldn so some such than that the their theirs them themselves then
    there these they this those through to too up us very was wasn we were weren what when where which while who whom
    whose why will with would wouldn you your yours yourself""".split()  # noqa: SIM905
)

# What a stemmer cannot join: the first form of each group stands for the rest.
_IRREGULAR = """begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    child children, choose chose chosen, come came, draw drew drawn, drink drank, drive drove driven, eat ate eaten,
    fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown, forget forgot forgotten,
    get got gotten, give gave given, go went gone goes, grow grew grown, hang hung, hear heard, hold held, keep kept,
    know knew known, lead led, learn learnt, leave left, lend lent, lose lost, make made, mean meant, meet met,
    pay paid, ride rode ridden, run ran, say said, see saw seen, sell sold, send sent, shoot shot, sing sang sung,
    sit sat, sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen, swim swam, take took taken,
    teach taught, tell told, think thought, throw threw thrown, understand understood, wake woke, wear wore worn,
    win won, write wrote written, favorite favourite favourites fav fave, color colour colours"""
_BASE_FORMS = {form: group.split()[0] for group in _IRREGULAR.split(",") for form in group.split()}

_stemmer = Stemmer.Stemmer("english", 0)
_stemming = threading.Lock()


def folded(text: str) -> str:
    """Drop the differences of case, accent and width."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", _MANY_MARKS.sub(r"\g<0> ", text))
    return unicodedata.normalize("NFC", _ACCENTS.sub("", decomposed.casefold()))


def words(text: str) -> list[str]:
    """Return a text's folded words. A run of an unspaced script counts as one."""
    plain = folded(text)
    if "'" in plain or "’" in plain:
        plain = (_CONTRACTION if "n't" in plain or "n’t" in plain else _ENDING).sub("", plain)
    return plain.encode().translate(_ASCII_WORDS).decode().split() if plain.isascii() else _WORD.findall(plain)


def unspaced(word: str) -> bool:
    """Tell whether a word is in a script that does not mark where words end."""
    return _STARTS_UNSPACED.match(word) is not None


def terms(text: str) -> list[str]:
    """Return a text's search terms in order: stems without stop words, and pairs of characters in unspaced scripts."""
    found = [*filterfalse(STOP_WORDS.__contains__, words(text))]
    # Most texts have no word to cut short or into pairs, which spares a call for each.
    if text.isascii() and (len(text) <= MAX_TERM_CHARS or max(map(len, found), default=0) <= MAX_TERM_CHARS):
        return [*map(_stem, found)]
    return [*chain.from_iterable(map(_terms_of, found))]


def _terms_of(word: str) -> tuple[str, ...]:
    if not word.isascii() and unspaced(word):
        return (*(word[at : at + 2] for at in range(len(word) - 1)), *_STANDS_ALONE.findall(word))
    return (_stem(word[:MAX_TERM_CHARS]),)


@lru_cache(maxsize=30_000)
def _stem(word: str) -> str:
    with _stemming:
        stem: str = _stemmer.stemWord(_BASE_FORMS.get(word, word))
    return stem
