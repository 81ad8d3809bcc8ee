"""A first pass that stores nothing, so that a faulty file changes nothing and a private channel is never public."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from bot.importers.records import DumpLine, FoundMessage, ImportNote, Item, Skipped
from memory.records.audience import narrower
from memory.records.entries import Place


@dataclass
class Scan:
    """What a path holds."""

    messages: int = 0
    dump_lines: int = 0
    skipped: Counter[Skipped] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    # Each channel by its workspace and id, as narrow as any of its messages says.
    channels: dict[tuple[str, str], Place] = field(default_factory=dict)
    audience_unknown: set[tuple[str, str]] = field(default_factory=set)


def scan(items: Iterable[Item], progress: Callable[[int], None]) -> Scan:
    """Read everything once, or stop at the first fault."""
    found = Scan()
    for item in items:
        progress(1)
        match item:
            case FoundMessage():
                found.messages += 1
                _note_channel(found, item)
            case DumpLine():
                found.dump_lines += 1
            case Skipped():
                found.skipped[item] += 1
            case ImportNote():
                found.notes.append(item.text)
    return found


def _note_channel(found: Scan, item: FoundMessage) -> None:
    place = item.message.place
    key = place.workspace, place.channel
    held = found.channels.get(key) or replace(place, thread="", private_thread=False)
    if place.visibility and place.visibility is not held.visibility:
        held = replace(held, visibility=narrower(place.visibility, held.visibility or place.visibility))
    found.channels[key] = held
    if item.audience_unknown:
        found.audience_unknown.add(key)
