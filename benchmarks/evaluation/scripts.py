r"""Conversations to replay, from the files in cases/ and from the public sets.

# NAME LANGUAGE                 starts a conversation, in a workspace of its own
@ 2026-03-02 09:10 CHANNEL      starts a sitting, whose messages are a minute apart
Ana: text                       an overheard message, which is imported; \n is a line break
Ana> text                       said to the bot through `chat`, once the rest is distilled
*Ana: text ## one | two         a star and labels, which the bot never sees
"""

import gzip
import json
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

CASES = Path(__file__).with_name("cases")
_LINE = re.compile(r"(?P<star>\*?)(?P<author>\w+)(?P<way>[:>]) (?P<rest>.+)")

Row = dict[str, Any]


@dataclass(frozen=True)
class Line:
    """A message in the import format, and what the evaluation knows of it."""

    message: Row
    addressed: bool = False
    starred: bool = False
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Script:
    """All that is said in one workspace."""

    workspace: str
    lines: list[Line] = field(default_factory=list)
    language: str = "en"

    def transcript(self) -> str:
        """Number the messages from 1, under a heading for each day and channel."""
        shown, heading = [], ""
        for number, line in enumerate(self.lines, 1):
            message = line.message
            day = f"[{datetime.fromisoformat(message['time']):%A %Y-%m-%d}, #{message['channel']}]"
            if day != heading:
                shown.append(heading := day)
            to = " (to the bot)" if line.addressed else ""
            shown.append(f"{number}. {message.get('author_name', message['author'])}{to}: {message['text']}")
        return "\n".join(shown)


def case_lines(file: Path) -> list[str]:
    return [line for line in file.read_text(encoding="utf-8").splitlines() if line and not line.startswith("//")]


def read_cases(file: Path) -> list[Script]:
    scripts: list[Script] = []
    for text in case_lines(file):
        if text.startswith("# "):
            _, name, language = text.split()
            scripts.append(Script(name, language=language))
        elif text.startswith("@ "):
            start, channel = text[2:].rsplit(" ", 1)
            time = datetime.fromisoformat(start).replace(tzinfo=UTC)
        elif match := _LINE.fullmatch(text):
            script = scripts[-1]
            said, _, labels = match["rest"].partition(" ## ")
            message = message_of(script, channel, match["author"], time, said.replace("\\n", "\n"))
            parts = tuple(labels.split(" | ")) if labels else ()
            script.lines.append(Line(message, match["way"] == ">", bool(match["star"]), parts))
            time += timedelta(minutes=1)
        else:
            raise ValueError(f"{file.name} has a line of no known form: {text}")
    return scripts


def message_of(script: Script, channel: str, author: str, time: datetime, text: str) -> Row:
    """Make the next message of a script. A person's id is their name, as it is in `chat`."""
    place = {"workspace": script.workspace, "channel": channel, "id": f"m{len(script.lines) + 1}"}
    return place | {"author": author, "author_name": author, "time": time.isoformat(), "text": text}


def read_rows(file: Path) -> list[Row]:
    with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def read_set(folder: Path) -> list[Script]:
    """Read a public set's workspaces, in the order of its file."""
    scripts: dict[str, Script] = {}
    for message in read_rows(folder / "messages.jsonl.gz"):
        scripts.setdefault(message["workspace"], Script(message["workspace"])).lines.append(Line(message))
    return list(scripts.values())


def groups(items: list, size: int) -> list[list]:
    return [items[start : start + size] for start in range(0, len(items), size)]
