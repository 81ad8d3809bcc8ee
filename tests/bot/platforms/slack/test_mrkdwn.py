import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.platforms.slack.mrkdwn import render, split_to_fit


@pytest.mark.parametrize(
    ("markdown", "mrkdwn"),
    [
        ("**bold** *it* ~~no~~ `a<b`", "*bold* _it_ ~no~ `a&lt;b`"),
        ("# A **big** day\ntext", "*A big day*\n\ntext"),
        ("**two\nlines**", "*two*\n*lines*"),
        ("李**雷**说", "李\u200b*雷*\u200b说"),
        ("[R&D](https://a.example/?x=1&y=2|3)", "<https://a.example/?x=1&amp;y=2%7C3|R&amp;D>"),
        ("see https://a.example/x_y.", "see <https://a.example/x_y>."),
        ("![chart](https://a.example/c.png)", "<https://a.example/c.png|chart>"),
        ("- a\n  - b\n- c", "• a\n    • b\n• c"),
        ("3. a\n4. b", "3. a\n4. b"),
        ("1. run\n   ```sh\n   if x:\n     y\n   ```", "1. run\n```\nif x:\n  y\n```"),
        ("> a\n> b", "> a\n> b"),
        ("```python\nif a < b:\n    **x**\n```", "```\nif a &lt; b:\n    **x**\n```"),
        ("````\n```\n````", "```\n`\u200b``\n```"),
        ("| a | 名前 |\n|-|-|\n| **long** | x |", "```\na    | 名前\n---- | ----\nlong | x\n```"),
        ("<div>x</div>", "&lt;div&gt;x&lt;/div&gt;"),
        ("[ref]: /only", "[ref]: /only"),
    ],
)
def test_markdown_is_rendered(markdown, mrkdwn):
    assert render(markdown) == mrkdwn


PIECES = ["<!here>", "<@U1>", "[x](!channel)", "[x](@U1)", "&lt;!here&gt;", "<!subteam^S1>", "https://a.example/"]
PIECES += [*"<>[]()|`*!@\n ", "```", "\n\n", "- ", "> ", "|-|\n", "here", "![", "&#60;"]


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_only_web_links_are_live_markup(markdown):
    assert not re.search(r"<(?!https?://)", render(markdown))


@pytest.mark.parametrize("unit", ["word ", "<&> ", "李雷", "🙂", "https://a.example ", "- a\n", "x"])
def test_long_text_fits_an_edit_and_loses_nothing(unit):
    parts = split_to_fit(unit * 3000)
    assert max(len(render(part).encode()) for part in parts) <= 4000
    assert "".join("".join(parts).split()) == "".join(unit.split()) * 3000


def test_long_code_block_is_reopened_with_its_indentation():
    lines = [f"    if a{n} < b: return {n}" for n in range(300)]
    posts = [render(part).split("\n") for part in split_to_fit("\n".join(["```python", *lines, "```"]))]
    assert len(posts) > 1
    assert {(post[0], post[-1]) for post in posts} == {("```", "```")}
    assert [line for post in posts for line in post[1:-1]] == [line.replace("<", "&lt;") for line in lines]


@pytest.mark.parametrize(
    "markdown", ["*a " * 550 + "b" + " a*" * 550, "|a" * 300 + "\n" + "|-" * 300 + "\n" + "a\n" * 99 + "a"], ids=len
)
def test_markdown_that_would_swamp_the_parser_is_shown_as_written(markdown):
    assert render(markdown) == markdown
