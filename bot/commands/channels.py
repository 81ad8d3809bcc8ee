"""What the bot does in a channel, and whose memory feeds it."""

from dataclasses import replace

from bot.commands.base import pages, rows
from bot.commands.base.call import Call, CommandError
from bot.commands.base.catalog import DEFAULT
from bot.protocol.views import Row, View
from memory.records.entries import Place, Visibility
from memory.records.policy import Mode

MODES = {
    Mode.OFF: "I store nothing and never reply",
    Mode.ADDRESSED: "I store only what is said to me, and reply when addressed",
    Mode.LISTEN: "I store everything, and reply when addressed",
    Mode.CHAT: "I store everything, and reply to every message",
    Mode.SUPPORT: "I store everything, answer a new question once if I have a good answer, and reply when addressed",
}
_PAGE_CHANNELS = 20


async def channel(call: Call) -> View:
    """Set a mode, or show one with the channels that feed the place."""
    target = call.options.get("channel", call.place.channel)
    if target == call.place.channel and call.place.visibility is Visibility.DM:
        raise CommandError("A DM has no mode: I store and answer everything in it. Name a channel instead.")
    known = [*await call.memory.workspaces.channels(call.place.workspace), replace(call.place, thread="")]
    places = {place.channel: replace(place, private_thread=False) for place in known}
    if "mode" in call.options:
        return await _set_mode(call, target, list(places.values()))
    if target in call.channels:
        return await _feeds(call, places[target])
    own = (await call.memory.policies.of(call.viewer)).modes.get(target)
    mode = f"Its mode is {own}: {MODES[own]}." if own else "It has no mode of its own."
    return View(f"{mode} To see what feeds a channel, run this command in it.")


async def new(call: Call) -> View:
    """Empty the conversation's window."""
    await call.memory.messages.start_afresh(call.place)
    return View("A fresh conversation starts here. My long-term memory stays.")


async def _set_mode(call: Call, target: str, places: list[Place]) -> View:
    mode = None if call.options["mode"] == DEFAULT else Mode(call.options["mode"])
    await call.memory.policies.set_mode(call.viewer, target, mode)
    # A channel of which nothing is stored yet is told with the first message that is overheard.
    for place in places:
        if target in (place.channel, place.category):
            await call.access.announce(place)
    name = rows.channel_called(call, target, "that channel or category")
    if mode is None:
        default = (await call.memory.policies.of(call.viewer)).default_mode or call.platform.default_mode
        return View(f"The mode of {name} is its category's again, or else {default}.")
    limited = ""
    if mode.overhears and not call.platform.can_overhear:
        cure = call.platform.overhearing_cure
        limited = f"\nFor now I only get messages that address me: the bot's operator must {cure}."
    stays = " What I stored before stays until it is purged." if mode is Mode.OFF else ""
    return View(f"The mode of {name} is now {mode}: {MODES[mode]}.{stays}{limited}")


async def _feeds(call: Call, place: Place) -> View:
    mode = await call.access.mode(place)
    there = await call.access.viewer(place, call.person, alone=False)
    feeding = [rows.channel_called(call, each.channel) for each in await call.memory.stats.feeding(call.viewer, there)]
    told = f"The mode of {rows.channel_called(call, place.channel)} is {mode}: {MODES[mode]}."
    if (await call.memory.policies.of(call.viewer)).isolates(place):
        told += " It is isolated, so it feeds no other channel."
    heading = f"{told}\nEveryone in it can read these channels, so their memory feeds it"
    return pages.listing(call, heading, feeding, Row, f"{told}\nNo other channel feeds it.", size=_PAGE_CHANNELS)
