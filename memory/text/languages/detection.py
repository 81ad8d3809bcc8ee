"""Which language a text is in. When in doubt, it is English."""

import re
from collections.abc import Iterable

from memory.text.languages.frequencies import frequencies, plain, zipf
from memory.text.languages.grammar import LANGUAGES, Language
from memory.text.terms import STOP_WORDS

# Code, quotations, links, mentions and channels say nothing of the sentence around them.
_QUOTED = re.compile(r"`[^`]{1,400}`|\"[^\"]{1,200}\"|“[^”]{1,200}”|https?://\S+|[@#][\w-]{1,40}")
_LATIN_WORD = re.compile(r"[A-Za-zÀ-ÖØ-öø-ɏ]+")
# The first that a text has decides, since Korean and Japanese use Chinese characters too.
_SCRIPTS = {
    "ko": re.compile("[\uac00-\ud7a3\u3131-\u318e\u1100-\u11ff]"),
    "ja": re.compile("[\u3041-\u30fa]"),
    "zh": re.compile("[\u3400-\u9fff]"),
    "ru": re.compile("[\u0400-\u04ff]"),
}
_LETTERS_FOR_A_WORD = 4
# English function words, but for those that are everyday words in another language here.
_ENGLISH = STOP_WORDS - set("a all also am an as be but do for has he her i im in me no on or s so to was will".split())  # noqa: SIM905
_ENGLISH_SHARE = 0.2
_LATIN = ("es", "pt", "fr", "de")
# These are not read, but must not be taken for their neighbours.
_NEIGHBOURS = ("it", "nl")
# How much likelier, in powers of ten, a text must be in a language than in English, and in a neighbour than in that.
_OVER_ENGLISH, _OVER_READ = 1.8, 1.0
_REST_OVER_ENGLISH = 0.5
# A text of words so common in English is English.
_EVERYDAY = 4.5
# A text with no word so common is a name or a term, whichever language it comes from.
_FAMILIAR = 4.2
_READ_WORDS = 60
_ANY_WORD = re.compile(r"[^\W\d_]+")
# Fewer words say too little of a text, and fewer texts of a store.
_TELLING_WORDS, _TELLING_TEXTS = 3, 20


def language_of(text: str) -> Language | None:
    """Return a text's language, or None for English and for any that is not read."""
    text = _QUOTED.sub(" ", text)
    written = _LATIN_WORD.findall(text)[:_READ_WORDS]
    lower = [word.lower() for word in written]
    english = sum(word in _ENGLISH for word in lower)
    if not text.isascii():
        letters = {code: len(script.findall(text)) for code, script in _SCRIPTS.items()}
        framing = english + sum(word in STOP_WORDS for word in lower)
        if sum(letters.values()) > max(_LETTERS_FOR_A_WORD * framing, len(written) - 1):
            return LANGUAGES[next(code for code, count in letters.items() if count)]
    if english >= _ENGLISH_SHARE * len(written):
        return None
    # A capital after the first word is mostly a name's.
    return _likeliest([plain(word) for at, word in enumerate(written) if not (at and word.istitle())])


def foreign_share(texts: Iterable[str]) -> float:
    """Estimate the share of some texts that are not in English, whether or not their language is one that is read."""
    known, verdicts = frequencies("en"), []
    for text in texts:
        found = _ANY_WORD.findall(plain(_QUOTED.sub(" ", text)))
        if len(found) >= _TELLING_WORDS or not "".join(found).isascii():
            strange = sum(word not in known for word in found)
            verdicts.append(2 * strange > len(found) or language_of(text) is not None)
    return sum(verdicts) / max(len(verdicts), _TELLING_TEXTS)


def _likeliest(words: list[str]) -> Language | None:
    known = frequencies("en")
    if all(known.get(word, 0) >= _EVERYDAY for word in words):
        return None

    def score(code: str) -> float:
        return sum(zipf(word, code) for word in words)

    best = max(_LATIN, key=score)
    if score(best) < score("en") + _OVER_ENGLISH or all(zipf(word, best) < _FAMILIAR for word in words):
        return None
    # One word alone does not make a phrase foreign: "Mon standup notes".
    leads = sorted(zipf(word, best) - zipf(word, "en") for word in words)
    if len(words) > 1 and "".join(words).isascii() and sum(leads[:-1]) < _REST_OVER_ENGLISH:
        return None
    return None if max(map(score, _NEIGHBOURS)) > score(best) + _OVER_READ else LANGUAGES[best]
