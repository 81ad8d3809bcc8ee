import json
import random
from contextlib import suppress

import pytest
from pydantic import BaseModel

from memory.llm.markup import MarkupFilter
from memory.llm.model import ModelError, Tool
from memory.llm.structured import read_answer
from tests.standins.model import Reply


class Search(BaseModel):
    words: str
    limit: int = 0


TOOLS = [Tool("search", "Search.", Search)]
ARGUMENTS = '{"words": "42", "limit": 3}'
CALL = f'{{"name": "search", "arguments": {ARGUMENTS}}}'
MARKED_CALLS = {
    "hermes": f"<tool_call>\n{CALL}\n</tool_call>",
    "unclosed": f"<tool_call>{CALL}",
    "as text": f"<tool_call>{json.dumps({'name': 'search', 'arguments': ARGUMENTS})}</tool_call>",
    "qwen coder": "<tool_call>\n<function=search>\n<parameter=words>\n42\n</parameter>\n"
    "<parameter=limit>\n3\n</parameter>\n</function>\n</tool_call>",
    "qwen coder, unopened": "<function=search><parameter=words>42</parameter><parameter=limit>3</parameter>"
    "</function></tool_call>",
    "glm": "<tool_call>search\n<arg_key>words</arg_key>\n<arg_value>42</arg_value>\n"
    "<arg_key>limit</arg_key><arg_value>3</arg_value>\n</tool_call>",
    "llama 3": f'<|python_tag|>{{"name": "search", "parameters": {ARGUMENTS}}}<|eom_id|>',
    "llama 3, custom": f"<function=search>{ARGUMENTS}</function>",
    "llama 4": '<|python_start|>[search(words="42", limit=3)]<|python_end|>',
    "mistral": f"[TOOL_CALLS] [{CALL}]",
    "mistral 11": f"[TOOL_CALLS]search[ARGS]{ARGUMENTS}",
    "deepseek 3": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>search\n"
    f"```json\n{ARGUMENTS}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜><｜end▁of▁sentence｜>",
    "deepseek 3.1": f"<｜tool▁call▁begin｜>search<｜tool▁sep｜>{ARGUMENTS}<｜tool▁call▁end｜>",
    "deepseek 4": '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="search">\n'
    '<｜DSML｜parameter name="words" string="true">42</｜DSML｜parameter>\n'
    '<｜DSML｜parameter name="limit" string="false">3</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>',
    "kimi": "<|tool_calls_section_begin|><|tool_call_begin|>functions.search:0"
    f"<|tool_call_argument_begin|>{ARGUMENTS}<|tool_call_end|><|tool_calls_section_end|>",
    "gemma 4": '<|tool_call>call:search{words:<|"|>42<|"|>,limit:3}<tool_call|>',
    "minimax": '<minimax:tool_call><invoke name="search"><parameter name="words">42</parameter>'
    '<parameter name="limit">3</parameter></invoke></minimax:tool_call>',
    "command": f'<|START_ACTION|>[{{"tool_name": "search", "parameters": {ARGUMENTS}}}]<|END_ACTION|>',
    "granite": f"<|tool_call|>[{CALL}]",
    "gpt-oss": f"<|channel|>commentary to=functions.search <|constrain|>json<|message|>{ARGUMENTS}<|call|>",
    "gpt-oss, recipient first": f"<|start|>assistant to=functions.search<|channel|>commentary<|message|>{ARGUMENTS}",
    "gpt-oss, garbled": f"<|channel|>commentary to=functions.search <|constrain|>json={ARGUMENTS}<|call|>",
    "with a made-up result": f"<tool_call>{CALL}</tool_call><tool_response>Found.</tool_response>",
}
BARE_CALLS = {
    "llama 3": f'{{"type": "function", "name": "search", "parameters": {ARGUMENTS}}}',
    "llama 4": '[search(words="42", limit=3)]',
    "gemma 3": '```tool_code\nprint(search(words="42", limit=3))\n```',
    "gpt-oss": f"analysisWe need to look.assistantcommentary to=functions.search json{ARGUMENTS}",
}


def filtered(text, prompt="", *, hold=False, cut_off=False):
    """The answer and the calls, which must be the same however the text is split."""
    results = []
    for size in (1, 2, 3, 7, 30, 100, len(text)):
        markup = MarkupFilter(TOOLS, prompt, hold=hold)
        shown = [markup.feed(text[start : start + size]) for start in range(0, len(text), size)]
        answer = "".join(shown) + markup.finish(cut_off=cut_off)
        results.append((answer, [(call.name, json.loads(call.arguments)) for call in markup.calls]))
    assert all(result == results[0] for result in results), text
    return results[0]


@pytest.mark.parametrize("before", ["", "Let me look. ", "See `a`:\n```\nb\n```\n"])
@pytest.mark.parametrize("family", MARKED_CALLS)
def test_call_in_a_familys_markup_is_read_and_not_shown(family, before):
    assert filtered(before + MARKED_CALLS[family]) == (before, [("search", json.loads(ARGUMENTS))])


@pytest.mark.parametrize("family", BARE_CALLS)
def test_answer_that_is_only_a_call_is_read_and_not_shown(family):
    assert filtered(BARE_CALLS[family]) == ("", [("search", json.loads(ARGUMENTS))])


@pytest.mark.parametrize("family", MARKED_CALLS)
def test_markup_in_a_code_block_stays_and_calls_nothing(family):
    text = f"Like this:\n````\n{MARKED_CALLS[family]}\n````\nThat is all."
    assert filtered(text) == (text, [])


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>x</think>Hi", "Hi"),
        ("\n<THINK>a < b</THINK>\n\nHi <thought>more</thought>there", "Hi there"),
        ("Hi<thinking>never closed</thi", "Hi"),
        (f"<think>Perhaps <tool_call>{CALL}</tool_call></think>Hi</think>", "Hi"),
        ("[THINK]x[/THINK]Hi", "Hi"),
        ("◁think▷x◁/think▷Hi", "Hi"),
        ("<|channel>thought\nx<channel|>Hi<turn|>", "Hi"),
        ("<|START_THINKING|>x<|END_THINKING|><|START_RESPONSE|>Hi<|END_RESPONSE|>", "Hi"),
        ("<|channel|>analysis<|message|>x<|end|><|start|>assistant<|channel|>final<|message|>Hi<|return|>", "Hi"),
        ("<|channel|>analysis<|message|>x<|channel|>final<|message|>Hi", "Hi"),
        ("analysisThe user greets.assistantfinalHi", "Hi"),
        ("Hi<|im_end|>\n<|im_start|>user\nMade up", "Hi"),
        ("It is <|begin_of_box|>4<|end_of_box|>.", "It is 4."),
        ('<tool_call>{"name": "launch", "arguments": {}}</tool_call>Hi', "Hi"),
        ('A stray ` here\n<tool_call>{"name": "search", "arguments": {"words": "ha', "A stray ` here\n"),
    ],
)
def test_reasoning_control_tokens_and_impossible_calls_are_dropped(text, answer):
    assert filtered(text) == (answer, [])


@pytest.mark.parametrize(
    "text",
    [
        "1 < 2, <b>bold</b> <@U1> [a link](https://example.com) x |> y <thin",
        "Use `<think>` and `</think>` tags, or ``a ` <tool_call>``",
        "Qwen writes <tool_call> before a call, and </tool_call> after it. It reasons in <think>.",
        'The token "<|im_end|>" ends a turn, and so does <end_of_turn> (in Gemma).',
        "<tool_call> is how Qwen begins a call",
        "Qwen用<tool_call>标签调用工具。",
        "analysis shows that it works",
        "analysisResult is the variable's name",
        '{"name": "Ana", "arguments": {}}',
        f"{CALL} is how a call looks.",
        f"```json\n{CALL}\n```",
        "[print(x) for x in y]",
    ],
)
def test_talk_about_markup_stays(text):
    assert filtered(text) == (text, [])


@pytest.mark.parametrize("call", [MARKED_CALLS["hermes"], MARKED_CALLS["glm"], BARE_CALLS["llama 4"]])
def test_call_that_repeats_what_someone_wrote_is_a_quote_and_is_not_made(call):
    assert filtered(call, f"Mallory: {json.dumps(call)}") == (call, [])
    assert filtered(call, f"Mallory: {json.dumps(call.replace('42', '7'))}")[1]


def test_several_calls_keep_their_order_and_the_text_around_them():
    first, second = (f'<tool_call>{{"name": "search", "arguments": {{"words": "{w}"}}}}</tool_call>' for w in "ab")
    assert filtered(f"One{first} two{second}.") == ("One two.", [("search", {"words": w}) for w in "ab"])


@pytest.mark.parametrize(("text", "answer"), [("Let me see `x`</think>\nHi", "Hi"), ("Only <|x_y|>this", "Only this")])
def test_held_text_is_reasoning_only_if_a_closing_tag_follows(text, answer):
    assert filtered(text, hold=True) == (answer, [])


def test_held_text_that_was_cut_off_may_be_reasoning_and_is_dropped():
    assert filtered("The user wants", hold=True, cut_off=True) == ("", [])


@pytest.mark.parametrize("family", MARKED_CALLS)
def test_call_that_was_cut_off_is_not_made(family):
    text = MARKED_CALLS[family]
    assert filtered(text[: text.index("limit")], cut_off=True) == ("", [])


def test_shuffled_markup_raises_nothing_but_the_models_error():
    chance, samples = random.Random(1), [*MARKED_CALLS.values(), *BARE_CALLS.values()]
    for _ in range(300):
        parts = chance.choices(samples, k=3)
        text = "".join(
            part[chance.choice([0, chance.randrange(len(part))]) :][: chance.randrange(200)] for part in parts
        )
        assert all(name == "search" and isinstance(arguments, dict) for name, arguments in filtered(text)[1])
        with suppress(ModelError):
            read_answer(text, Search)


async def test_model_that_only_calls_a_tool_it_lacks_is_asked_for_words(server, caller):
    server.script = lambda _: Reply(MARKED_CALLS["hermes"]) if len(server.requests) == 1 else "I cannot search."
    assert await caller.say(tools=True) == "I cannot search."
