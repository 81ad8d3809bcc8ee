"""How common a word is in a language, from wordfreq, and where words end in a text without spaces."""

import unicodedata
from functools import cache

# On the Zipf scale, 6 is once in a thousand words and 3 once in a million. The lists stop at 3.
UNLISTED = 2.5
_EVERY_WORD = 9
_LONGEST_WORD = 8


@cache
def frequencies(code: str) -> dict[str, float]:
    """Return the Zipf frequency of each of a language's words, spelt as `plain` spells them."""
    import wordfreq  # It is slow to import, and English seldom needs it.

    bands = wordfreq.read_cBpack(wordfreq.available_languages("small")[code])
    zipfs = (_EVERY_WORD - centibels / 100 for centibels in range(len(bands)))
    return {word: zipf for zipf, band in zip(zipfs, bands, strict=True) for word in band}


def plain(text: str) -> str:
    """Drop the differences of case and width, but keep accents, which tell words and languages apart."""
    return unicodedata.normalize("NFKC", text).casefold()


def zipf(word: str, code: str) -> float:
    """Tell how common a word is."""
    return frequencies(code).get(word, UNLISTED)


def segmented(run: str, code: str) -> list[str]:
    """Cut a run of characters into its likeliest words."""
    known = frequencies(code)
    # For each length of the run: the best score, and where the last word then starts.
    best = [(0.0, 0)]
    for end in range(1, len(run) + 1):
        starts = (at for at in range(max(end - _LONGEST_WORD, 0), end) if at == end - 1 or run[at:end] in known)
        best.append(max((best[at][0] + known.get(run[at:end], UNLISTED) - _EVERY_WORD, at) for at in starts))
    found, end = [], len(run)
    while end:
        found.append(run[best[end][1] : end])
        end = best[end][1]
    return found[::-1]
