"""Reads a recall set: a folder with messages.jsonl.gz in the import format, and questions.jsonl.gz."""

import gzip
import json
import random
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import cycle
from pathlib import Path
from statistics import mean

from memory import Message, Place, Question, Viewer, Visibility
from memory.records.entries import Role

# Each set's budget in characters.
BUDGETS = {
    "molweni": 4000,
    "gatemem": 4000,
    "committee": 4000,
    "realtalk": 4000,
    "longmemeval": 8000,
    "locomo": 4000,
    "locomo-server": 4000,
    "crowded": 4000,
}


@dataclass(frozen=True)
class Case:
    """A question, and the texts of the messages that are labelled as its evidence."""

    viewer: Viewer
    question: Question
    evidence: tuple[str, ...]
    kind: str

    def recall_in(self, context: str) -> float:
        """Return the share of the evidence that stands whole in a block."""
        block = squeezed(context)
        return mean(text in block for text in self.evidence)


def squeezed(text: str) -> str:
    return " ".join(text.split())


def rows(path: Path) -> list[dict]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def messages(folder: Path) -> list[Message]:
    if folder.name == "crowded":
        return crowded(messages(folder.with_name("locomo")), messages(folder.with_name("irc-rust")))
    return [
        Message(
            Place(row["workspace"], row["channel"], row.get("thread", ""), Visibility(row.get("visibility", "public"))),
            row["id"],
            row["author"],
            datetime.fromisoformat(row["time"]),
            row["text"],
            row.get("author_name", ""),
            Role.ASSISTANT if row.get("bot") else Role.PERSON,
            row.get("reply_to"),
        )
        for row in rows(folder / "messages.jsonl.gz")
    ]


def cases(folder: Path) -> list[Case]:
    if folder.name == "crowded":
        return cases(folder.with_name("locomo"))
    texts = {row["id"]: squeezed(row["text"]) for row in rows(folder / "messages.jsonl.gz")}
    return [
        Case(
            Viewer(Place(row["workspace"], row["channel"]), row["user"]),
            Question(row["text"], datetime.fromisoformat(row["time"]), BUDGETS[folder.name], user=row["user"]),
            tuple(texts[message] for message in row["evidence"]),
            row["kind"],
        )
        for row in rows(folder / "questions.jsonl.gz")
    ]


def crowded(talk: list[Message], crowd: list[Message]) -> list[Message]:
    """Put up to four messages of another, busy channel after each message, so that few neighbours belong together."""
    chance, others, mixed = random.Random(0), cycle(crowd), []
    for message in talk:
        mixed.append(message)
        for number in range(1, chance.randint(0, 4) + 1):
            time = message.time + timedelta(seconds=number)
            mixed.append(replace(next(others), place=message.place, id=f"{message.id}+{number}", time=time))
    return mixed
