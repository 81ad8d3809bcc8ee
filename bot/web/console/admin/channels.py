"""Channels, their modes, and which feeds which."""

from fastapi import APIRouter, Response

from bot.commands.base.catalog import ADMIN, DEFAULT
from bot.commands.channels import MODES
from bot.web.console.visit import PAGE_ROWS, Visit, Visited, action, not_here
from memory.records.entries import Place, Visibility

router = APIRouter(prefix="/channels")

# Which channels one feeds takes a proof of each one's audience.
_MOST_PROOFS = 40


@router.get("")
async def channels(visit: Visited) -> Response:
    """List the channels that the viewer can read."""
    words = visit.text("words").lstrip("#").casefold()
    found = [place for place in await known(visit) if words in (place.name or place.channel).casefold()]
    listed = [await visit.call.access.terms(place) for place in found[visit.span()["offset"] :][:PAGE_ROWS]]
    return visit.show("admin/channels.html", listed=listed, total=len(found), modes=MODES)


@router.get("/one")
async def channel(visit: Visited) -> Response:
    """Show a channel's settings, the channels that feed it, and those that it feeds."""
    readable = await known(visit)
    place = _among(visit, readable)
    fed = None
    if len(readable) <= _MOST_PROOFS:
        fed = [other for other in readable if other != place and place in await _feeding(visit, other)]
    terms, feeding = await visit.call.access.terms(place), await _feeding(visit, place)
    return visit.show("admin/channel.html", terms=terms, modes=MODES, feeding=feeding, fed=fed)


@action(router, "/mode")
async def set_mode(visit: Visit) -> str:
    """Choose what is stored and answered in a channel."""
    place = _among(visit, await known(visit))
    return (await visit.command(ADMIN, "channel", channel=place.channel, mode=visit.text("mode") or DEFAULT)).text


@action(router, "/isolated")
async def set_isolated(visit: Visit) -> str:
    """Keep what a channel holds from the rest, or let it feed them again."""
    place, value = _among(visit, await known(visit)), visit.text("value")
    return (await visit.command(ADMIN, "config", setting="isolated", channel=place.channel, value=value)).text


@action(router, "/trusted")
async def set_trusted(visit: Visit) -> str:
    """Have what is said in a channel count for more, or end that."""
    place = _among(visit, await known(visit))
    await visit.memory.policies.trust_channel(visit.viewer, place.channel, trusted=visit.text("value") == "on")
    return "Saved."


async def known(visit: Visit) -> list[Place]:
    """List the channels that the viewer can read, by name: the isolated too, and those of which nothing is stored."""
    viewer, past = visit.viewer, visit.call.platform.past
    found = [*await visit.memory.stats.channels(viewer), *await visit.memory.policies.isolated(viewer)]
    if past and viewer.audience:
        listed = await past.channels(viewer.place.workspace)
        found += [place for place in listed if place.channel in viewer.audience.channels]
    by_id = {place.channel: place for place in found if place.visibility is not Visibility.DM}
    return sorted(by_id.values(), key=lambda place: (place.name or place.channel).casefold())


def _among(visit: Visit, readable: list[Place]) -> Place:
    if place := next((each for each in readable if each.channel == visit.text("channel")), None):
        return place
    raise not_here()


async def _feeding(visit: Visit, place: Place) -> list[Place]:
    there = await visit.call.access.viewer(place, visit.call.person, alone=False)
    return await visit.memory.stats.feeding(visit.viewer, there)
