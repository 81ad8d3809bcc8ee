import random
from unittest.mock import patch

import pytest
from markdown_it import MarkdownIt

from bot.platforms import splitting
from bot.platforms.splitting import split, truncate
from bot.protocol.text import units


def code_of(parts):
    return "".join(token.content for part in parts for token in MarkdownIt().parse(part) if token.type == "fence")


def test_short_text_is_one_post_and_blank_text_is_none():
    assert split("\n\nhello\n", 100) == ["hello"]
    assert split(" \n ", 100) == []


@pytest.mark.parametrize("gap", ["\n\n", "\n", " "])
def test_cut_falls_on_the_cleanest_break(gap):
    first, second = "word " * 13 + "end.", "more words " * 5 + "end."
    assert split(first + gap + second, 100) == [first, second]


def test_long_code_block_is_reopened_with_its_language_and_indentation():
    code = "".join(f"{'    ' * (n % 4)}value_{n} = {n}\n" + "\n" * (n % 7 == 0) for n in range(300))
    parts = split(f"Here:\n```python\n{code}```\nDone.", 2000)
    assert len(parts) > 2
    assert all(units(part) <= 2000 for part in parts)
    assert all(part.startswith("```python\n") for part in parts[1:])
    assert code_of(parts) == code
    assert parts[-1].endswith("```\nDone.")


def test_closing_fence_counts_towards_the_limit():
    text = "```\n" + "123456789\n" * 199 + "1234"
    assert len(text) == 1998
    parts = split(text, 2000)
    assert [part.count("```") for part in parts] == [2, 2]
    assert max(map(units, parts)) <= 2000


def test_shorter_fence_inside_a_block_does_not_close_it():
    code = "```js\nlet a\n```\n" * 20
    assert code_of(split(f"````md\n{code}````", 100)) == code


def test_emoji_count_double_and_stay_whole():
    family = "👩\u200d👩\u200d👧"
    assert split(family * 20, 100) == [family * 12, family * 8]
    assert truncate("a😀b", 2) == "a"


def random_markdown(rng):
    pieces = ["word ", "End. ", "\n", "\n\n", "\n```py\n", "\n```\n", "\n~~~\n", "    x", "😀", "李", "y" * 130, "`"]
    return "".join(rng.choices(pieces, [30, 5, 5, 3, 1, 1, 0.3, 3, 3, 3, 0.5, 1], k=rng.randrange(300)))


def test_any_text_fits_and_loses_nothing():
    rng = random.Random(1)
    for _ in range(300):
        text = random_markdown(rng)
        parts = split(text, 100)
        assert all(part.strip() and units(part) <= 100 for part in parts)
        assert ["".join(parts).count(c) for c in "wEx😀李"] == [text.count(c) for c in "wEx😀李"]


def test_earlier_posts_stay_as_the_text_grows():
    rng = random.Random(2)
    for _ in range(200):
        text = random_markdown(rng)
        settled = split(text[: rng.randrange(len(text) + 1)], 100)[:-2]
        assert split(text, 100)[: len(settled)] == settled


@pytest.mark.parametrize("line", ["a\n", "\n", "```\n"])
def test_each_line_is_read_a_few_times_however_many_a_post_has(line):
    text = "```\n" + line * 3000 + "end"
    with patch.object(splitting, "_fence_after", wraps=splitting._fence_after) as read:
        split(text, 2000)
    assert 3000 <= read.call_count <= 10 * 3000


def test_half_of_a_surrogate_pair_is_replaced():
    assert split("\ud83d" * 150, 100) == ["\ufffd" * 100, "\ufffd" * 50]
