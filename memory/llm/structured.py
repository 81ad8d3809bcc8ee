"""Read a structured answer, repairing its form but never completing one that was cut off."""

import re
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from memory.llm.json_text import UnfinishedObjectError, objects_in, read_json
from memory.llm.markup import REASONING_END, REASONING_START
from memory.llm.model import Answer, ModelError

_START = rf"{REASONING_START}|(?:<\|start\|>assistant)?<\|channel\|>analysis"
_END = rf"{REASONING_END}|<\|channel\|>final|assistantfinal"
# Only reasoning that comes first: a tag inside the object is part of a quote.
LEADING_REASONING = re.compile(
    rf"\A(?:\s*+(?:{_START}).*?(?:{_END}|\Z)|(?!\s*+[{{`]).*?(?:{_END}))", re.IGNORECASE | re.DOTALL
)
CUT_OFF = "The model's answer was cut off. If this recurs, choose a stronger model."


class MalformedAnswerError(ModelError):
    """The answer is whole, but is not the object that was asked for."""


def read_answer(text: str, answer: type[Answer]) -> Answer:
    """Return the longest object in the text that fits, whatever prose, fences or reasoning surround it."""
    with suppress(ValidationError):
        if (whole := answer.model_validate_json(text)).model_fields_set:
            return whole
    text = LEADING_REASONING.sub("", text)
    try:
        candidates = sorted((text[start:end] for start, end in objects_in(text)), key=len, reverse=True)
    except UnfinishedObjectError:
        raise ModelError(CUT_OFF) from None
    for candidate in candidates:
        with suppress(ValueError, RecursionError):
            data = read_json(candidate)
            result = _validate(data, answer)
            # Where every field has a default, any object would otherwise pass as "nothing found".
            if result.model_fields_set or (data == {} and len(candidates) == 1):
                return result
    raise MalformedAnswerError(
        f"The model's answer was not the JSON asked for ({answer.__name__}). If this recurs, choose a stronger model."
    )


def _validate(data: Any, answer: type[Answer]) -> Answer:
    try:
        return answer.model_validate(data)
    except ValidationError as failure:
        for error in failure.errors():
            if error["type"] == "string_type":
                _put(data, error["loc"], _as_string(error["input"]))
            elif error["type"] == "list_type":
                _put(data, error["loc"], [] if error["input"] is None else [error["input"]])
    return answer.model_validate(data)


def _put(data: Any, path: tuple[int | str, ...], value: object) -> None:
    with suppress(LookupError, TypeError):  # The path through a union names its members, which are not in the data.
        for step in path[:-1]:
            data = data[step]
        data[path[-1]] = value


def _as_string(value: object) -> str:
    match value:
        case dict() if len(value) == 1:
            return _as_string(*value.values())
        case dict():
            return "; ".join(f"{key}: {_as_string(item)}" for key, item in value.items())
        case list():
            return "; ".join(map(_as_string, value))
    return "" if value is None else str(value)
