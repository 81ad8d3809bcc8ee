"""Memory as Markdown: a folder for each workspace, and in it one for each audience."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import groupby
from urllib.parse import quote

from bot.files.contents import FileKind, label
from memory import Memory
from memory.records.entries import Entry, Place, Visibility
from memory.records.facts import About, Fact
from memory.records.results import ChannelContents
from memory.text.escaping import plain_name

README = """\
# mnemobot's memory

Edit these files, then run `mnemobot files apply` on this folder.

- `facts.md` has a line `- key: value` for each value. Change, add or remove lines. What you write is used wherever
  everyone can read that folder's channel. A new subject needs a heading such as `## Ana (person ID)` or
  `## billing (thing)`.
- `journal/` has the summaries of conversations. Change or remove entries.
- `persona.md` and `charter.md` go into the bot's prompt as they stand.

**This repository holds private channels and DMs, unencrypted. Erasure does not reach a git history:** when someone is
forgotten, delete this folder and every clone of it, and export again.
"""
# What would be read as a comment, a heading or an escape, or would make a viewer fetch a picture.
_MARKUP = re.compile(r"<|^#|(?<=!)\[|\\(?=[!-/:-@\[-`{-~])")
_NOT_ON_WINDOWS = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)
_MAX_NAME_CHARS = 40


async def render(memory: Memory, now: datetime) -> dict[str, str]:
    """Return each file's text by its path."""
    files = {"README.md": README}
    taken: set[str] = set()
    for workspace in await memory.workspaces.all():
        top = _folder("", workspace, workspace, taken)
        found = await memory.memos.all_blocks(workspace)
        blocks = {memo.entry.place.channel if memo.about is About.CHANNEL else "": memo.entry.text for memo in found}
        channels = await memory.transfer.contents(workspace, now)
        if "" in blocks or not all(channel.place.visibility is Visibility.DM for channel in channels):
            files[f"{top}/persona.md"] = _block(FileKind.PERSONA, Place(workspace, ""), blocks.get("", ""))
        for channel in channels:
            place = channel.place
            name = "-".join(filter(None, (place.name, place.channel * (place.channel != place.name), place.thread)))
            folder = _folder(f"{top}/", name, f"{place.channel} {place.thread}", taken)
            files |= {f"{folder}/{path}": text for path, text in _of_channel(channel, blocks.get(place.channel, ""))}
    return files


def _folder(parent: str, name: str, identity: str, taken: set[str]) -> str:
    """Make a name that is safe and distinct on any file system."""
    safe = re.sub(r"[^\w-]+", "-", name).strip("-")[:_MAX_NAME_CHARS]
    if safe != name or f"{parent}{safe}".casefold() in taken or _NOT_ON_WINDOWS.fullmatch(safe):
        safe = f"{safe}-{hashlib.blake2b(identity.encode(), digest_size=4).hexdigest()}".lstrip("-")
    taken.add(f"{parent}{safe}".casefold())
    return parent + safe


def _of_channel(channel: ChannelContents, charter: str) -> Iterator[tuple[str, str]]:
    place = channel.place
    is_channel = not place.thread and place.visibility is not Visibility.DM
    where = f"#{plain_name(place.name or place.channel)} ({place.visibility})"
    if not is_channel:
        where = f"a private thread of {where}" if place.thread else "a DM"
    if channel.facts or is_channel:
        yield "facts.md", _page(FileKind.FACTS, place, f"Facts stated in {where}", _facts(channel.facts))
    if is_channel or (charter and not place.thread):
        yield "charter.md", _block(FileKind.CHARTER, place, charter)
    for month, entries in groupby(channel.journal, lambda entry: f"{entry.time:%Y-%m}"):
        yield f"journal/{month}.md", _page(FileKind.JOURNAL, place, f"Journal of {where}, {month}", _entries(entries))


def _page(kind: FileKind, place: Place, title: str, sections: Iterable[str]) -> str:
    return "\n\n".join([label(kind, place), f"# {title}", *sections]) + "\n"


def _block(kind: FileKind, place: Place, text: str) -> str:
    return f"{label(kind, place)}\n\n{text}".strip() + "\n"


def _facts(facts: Iterable[Fact]) -> Iterator[str]:
    for subject, group in groupby(facts, lambda fact: fact.claim.subject):
        held = list(group)
        if subject.about is About.THING:
            yield f"## {_escaped(subject.id)} (thing)"
        else:
            name = plain_name(held[0].subject_name) or f"The {subject.about}"
            yield f"## {name} ({subject.about} {quote(subject.id, safe=':@')})"
        yield "\n".join(map(_fact, held))


def _fact(fact: Fact) -> str:
    claim = fact.claim
    notes = [plain_name(fact.speaker_name or claim.speaker), f"{claim.time:%Y-%m-%d}"]
    notes += [f"until {claim.until:%Y-%m-%d}"] if claim.until else []
    return f"- {claim.key}: {_escaped(claim.value)} <!-- {', '.join(notes + ['locked'] * fact.locked)} -->"


def _entries(entries: Iterable[Entry]) -> Iterator[str]:
    for entry in entries:
        yield f"## {entry.time:%Y-%m-%d %H:%M} UTC (entry {entry.id})\n\n{_escaped(entry.text)}"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
