"""People, channels and roles, from what was typed to their ids, and from their ids to names."""

import re
from dataclasses import replace
from datetime import datetime

from bot.commands.base import rows
from bot.commands.base.call import Call, CommandError
from bot.protocol.commands import OptionType
from memory import Memory
from memory.records.entries import Viewer, Visibility
from memory.text.times.periods import time_past

_PICKED = re.compile(r"<(?P<sigil>@!?|#|@?&)(?P<id>[^\s<>|]+)(?:\|[^<>]*)?>")


async def resolved(call: Call) -> Call:
    """Return a call with an id for each person, channel or role among its options."""
    options = dict(call.options)
    for option in call.command.options:
        value = options.get(option.name, "")
        if option.type in (OptionType.USER, OptionType.CHANNEL, OptionType.GROUP) and value:
            options[option.name] = await _id_of(call, option.type, value)
    return replace(call, options=options)


async def ids(call: Call, kind: OptionType, option: str) -> list[str]:
    """Return the ids of the channels or roles that an option lists. "none" is an empty list."""
    typed = call.options.get(option, "").replace(",", " ").split()
    return [] if typed == ["none"] else list(dict.fromkeys([await _id_of(call, kind, each) for each in typed]))


async def spelt_out(call: Call, text: str) -> str:
    """Put names in place of the mentions in some text, as they are in stored messages."""
    found = list(_PICKED.finditer(text))
    if not found:
        return text
    people = await call.memory.stats.names(call.viewer, [each["id"] for each in found])
    known = {f"@{person}": f"@{name}" for person, name in people.items()}
    known |= {f"#{channel}": f"#{name}" for channel, name in call.channels.items()}
    return _PICKED.sub(lambda each: known.get(each["sigil"].rstrip("!") + each["id"], each[0]), text)


async def name_of(call: Call, person: str) -> str:
    """Return what a person is called, as far as the viewer has seen anything of them."""
    if person == call.person.id:
        return call.person.name
    return rows.called(call, person, (await call.memory.stats.names(call.viewer, [person])).get(person, ""))


def past_time(call: Call, typed: str) -> datetime:
    """Read a time gone by, in the caller's zone."""
    now = call.now
    if (time := time_past(typed, now)) and datetime(1971, 1, 1, tzinfo=now.tzinfo) <= time <= now:
        return time
    raise CommandError("I cannot read that as a past time. Try 8h, 3d, yesterday, Monday, last week or 2025-03-01.")


async def channel_names(memory: Memory, viewer: Viewer) -> dict[str, str]:
    """Return the name of each channel that a viewer can read, by id. A DM is no channel."""
    named, here = await memory.stats.channel_names(viewer), viewer.place
    return named if here.visibility is Visibility.DM else named | {here.channel: here.name or here.channel}


async def _id_of(call: Call, kind: OptionType, typed: str) -> str:
    if picked := _PICKED.fullmatch(typed):
        return picked["id"]
    if typed[0] not in "@#":
        return typed
    name = typed[1:]
    found = await _called(call, kind, name)
    if len(found) > 1:
        raise CommandError(f"Several go by {typed}: pick the one that you mean from the list that appears as you type.")
    # Where there is no platform to ask, as in a terminal, names are ids.
    if not found and (call.viewer.audience is not None or not name):
        raise CommandError(f"I don't know {typed[:40]}: pick from the list that appears as you type.")
    return found[0] if found else name


async def _called(call: Call, kind: OptionType, name: str) -> list[str]:
    if kind is OptionType.CHANNEL:
        names = call.channels
        return [name] if name in names else [key for key, known in names.items() if known.casefold() == name.casefold()]
    if kind is OptionType.GROUP:
        return []
    if name == call.person.id or await call.memory.stats.names(call.viewer, [name]):
        return [name]
    own = {call.person.id} if name.casefold() == call.person.name.casefold() else set()
    return sorted(own.union(await call.memory.stats.called(call.viewer, name)))
