"""A file as an editor or a formatter leaves it. Nothing unclear is guessed."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from bot import text_files
from bot.files.contents import Editable, FileKind, FileValues
from memory.errors import MnemobotError
from memory.records.entries import Place
from memory.records.facts import About, Subject
from memory.records.keys import normalise

MAX_BYTES = 50_000_000
_LABEL = re.compile(r"\A\s*<!--\s*mnemobot\b[^>]*>")
_COMMENT = re.compile(r"(?<!\\)<!--(?:(?!<!--).)*?-->", re.DOTALL)
_CONFLICT_MARK = re.compile(r"^(?:<{7}|>{7}) ", re.MULTILINE)
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_HEADING = re.compile(r"#{1,6} ?(.*)")
_SUBJECT = re.compile(r"(.*)\((person|channel|workspace|thing):? ?([^()]*)\)", re.IGNORECASE)
_ENTRY = re.compile(r".*\(entry:? ?(\d{1,18})\)", re.IGNORECASE | re.ASCII)
_FACT = re.compile(r"(?:[-*+•–]|\d+[.)]) ?([^:：]+)[:：](?:(?:\*\*|__) )?(.*)")
_BULLET = re.compile(r"(?:[-*+•–]|\d+[.)]) ")
_HEADINGS = "`## Name (person ID)`, `## name (thing)`, `## Name (channel)` or `## Name (workspace)`"


class UnclearError(MnemobotError):
    """A line that cannot be read with certainty."""

    def __init__(self, name: str, line: int, fault: str) -> None:
        super().__init__(f"{name}, line {line}: {fault}")


def decoded(name: str, data: bytes) -> str:
    """Read UTF-8, UTF-16 or UTF-32 with any line ends."""
    if len(data) > MAX_BYTES:
        raise MnemobotError(f"{name} is larger than {MAX_BYTES // 10**6} MB: undo the change to it.")
    try:
        text = text_files.decoded(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UnclearError(name, line, "this is not UTF-8 text: save the file as UTF-8.") from None
    return text_files.composed(text.rstrip("\x1a"))


def read(name: str, text: str, kind: FileKind, place: Place) -> FileValues:
    """Read a file's values."""
    if mark := _CONFLICT_MARK.search(text):
        raise UnclearError(name, text.count("\n", 0, mark.start()) + 1, "a merge is unfinished here: finish it.")
    parsed = FileValues()
    if kind in (FileKind.PERSONA, FileKind.CHARTER):
        lines = _LABEL.sub("", text).replace("\xa0", " ").strip().split("\n")
        if body := "\n".join(line.rstrip() for line in lines):
            parsed.add(Editable(kind, place), body, text.count("\n", 0, max(text.find(lines[0].rstrip()), 0)) + 1)
    elif not text.strip():
        raise UnclearError(name, 1, "the file is empty, as after a failed save: to remove all, leave its title.")
    elif kind is FileKind.FACTS:
        _read_facts(name, text, place, parsed)
    else:
        _read_journal(name, text, place, parsed)
    return parsed


def _lines(name: str, text: str) -> Iterator[tuple[int, str, bool]]:
    """Yield each line below the title that says something: its number, its words, and whether it is indented."""
    bare = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    titled = False
    for number, line in enumerate(bare.split("\n"), 1):
        words = " ".join(line.split())
        if re.search(r"(?<!\\)<!--", words):
            raise UnclearError(name, number, "a comment is not closed: end it with `-->`.")
        if words and (titled or not words.startswith("# ")):
            yield number, words, line[0].isspace()
        titled = titled or bool(words)


def _read_facts(name: str, text: str, place: Place, parsed: FileValues) -> None:
    subject = None
    found: list[tuple[Editable, list[str], int]] = []
    for number, words, indented in _lines(name, text):
        if heading := _HEADING.fullmatch(words):
            if not (subject := _subject(heading[1].rstrip(" #"), place)):
                raise UnclearError(name, number, f"whom is this heading about? Write {_HEADINGS}.")
        elif indented and found and found[-1][0].subject == subject and not _BULLET.match(words):
            found[-1][1].append(words)
        elif not (fact := _FACT.fullmatch(words)) or not (key := normalise(fact[1])):
            raise UnclearError(name, number, "this is no fact: write `- key: value`, and indent a line that goes on.")
        elif subject is None:
            raise UnclearError(name, number, f"whom is this fact about? Put it under {_HEADINGS}.")
        else:
            found.append((Editable(FileKind.FACTS, place, subject, key), [fact[2]], number))
    for item, parts, number in found:
        if not (value := _plain(parts)):
            raise UnclearError(name, number, f"`{item.key}` has no value: give it one, or remove the line.")
        parsed.add(item, value, number)


def _subject(heading: str, place: Place) -> Subject | None:
    if not (found := _SUBJECT.fullmatch(heading)):
        return None
    about, given = About(found[2].lower()), unquote(_plain([found[3]]))
    implied = {About.THING: _plain([found[1]]), About.CHANNEL: place.channel, About.WORKSPACE: place.workspace}
    chosen = given or implied.get(about, "")
    return Subject(about, chosen.casefold() if about is About.THING else chosen) if chosen else None


def _read_journal(name: str, text: str, place: Place, parsed: FileValues) -> None:
    entries: dict[Editable, tuple[int, list[str]]] = {}
    parts: list[str] | None = None
    for number, words, _ in _lines(name, text):
        # A formatter may wrap a line just before a channel's name, which is no heading.
        if words.startswith(("##", "# ")):
            if not (entry := _ENTRY.fullmatch(words.rstrip("# "))):
                raise UnclearError(name, number, "only the bot adds entries: keep each heading's `(entry N)`.")
            if (item := Editable(FileKind.JOURNAL, place, key=str(int(entry[1])))) in entries:
                raise UnclearError(name, number, f"entry {item.key} stands twice: keep one.")
            entries[item] = number, (parts := [])
        elif parts is None:
            raise UnclearError(name, number, "this text belongs to no entry: put it under a heading, or remove it.")
        else:
            parts.append(words)
    for item, (number, lines) in entries.items():
        if lines:
            parsed.add(item, _plain(lines), number)


def _plain(parts: list[str]) -> str:
    return _ESCAPE.sub(r"\1", " ".join(parts)).strip()
