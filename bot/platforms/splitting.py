"""Cut Markdown into posts that fit a platform's limit."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

from bot.protocol.text import units

MIN_LIMIT_UNITS = 100
# Bounded, so that reopening and closing a block always leaves space for its code.
_FENCE = re.compile(r"(?P<indent> {0,12})(?P<marker>`{3,10}(?=[^`]*$)|~{3,10}(?!~))[ \t]*(?P<language>\S*)")
_MAX_LANGUAGE_CHARS = 20
_ZERO_WIDTH_JOINER = "\u200d"
_SENTENCE, _WORD = re.compile(r"(?<=[.!?]) |(?<=[。！？])"), re.compile(r"(?<=\S) ")


@dataclass(frozen=True)
class _Fence:
    indent: str
    marker: str
    language: str

    @property
    def opening(self) -> str:
        return f"{self.indent}{self.marker}{self.language}\n"

    @property
    def closing(self) -> str:
        return f"\n{self.indent}{self.marker}"

    def is_closed_by(self, line: str) -> bool:
        marker = line.strip()
        return marker.startswith(self.marker) and not marker.strip(self.marker[0])


def truncate(text: str, limit: int) -> str:
    """Return the longest start of `text` that has at most `limit` units."""
    return text[:limit].encode("utf-16-le", "surrogatepass")[: 2 * limit].decode("utf-16-le", "ignore")


def shorten(text: str, limit: int) -> str:
    """Fit a label into `limit` units, and mark where it is cut."""
    return text if units(text) <= limit else truncate(text, limit - 1) + "…"


def split(markdown: str, limit: int) -> list[str]:
    """Return posts of at most `limit` units, none blank, with each code block closed and reopened where it is cut.

    A cut depends only on the text near it, so the earlier posts of a growing reply stay as they are.
    """
    if limit < MIN_LIMIT_UNITS:
        raise ValueError(f"A post must have space for {MIN_LIMIT_UNITS} units.")
    parts = []
    # A model's JSON can carry half of a surrogate pair, which no platform takes.
    whole = markdown.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    rest = _without_blank_start(whole.rstrip())
    while rest:
        cut = next(cut for cut in _cuts(rest, limit) if units(_closed(rest[:cut])) <= limit)
        parts.append(_closed(rest[:cut]))
        rest = _remainder(rest[cut:], _open_fence(rest[:cut]))
    return [part for part in parts if part]


def _cuts(text: str, limit: int) -> Iterator[int]:
    """Yield the places to cut, best first."""
    space = len(truncate(text, limit))
    if space == len(text):
        yield space
    window = text[: space + 2]

    def breaks(pattern: re.Pattern[str], start: int) -> list[int]:
        return [match.start() for match in pattern.finditer(window, start) if 0 < match.start() <= space][::-1]

    ends = [(cut, in_code) for cut, in_code in _line_ends(window) if 0 < cut <= space][::-1]
    yield from (cut for cut, in_code in ends if cut >= space // 2 and not in_code and window.startswith("\n\n", cut))
    # A line of code stays whole if it can, however short that leaves the post.
    yield from (cut for cut, in_code in ends if cut >= space // 2 or in_code)
    yield from breaks(_SENTENCE, space // 2)
    yield from breaks(_WORD, space // 2)
    yield from (cut for cut in range(min(space, len(text) - 1), space // 2, -1) if not _joins(text[cut - 1], text[cut]))
    yield from range(space, 0, -1)


def _joins(before: str, after: str) -> bool:
    """Tell whether two characters are drawn as one."""
    return _ZERO_WIDTH_JOINER in (before, after) or unicodedata.category(after) in ("Mn", "Mc", "Me", "Sk")


def _line_ends(text: str) -> Iterator[tuple[int, bool]]:
    """Yield where each line ends and whether that is in code, unless a cut there would leave an empty code block."""
    fence, end, empty = None, -1, False
    for line in text.split("\n")[:-1]:
        before, fence = fence, _fence_after(fence, line)
        end += len(line) + 1
        empty = fence is not None and (before is None or (empty and not line.strip()))
        if not empty:
            yield end, fence is not None


def _open_fence(text: str) -> _Fence | None:
    return reduce(_fence_after, text.split("\n"), None)


def _fence_after(fence: _Fence | None, line: str) -> _Fence | None:
    if fence:
        return None if fence.is_closed_by(line) else fence
    if match := _FENCE.match(line):
        language = match["language"] if units(match["language"]) <= _MAX_LANGUAGE_CHARS else ""
        return _Fence(match["indent"], match["marker"], language)
    return None


def _closed(text: str) -> str:
    fence = _open_fence(text)
    return text + fence.closing if fence else text.rstrip()


def _remainder(text: str, fence: _Fence | None) -> str:
    if not fence:
        return _without_blank_start(text.removeprefix(" "))
    text = text.removeprefix("\n")
    line, _, after = text.partition("\n")
    if not text or fence.is_closed_by(line):
        return _without_blank_start(after)
    return fence.opening + text


def _without_blank_start(text: str) -> str:
    return re.sub(r"\A\s*\n", "", text)
