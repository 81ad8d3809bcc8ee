"""Read the output of `mnemobot export`."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from benchmarks.evaluation.scripts import Row, Script
from memory import Place
from memory.records.facts import About, Change, Claim, Evidence, Fact, Subject, Trigger, holding, upcoming

# Every other type counts as derived, so that a new kind of record is searched too.
_NOT_DERIVED = {"export", "end", "workspace", "conversation", "episode", "message", "name", "tombstone"}
_CLAIM = ("about", "subject", "key", "value", "change", "since", "until")
_BOOKKEEPING = {
    "workspace",
    "channel",
    "visibility",
    "author",
    "sources",
    "links",
    "episode",
    "trigger",
    "time",
    "learned",
}
_RANDOM_ID = re.compile(r"[0-9a-f]{24,}")
_time = datetime.fromisoformat


@dataclass(frozen=True)
class Export:
    """A store's lines, and the time that its clock showed."""

    rows: list[Row]
    now: datetime

    def of(self, script: Script, kind: str) -> list[Row]:
        """List a workspace's lines of one type in order of time."""
        rows = [row for row in self.rows if row["type"] == kind and row.get("workspace") == script.workspace]
        return sorted(rows, key=lambda row: _time(row["time"]))

    def held(self, script: Script) -> list[Row]:
        """List the facts that hold or are yet to start. The export has only versions, so the bot's rule is applied."""
        said = {row["id"]: _time(row["time"]) for row in self.of(script, "message")}
        rows = [row for row in self.rows if row["type"] == "fact" and row["workspace"] == script.workspace]
        versions = [_version(number, row, said) for number, row in enumerate(rows)]
        return [rows[fact.id] for fact in (*holding(versions, now=self.now), *upcoming(versions, now=self.now))]

    def derived_texts(self, script: Script) -> list[str]:
        """List every text of every derived record, and every quote, once each."""
        texts: set[str] = set()
        for row in (row for row in self.rows if _workspace(row) == script.workspace):
            texts |= {link.get(part) or "" for link in row.get("links", []) for part in ("quote", "carried")}
            if row["type"] not in _NOT_DERIVED:
                texts.add(" | ".join(dict.fromkeys(_words(row))))
        return sorted(texts - {""})


def describe(row: Row, script: Script) -> str:
    """Show a fact or a proposal with its speaker and its messages' numbers, and nothing of the gate's verdict."""
    names = {line.message["author"]: line.message.get("author_name") for line in script.lines}
    shown = {name: row[name] for name in _CLAIM if row.get(name)}
    if row["about"] == "person":
        shown["subject"] = names.get(row["subject"]) or row["subject"]
    if row.get("kind", "fact") != "fact":
        shown["kind"] = row["kind"]
    shown |= {"speaker": row["author_name"], "messages": _cited(row, script)}
    return json.dumps(shown, ensure_ascii=False)


def _cited(row: Row, script: Script) -> list[int]:
    """Number a record's sources. `chat` makes up its own ids, so a message to the bot is known by its speaker."""
    numbers = {line.message["id"]: number for number, line in enumerate(script.lines, 1)}
    found = {numbers[source] for source in row["sources"] if source in numbers}
    if any(source not in numbers for source in row["sources"]):
        lines = enumerate(script.lines, 1)
        found |= {number for number, line in lines if line.addressed and line.message["author"] == row["author"]}
    return sorted(found)


def _version(number: int, row: Row, said: dict[str, datetime]) -> Fact:
    claim = Claim(
        Subject(About(row["about"]), row["subject"]),
        row["key"],
        row["value"],
        row["author"],
        _time(row["time"]),
        tuple(Evidence(0, source, "", said[source]) for source in row["sources"] if source in said),
        Change(row["change"]),
        by_admin=bool(row["by_admin"]),
        since=row["since"] and _time(row["since"]),
        until=row["until"] and _time(row["until"]),
    )
    return Fact(
        number, claim, Place(row["workspace"], row["channel"]), 0, _time(row["learned"]), Trigger(row["trigger"])
    )


def _workspace(row: Row) -> str | None:
    """A line that hangs on no record names its workspace inside a reference."""
    places = [row, *(value for value in row.values() if isinstance(value, dict))]
    return next((place["workspace"] for place in places if "workspace" in place), None)


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _words([item for name, item in value.items() if name not in _BOOKKEEPING])
    elif isinstance(value, list):
        for item in value:
            yield from _words(item)
    elif isinstance(value, str) and value and not _RANDOM_ID.fullmatch(value):
        yield value
