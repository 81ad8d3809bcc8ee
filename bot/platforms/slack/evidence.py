"""Gather just the evidence that the audience proof needs."""

from bot.platforms.slack.audience import Channel, Readers, Standing, must_belong, readable, readers_in, sole_reader
from bot.platforms.slack.workspace import Workspace
from memory.records.entries import Audience


async def prove_audience(workspace: Workspace, here: str, asker: str | None) -> Audience:
    """Prove what everyone in the conversation `here` can read or, given `asker`, what they can."""
    if not asker:
        await workspace.channels.confirm(here)
    if (readers := await _readers(workspace, here, asker)) is None:
        return Audience(frozenset({here}))
    await workspace.members.look_up(_needed(await _sources(workspace), here, readers))
    # That may have waited for a rate limit, while people came and went.
    sources = await _sources(workspace)
    if (readers := await _readers(workspace, here, asker)) is None:
        return Audience(frozenset({here}))
    members = workspace.members.proved(_needed(sources, here, readers))
    if asker and (dm := workspace.channels.known_dm_with(asker)):
        sources.append(dm)
        members[dm.id] = frozenset({asker})
    return Audience(readable(readers, sources, members) | {here})


async def can_read(workspace: Workspace, channel: str, user: str) -> bool:
    """Prove that someone can read a conversation that the bot is in."""
    found, standing = await workspace.channels.find(channel), (await workspace.people.standings([user]))[user]
    if found is None or standing not in (Standing.MEMBER, Standing.GUEST):
        return False
    return (found.public and standing is Standing.MEMBER) or user in (await workspace.members.of(channel) or ())


async def _sources(workspace: Workspace) -> list[Channel]:
    return list((await workspace.channels.rooms()).values())


def _needed(sources: list[Channel], here: str, readers: Readers) -> dict[str, frozenset[str]]:
    return {room.id: needed for room in sources if room.id != here and (needed := must_belong(room, readers))}


async def _readers(workspace: Workspace, here: str, asker: str | None) -> Readers | None:
    if asker:
        return sole_reader(asker, (await workspace.people.standings([asker]))[asker])
    channel = await workspace.channels.find(here)
    if channel is None or channel.shared:
        return None
    present = await workspace.members.of(here)
    return None if present is None else readers_in(channel, await workspace.people.standings(present))
