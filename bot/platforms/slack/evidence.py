"""Gather just the evidence that the audience proof needs."""

from bot.platforms.slack.audience import Readers, must_belong, readable, readers_in, sole_reader
from bot.platforms.slack.channels import Channels
from bot.platforms.slack.people import People
from memory.records import Audience


async def prove_audience(channels: Channels, people: People, here: str, asker: str | None) -> Audience:
    """Prove what everyone in the conversation `here` can read or, given `asker`, what they can."""
    if asker:
        readers: Readers | None = sole_reader(asker, (await people.account(asker)).standing)
    else:
        readers = await _readers(channels, people, here)
    if readers is None:
        return Audience(frozenset({here}))
    sources = list((await channels.rooms()).values())
    doubtful = {room.id: needed for room in sources if room.id != here and (needed := must_belong(room, readers))}
    members = await channels.who_is_in(doubtful, frozenset[str]().union(*doubtful.values()))
    if asker and (dm := channels.known_dm_with(asker)):
        sources.append(dm)
        members[dm.id] = frozenset({asker})
    return Audience(readable(readers, sources, members) | {here})


async def _readers(channels: Channels, people: People, here: str) -> Readers | None:
    channel = await channels.find(here)
    if channel is None or channel.shared:
        return None
    present = await channels.members(here)
    return None if present is None else readers_in(channel, await people.standings(present))
