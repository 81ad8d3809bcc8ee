"""Text as search terms."""

import re

_WORD = re.compile(r"[^\W_]+")
STOP_WORDS = frozenset(
    "a an and are as at be but by do for from i in is it me my not of on or s so that the this to was we what "  # noqa: SIM905
    "with you your".split()
)


def terms(text: str) -> list[str]:
    """Return a text's search terms in order, without stop words."""
    return [word for word in _WORD.findall(text.casefold()) if word not in STOP_WORDS]
