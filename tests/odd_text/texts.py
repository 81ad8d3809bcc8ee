"""Texts that have slowed or broken some part of the project, or are like ones that have."""

import random
from itertools import count, islice

PLAIN = (
    "We moved the kiln to the back room on Monday, and Priya has ordered new shelves for it. My favourite glaze is "
    "celadon. Does anyone know when the clay arrives? I think the invoice went to the old address.\n"
)
REPEATED = {
    "one letter": "a",
    "spaces": " ",
    "line breaks": "\n",
    "spaced letters": "a ",
    "digits": "1",
    "numbers": "1, ",
    "full stops": ".",
    "tiny sentences": "I am. ",
    "tiny lines": "a: b\n",
    "questions": "who? ",
    "clauses": "I like x and ",
    "requests": "remember my a is b, ",
    "pleas": "please ",
    "adverbs": "I really ",
    "reminders": "remind me in 1 day ",
    "dates": "next Friday 3 May ",
    "letters with marks": "\u0e01\u0e31a\u0301",
    "marks": "\u0301\u0316",
    "unspaced": "語",
    "ligatures": "\ufdfa",
    "emoji": "👩\u200d👧",
    "controls": "\0\u202e\ud83d",
    "quotes": "\"a “b 'c ",
    "brackets": "[",
    "links": "[a](",
    "tags": "<@",
    "stars": "*a **b ",
    "backticks": "`a``",
    "quoted lines": "> ",
    "list items": "- a\n",
    "tiny tables": "a|b\n-|-\n\n",
    "addresses": "a.b/c-d_",
    "masks": "[forgotten] ",
    "credentials": "password: ",
}


def plain(size):
    return _cut(PLAIN, size)


def odd(size):
    """Return texts of one size by name: each repeats one piece, or has no two pieces alike."""
    rng = random.Random(0)
    texts = {name: _cut(piece, size - 1) + "x" for name, piece in REPEATED.items()}
    texts["names"] = " ".join(f"N{_spelt(n)}" for n in islice(count(), size))[:size]
    texts["different sentences"] = " ".join(f"My {_spelt(n)} is {n}." for n in range(size))[:size]
    texts["different unspaced"] = "".join(chr(rng.randrange(0x4E00, 0x9FFF)) for _ in range(size))
    texts["mixture"] = "".join(rng.choices(list(REPEATED.values()), k=size))[:size]
    return texts


def _cut(piece, size):
    return (piece * (size // len(piece) + 1))[:size]


def _spelt(number):
    return "".join("bcdfgklmnp"[int(digit)] for digit in str(number))
