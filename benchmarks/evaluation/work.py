"""What all parts of a run share: their failure, their files and their way of running side by side."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Iterable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


class EvaluationError(Exception):
    """A step could not be done. What was finished is kept, so the same command resumes."""


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]


def save(file: Path, text: str) -> None:
    """Write a file whole or not at all, since its presence says that a step is done."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(".draft")
    draft.write_text(text, encoding="utf-8")
    draft.replace(file)


async def together(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Run jobs side by side. One that fails lets the others finish, since their answers are paid for."""
    results = await asyncio.gather(*jobs, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results
