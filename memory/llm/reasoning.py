"""Keep a model's reasoning out of its answer."""

import re

NAMES = ("think", "thinking", "thought")
TAGS = [f"<{slash}{name}>" for name in NAMES for slash in ("", "/")]
TAG = re.compile("|".join(TAGS), re.IGNORECASE)


class ReasoningFilter:
    """Drops `<think>` blocks from text that arrives in pieces. A tag after a backtick is being quoted, and stays.

    Some templates write the opening tag themselves. `unopened` shows that, and with `hold` all text waits for the
    closing tag or the end.
    """

    def __init__(self, *, hold: bool = False) -> None:
        self.unopened = False
        self._hold = hold
        self._thinking = False
        self._pending = ""
        self._last = ""

    def feed(self, piece: str) -> str:
        """Return the text that is now known to be part of the answer."""
        self._pending += piece
        shown = ""
        while match := TAG.search(self._pending):
            before, self._pending = self._pending[: match.start()], self._pending[match.end() :]
            shown += self._at_tag(before, match[0])
        if self._hold:
            return shown
        start = self._pending.rfind("<")
        if start < 0 or not any(tag.startswith(self._pending[start:].lower()) for tag in TAGS):
            start = len(self._pending)
        text, self._pending = self._pending[:start], self._pending[start:]
        return shown + self._show(text)

    def finish(self, *, cut_off: bool = False) -> str:
        """Return what was held back in case a tag followed, unless the cut may have come before that tag."""
        return "" if cut_off and self._hold else self._show(self._pending)

    def _at_tag(self, before: str, tag: str) -> str:
        closing = tag.startswith("</")
        if not (self._thinking or self._hold) and (before or self._last).endswith("`"):
            return self._show(before + tag)
        unopened = closing and not self._thinking
        self.unopened |= unopened
        shown = "" if unopened else self._show(before)
        self._thinking, self._hold = not closing, False
        return shown

    def _show(self, text: str) -> str:
        if self._thinking:
            return ""
        text = text if self._last else text.lstrip()
        self._last = text[-1:] or self._last
        return text
