"""Chat text and names as they stand in a prompt: disarmed, shortened, and with namesakes told apart."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

# Prompt tags, the marks of citations, and the control tokens of chat templates, which some servers honour even
# inside a message. It begins with one class of characters, since only such a pattern is scanned for quickly.
_STRUCTURE = re.compile(
    r"[<＜\[【](?:(?<=[<＜])(?=[\s\u00ad\u200b-\u200f\u2060-\u2064\ufeff/]{0,40}"
    r"(?:memory|system|tool_call|tool_response|think|start_of_turn|end_of_turn)\b|[|｜]|/s>|<SYS>)"
    r"|(?<=\[)(?=/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS)\])|(?<=[\[【])(?=†))",
    re.IGNORECASE,
)
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]")
_NAME_PUNCTUATION = re.compile(r"[:：()\[\]<>\"#]")
MAX_NAME_CHARS = 40
# Only `mark` puts the first two in a prompt. In chat text they become parentheses, as do those that look like them.
_MARK_BRACKETS = str.maketrans("⟦⟧〚〛⦋⦌⟬⟭〖〗", "()" * 5)
_MARK_BRACKET = re.compile(f"[{''.join(map(chr, _MARK_BRACKETS))}]")


def mark(reasons: Iterable[str]) -> str:
    """Write what stands before a line that counts for more, or for less. No text or name can imitate it."""
    return f"⟦{listed}⟧ " if (listed := ", ".join(sorted(reasons))) else ""


def neutralise(text: str) -> str:
    """Put a text on one line, and disarm whatever could open or close a part of the prompt."""
    if text.isprintable() and "  " not in text:
        return _disarm(text.strip())
    return _disarm(" ".join(_CONTROLS.sub("", text).split()))


def indented(text: str) -> str:
    """Disarm a text but keep its lines, indenting all after the first so that none can pass for a new speaker's."""
    return _disarm("\n  ".join(_CONTROLS.sub("", text).strip().splitlines()))


def disarmed(text: str) -> str:
    """Disarm a text that is a turn of its own, and leave its lines as they are."""
    return _disarm(_CONTROLS.sub("", text))


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """Make a name that cannot pass for anything but a name."""
    return neutralise(_NAME_PUNCTUATION.sub(" ", name.translate(_MARK_BRACKETS)))[:MAX_NAME_CHARS].strip(" -")


def shorten(text: str, chars: int) -> str:
    """Cut the middle out of a long text: what people say of a paste stands before or after it."""
    return text if len(text) <= chars else f"{text[: chars * 2 // 3]} … {text[-(chars // 3) :]}"


def quoted(text: str, *, lines: bool = False) -> str:
    """Return text as a string on one line. Its own `lines`, which show a snippet, can stay as escapes."""
    return json.dumps("\n".join(text.strip().splitlines()) if lines else " ".join(text.split()), ensure_ascii=False)


def _disarm(text: str) -> str:
    if not text.isascii() and _MARK_BRACKET.search(text):
        text = text.translate(_MARK_BRACKETS)
    if "<" not in text and "[" not in text and "＜" not in text and "†" not in text:
        return text
    return _STRUCTURE.sub(lambda found: "(" if found[0] in "[【" else "‹", text)


class Labels(dict[str, str]):
    """One label for each person, by id. Namesakes are numbered, and a label never changes once it is given."""

    def __init__(self, names: Mapping[str, str] | None = None) -> None:
        super().__init__()
        # The names that the labels were made from.
        self.names: dict[str, str] = {}
        self._bearers: dict[str, list[str]] = {}
        self.add(names or {})

    def start(self, names: Mapping[str, str]) -> None:
        """Begin a new prompt with these people."""
        self.clear()
        self.names = {}
        self._bearers.clear()
        self.add(names)

    def add(self, names: Mapping[str, str]) -> None:
        """Label those of some people, given by id and name, who have no label yet."""
        new = {
            person: plain_name(name) or plain_name(person) or "someone"
            for person, name in sorted(names.items())
            if person not in self
        }
        arriving = Counter(name.casefold() for name in new.values())
        for person, name in new.items():
            bearers = self._bearers.setdefault(name.casefold(), [])
            bearers.append(person)
            self.names[person] = name
            self[person] = f"{name} ({len(bearers)})" if len(bearers) > 1 or arriving[name.casefold()] > 1 else name

    def of(self, person: str, name: str = "") -> str:
        """Return a person's label, giving them one if need be."""
        if person not in self:
            self.add({person: name})
        return self[person]

    def person(self, label: str) -> str | None:
        """Return the id of the person who has a label."""
        wanted = label.strip().lstrip("@").casefold()
        return next((person for person, given in self.items() if given.casefold() == wanted), None)

    def has_namesake(self, person: str) -> bool:
        """Tell whether another person here has the same name."""
        return len(self._bearers[self[person].partition(" (")[0].casefold()]) > 1
