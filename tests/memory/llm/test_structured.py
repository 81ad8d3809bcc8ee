import pytest
from pydantic import BaseModel

from memory.llm.model import ModelError
from memory.llm.structured import read_answer


class Fact(BaseModel):
    value: str


class Draft(BaseModel):
    summary: str = ""
    facts: list[Fact] = []


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        ('Sure! Here it is: {"summary": "Tea"} Anything else?', "Tea"),
        ('```json\n{"summary": "Tea"}\n```', "Tea"),
        ('I will fill in {} as {asked}: {"summary": "Tea"}', "Tea"),
        ('<think>Perhaps {"summary": "a longer guess"}</think>{"summary": "Tea"}', "Tea"),
        ('Perhaps {"summary": "a longer guess"}</think>{"summary": "Tea"}', "Tea"),
        ('```{"summary": "Ana typed </think> and }"}```', "Ana typed </think> and }"),
        ('<|channel|>analysis<|message|>{"summary": "a guess"}<|end|><|channel|>final<|message|>{"summary": "T"}', "T"),
        ('analysisPerhaps {"summary": "a longer guess"}assistantfinal{"summary": "Tea"}', "Tea"),
        ('[THINK]Perhaps {"summary": "a longer guess"}[/THINK]{"summary": "Tea"}', "Tea"),
        ("{'summary': 'Tea',}", "Tea"),
        ('{"summary": {"text": "Tea"}}', "Tea"),
        ('{"summary": {"who": "Ana", "what": ["Tea", "Cake"]}}', "who: Ana; what: Tea; Cake"),
        ('{"summary": "Tea", "facts": null}', "Tea"),
        ('[{"summary": "Tea"}]', "Tea"),
        ("{}", ""),
    ],
)
def test_form_is_repaired(text, summary):
    assert read_answer(text, Draft) == Draft(summary=summary)


@pytest.mark.parametrize("facts", ['[{"value": 42}]', '{"value": "42"}'])
def test_nested_value_is_repaired(facts):
    assert read_answer(f'{{"facts": {facts}}}', Draft).facts == [Fact(value="42")]


@pytest.mark.parametrize(
    "text", ["", "They talked.", '{"other": 1}', 'Use {}: {"other": 1}', '<think>{"summary": "Tea"}', "{" * 5000]
)
def test_answer_without_the_object_is_an_error(text):
    with pytest.raises(ModelError):
        read_answer(text, Draft)


def test_answer_cut_off_anywhere_is_never_completed():
    whole = '{"summary": "Ana said \\"}\\"", "facts": [{"value": "a"}, {"value": "b"}]}'
    assert len(read_answer(whole, Draft).facts) == 2
    for end in range(1, len(whole)):
        with pytest.raises(ModelError, match="cut off"):
            read_answer(whole[:end], Draft)
