import random
import tracemalloc
import unicodedata
from itertools import groupby

import pytest

from memory.text.terms import folded, terms, words


@pytest.mark.parametrize("letters", ["".join(map(chr, range(0x4E00, 0x5E00))), "abcdefghij"], ids=["han", "latin"])
def test_long_runs_without_spaces_are_not_kept_in_memory(letters):
    chance = random.Random(1)
    texts = ["".join(chance.choices(letters, k=4000)) for _ in range(20)]
    tracemalloc.start()
    try:
        assert all(terms(text) for text in texts)
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 40_000


@pytest.mark.parametrize("marks", ["\u0f73", "\u0e48\u0e38", "\uff9e\u0e38", "\u0e48\u200b\u0e38"])
def test_no_long_run_of_marks_is_normalised_and_the_words_around_it_are_read(marks):
    text = f"Café {marks * 2000} Zürich"
    runs = groupby(unicodedata.normalize("NFD", folded(text)), lambda char: unicodedata.combining(char) > 0)
    assert max(len(list(run)) for combining, run in runs if combining) < 100
    assert {"cafe", "zurich"} <= set(terms(text))


@pytest.mark.parametrize("mark", ["'", "’"])
@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Ana's dog they've seen", ["ana", "dog", "they", "seen"]),
        ("Ana's dog won't bite, isn't it", ["ana", "dog", "bite", "isn", "it"]),
        ("O'Dell said 's or 'll", ["o", "dell", "said", "s", "or", "ll"]),
    ],
)
def test_contractions_lose_their_endings_and_other_apostrophes_part_words(mark, text, found):
    assert words(text.replace("'", mark)) == found
