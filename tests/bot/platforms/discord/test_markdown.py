import pytest

from bot.platforms.discord.markdown import escape, render


@pytest.mark.parametrize(
    ("written", "drawn"),
    [
        ("| a | long |\n|---|---|\n| 李雷 | 2 |", "```\na     long\n----  ----\n李雷  2\n```"),
        (
            "| Tool | Site |\n|-|-|\n| uv | [docs](https://example.com) |",
            "- **Tool:** uv · **Site:** [docs](https://example.com)",
        ),
        ("#### Small", "**Small**"),
        ("one\n\n---\n\ntwo", f"one\n\n{'─' * 20}\n\ntwo"),
        ("- [ ] open\n- [x] done", "- ☐ open\n- ☑ done"),
        ("![a cat](https://example.com/c.png)", "[a cat](https://example.com/c.png)"),
        ("~~~py\nx = 1\n~~~", "```py\nx = 1\n```"),
    ],
)
def test_what_discord_cannot_draw_is_redrawn(written, drawn):
    assert render(written) == drawn


@pytest.mark.parametrize(
    "text",
    ["# Big\n**bold** and [a link](https://example.com)", "```\n| a |\n|---|\n---\n#### x\n```", "`![a](b)`", ""],
)
def test_code_and_what_discord_can_draw_stay_as_written(text):
    assert render(text) == text


def test_plain_text_cannot_become_markup_and_addresses_stay_whole():
    assert (
        escape("# *a* <@1> [x](y)\n- https://example.com/a_b")
        == "\\# \\*a\\* \\<@1> \\[x\\](y)\n\\- https://example.com/a_b"
    )


@pytest.mark.parametrize("heading", ["|a" * 3000, "|" + "a" * 9000], ids=["many columns", "long heading"])
def test_table_that_would_grow_without_measure_stays_as_written(heading):
    table = f"{heading}\n{'|-' * heading.count('|')}\n" + "|b\n" * 3000
    assert render(table) == table


@pytest.mark.parametrize("piece", ["`", "![", "#"])
def test_long_run_of_markup_stays_as_written(piece):
    text = "a " + piece * (40_000 // len(piece))
    assert render(text) == text
