"""Any number of values as one parameter, for `json_each(?)` and never for storing. Its class says what it holds."""

import json
from collections.abc import Iterable, Sequence

from pydantic_core import to_json


class Numbers(str):
    """Whole numbers."""


class Strings(str):
    """Texts."""


class Tuples(str):
    """Lists of texts, which `value ->> 0` takes apart."""


def array(values: Iterable[int]) -> Numbers:
    """Bind some ids."""
    return Numbers(to_json(list(values)).decode())


def strings(values: Iterable[str]) -> Strings:
    """Bind some texts."""
    return Strings(json.dumps(list(values)))


def tuples(values: Iterable[Sequence[str]]) -> Tuples:
    """Bind some lists of texts."""
    return Tuples(json.dumps(list(values)))
