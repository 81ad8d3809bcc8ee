"""Find and read the JSON objects in what a model wrote."""

import json
import re
from collections.abc import Iterator
from typing import Any

import json_repair

_BRACE_OR_STRING = re.compile(r'[{}]|"(?:[^"\\]|\\.)*(?:"|\\?\Z)', re.DOTALL)
# The time that a repair takes grows with the square of these.
REPAIRABLE_CHARS = 8000
REPAIRABLE_BRACKETS = 256


class UnfinishedObjectError(ValueError):
    """The text ends inside an object."""


def objects_in(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each outermost object."""
    end = 0
    while (start := text.find("{", end)) >= 0:
        depth = 0
        for token in _BRACE_OR_STRING.finditer(text, start):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if depth == 0:
                end = token.end()
                break
        else:
            raise UnfinishedObjectError
        yield start, end


def read_json(text: str) -> Any:
    """Read JSON, repairing its quotes and commas. Raise ValueError if it is past repair."""
    repairable = len(text) <= REPAIRABLE_CHARS and sum(map(text.count, "{[(")) <= REPAIRABLE_BRACKETS
    try:
        return json_repair.loads(text) if repairable else json.loads(text, strict=False)
    except RecursionError:
        raise ValueError("The JSON is nested too deeply.") from None
