import pytest

from memory.llm.reasoning import ReasoningFilter


@pytest.mark.parametrize(
    ("text", "hold", "expected"),
    [
        ("<think>x</think>Hi", False, "Hi"),
        ("\n<THINK>a < b</THINK>\n\nHi <thought>more</thought>there", False, "Hi there"),
        ("Hi<thinking>never closed</thi", False, "Hi"),
        ("1 < 2, <b>bold</b> <thin", False, "1 < 2, <b>bold</b> <thin"),
        ("Use `<think>` and `</think>` tags", False, "Use `<think>` and `</think>` tags"),
        ("Let me see `x`</think>\nHi", True, "Hi"),
        ("No reasoning this time", True, "No reasoning this time"),
    ],
)
def test_result_is_the_same_however_the_text_is_split(text, hold, expected):
    for size in range(1, len(text) + 1):
        reasoning = ReasoningFilter(hold=hold)
        shown = [reasoning.feed(text[start : start + size]) for start in range(0, len(text), size)]
        assert "".join(shown) + reasoning.finish() == expected


def test_held_text_that_was_cut_off_may_be_reasoning_and_is_dropped():
    reasoning = ReasoningFilter(hold=True)
    assert reasoning.feed("The user wants") + reasoning.finish(cut_off=True) == ""
