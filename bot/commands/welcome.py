"""The one panel in which an admin sets a workspace up."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from bot.chat.welcome import SET_UP
from bot.commands import learn
from bot.commands.base import arguments
from bot.commands.base.call import Call, CommandError
from bot.commands.base.catalog import ADMIN, BUTTON, action
from bot.commands.channels import MODES
from bot.protocol.commands import OptionType
from bot.protocol.platform import PlatformError
from bot.protocol.views import MAX_PICKS, Button, Field, Form, Row, View
from memory.api.welcomes import Picks
from memory.errors import MnemobotError
from memory.records.entries import Place, Visibility
from memory.records.policy import Mode
from memory.text.times.periods import time_past

_ELSEWHERE = {
    Mode.ADDRESSED: "Store only what is said to me",
    Mode.LISTEN: "Listen there too",
    Mode.OFF: "Store nothing, and never reply",
}
_HISTORY = {"all": "All of it", "365d": "The last year", "90d": "The last 90 days", "none": "Not now"}
_NAMED_CHANNELS = 30


async def welcome(call: Call) -> View:
    """Show how things stand, with the button that opens the panel."""
    _require_admin(call)
    button = replace(SET_UP, label="Set me up")
    return View("Setting me up takes two minutes. This is how things stand.", await _standing(call), (button,))


async def panel(call: Call) -> Form:
    """Ask for all the choices at once, each starting as it stands."""
    _require_admin(call)
    groups = await call.platform.groups(call.place.workspace)
    shown = await _shown(call, groups)
    is_new = not await call.memory.welcomes.is_done(call.place.workspace)
    here = [call.place.channel] if is_new and call.place.visibility is not Visibility.DM else []
    listen = Field(
        "listen",
        "Channels to listen to",
        " ".join(shown.listening or here),
        required=False,
        picks=OptionType.CHANNEL,
        hint="I remember all that is said in them, and tell their members so.",
    )
    mode = Field("mode", "In every other channel", await _default_mode(call), choices=tuple(_ELSEWHERE.items()))
    roles = Field(
        "roles",
        "Whom to trust",
        " ".join(shown.trusted_groups),
        required=False,
        picks=OptionType.GROUP,
        choices=tuple(sorted(groups.items(), key=lambda group: group[0] not in shown.trusted_groups)),
        hint="What they say counts for more. Admins are trusted already.",
    )
    trusted = Field(
        "trusted",
        "Channels to trust",
        " ".join(shown.trusted_channels),
        required=False,
        picks=OptionType.CHANNEL,
        hint="Such as announcements or an FAQ, where few can post.",
    )
    history = Field(
        "history",
        "Learn the history where I listen",
        "all" if is_new else "none",
        choices=tuple(_HISTORY.items()),
        hint="You see its size and cost before I start.",
    )
    return Form("Set me up", action(BUTTON, "welcome"), (listen, mode, *[roles] * bool(groups), trusted, history))


async def save(call: Call) -> View:
    """Apply the panel's choices, and preview the history if that is wanted."""
    _require_admin(call)
    picked = Picks(
        await arguments.ids(call, OptionType.CHANNEL, "listen"),
        await arguments.ids(call, OptionType.GROUP, "roles"),
        await arguments.ids(call, OptionType.CHANNEL, "trusted"),
    )
    shown = await _shown(call, await call.platform.groups(call.place.workspace))
    await call.memory.welcomes.set_up(call.viewer, Mode(call.options["mode"]), picked, shown)
    told = ["I am set up.", *await _enter(call, picked.listening)]
    for place in {*await call.memory.workspaces.channels(call.place.workspace), _channel_of(call.place)}:
        await call.access.announce(place)
    # The channels that the bot has just joined are readable only to a new viewer.
    call = replace(call, viewer=await call.access.viewer(call.place, call.person, alone=True))
    if not call.platform.can_overhear:
        cure = call.platform.overhearing_cure
        next_step = View(f"Until the bot's operator can {cure}, I get only the messages that address me.")
    else:
        next_step = await _history(call)
    change = Button("Change the setup", SET_UP.action)
    return View("\n".join([*told, next_step.text]), await _standing(call), (*next_step.buttons, change))


def _require_admin(call: Call) -> None:
    """So that nobody fills in the panel in vain."""
    if call.place.is_own_workspace:
        raise CommandError("A DM needs no setting up: run this in a server.")
    if not call.viewer.is_admin:
        raise CommandError("Only an admin can set me up, but thank you. /memory help shows what I can do for you.")


async def _history(call: Call) -> View:
    period = call.options["history"]
    if period == "none":
        return View(f"Mention me to ask something. /{ADMIN} learn reads the history whenever you like.")
    since = None if period == "all" else period
    go_ahead = action(ADMIN, "learn", action="all", since=since, confirm="confirm")
    try:
        return await learn.preview(call, None, time_past(since, call.now) if since else None, go_ahead)
    except MnemobotError as error:
        return View(f"I cannot learn the history yet. {error}")


async def _enter(call: Call, channels: Collection[str]) -> list[str]:
    """Join the channels that the bot is not in, and say what to do about those that it cannot."""
    present = {each for place in await _in_sight(call) for each in (place.channel, place.category)}
    cures: list[str] = []
    for channel in channels:
        try:
            if channel not in present:
                await call.platform.join(Place(call.place.workspace, channel))
        except PlatformError as error:
            cures.append(str(error))
    return [f"I cannot read {len(cures)} of the channels that you picked.", *dict.fromkeys(cures)] if cures else []


async def _shown(call: Call, groups: Collection[str]) -> Picks:
    """List what the pickers start with: what is chosen, exists and is readable, as far as they hold it."""
    policy = await call.memory.policies.of(call.viewer)
    known = {each for place in await _readable(call) for each in (place.channel, place.category)}
    if not call.platform.past:
        known |= {*policy.modes, *policy.trusted_channels}
    return Picks(
        [channel for channel, mode in policy.modes.items() if mode.overhears and channel in known][:MAX_PICKS],
        [group for group in policy.trusted_groups if group in groups][:MAX_PICKS],
        [channel for channel in policy.trusted_channels if channel in known][:MAX_PICKS],
    )


async def _standing(call: Call) -> tuple[Row, ...]:
    groups, readable = await call.platform.groups(call.place.workspace), await _readable(call)
    shown = await _shown(call, groups)
    trusted = ["admins", *(f"@{groups[group]}" for group in shown.trusted_groups)]
    return (
        Row(", ".join(_named(readable, shown.listening)) or "no channel was picked", "I listen in"),
        Row(MODES[await _default_mode(call)], "In other channels", "unless one has a mode of its own"),
        Row(", ".join([*trusted, *_named(readable, shown.trusted_channels)]), "I trust"),
    )


def _named(readable: Sequence[Place], ids: Collection[str]) -> list[str]:
    """A category stands for its channels. In a terminal a name is an id, and nothing of it need be stored yet."""
    names = [f"#{place.name or place.channel}" for place in readable if {place.channel, place.category} & {*ids}]
    names += [f"#{each}" for each in ids if all(each not in (place.channel, place.category) for place in readable)]
    more = len(names) - _NAMED_CHANNELS
    return [*names[:_NAMED_CHANNELS], *[f"{more:,} more"] * (more > 0)]


async def _default_mode(call: Call) -> Mode:
    return (await call.memory.policies.of(call.viewer)).default_mode or call.platform.default_mode


async def _in_sight(call: Call) -> Sequence[Place]:
    if past := call.platform.past:
        return await past.channels(call.place.workspace)
    return list({*await call.memory.stats.channels(call.viewer), _channel_of(call.place)})


async def _readable(call: Call) -> list[Place]:
    audience = call.viewer.audience
    return [place for place in await _in_sight(call) if audience is None or place.channel in audience.channels]


def _channel_of(place: Place) -> Place:
    return replace(place, thread="", private_thread=False)
