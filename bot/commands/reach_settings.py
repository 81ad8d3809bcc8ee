"""The settings that say how far a workspace's memory reaches: isolated channels, questions from DMs, and tokens."""

from dataclasses import replace

from bot.commands.base import arguments, rows
from bot.commands.base.call import Call, CommandError
from bot.commands.base.catalog import DEFAULT
from bot.protocol.communities import Communities

_SWITCH = {"on": True, "yes": True, "true": True, "off": False, "no": False, "false": False, DEFAULT: False}


async def isolated_channels(call: Call) -> str:
    """Name the isolated channels that the caller can read, and count the rest."""
    policies = call.memory.policies
    readable = await policies.isolated(call.viewer)
    named = {each for place in readable for each in (place.channel, place.category)}
    rest = len(set((await policies.of(call.viewer)).isolated) - named)
    others = [f"{rest} that I have stored nothing of, or that you cannot read"] if rest else []
    return ", ".join([*(f"#{place.name or place.channel}" for place in readable), *others]) or "no channels"


async def _isolate(call: Call) -> str:
    # A channel that is typed without `channel:` arrives as part of the value.
    value, _, named = call.options.get("value", "").partition(" ")
    if named.strip().startswith(("#", "<#")) and "channel" not in call.options:
        options = {**call.options, "value": value, "channel": named.strip()}
        call = await arguments.resolved(replace(call, options=options))
    on, channel = _switch(call, "channel"), call.options.get("channel", call.place.channel)
    channel = call.place.channel if channel == call.place.thread else channel
    await call.memory.policies.set_isolated(call.viewer, channel, on=on)
    name = rows.channel_called(call, channel, "that channel or category")
    if on:
        return f"Saved. What is said in {name}, or was said before, is now used nowhere else."
    return f"Saved. All that was said in {name} is used elsewhere again, and may replace older facts there."


async def _take_dm_questions(call: Call) -> str:
    if on := _switch(call):
        if not isinstance(call.platform, Communities):
            raise CommandError("Nothing was changed: here a DM with me already uses all that its member can read.")
        if not call.platform.is_reached_by_dms:
            raise CommandError(
                "Nothing was changed: my DMs are handled apart from this server, and cannot reach its memory. "
                "Members can use /memory ask here instead."
            )
    await call.memory.policies.set_dm_questions(call.viewer, on=on)
    return "Saved. Members can now ask me in a DM about what they can read here." if on else "Saved."


async def _allow_tokens(call: Call) -> str:
    on = _switch(call) or call.options["value"].casefold() == DEFAULT
    await call.memory.policies.set_member_tokens(call.viewer, on=on)
    return "Saved." if on else "Saved. The tokens that members have made do not work until this is on again."


def _switch(call: Call, *also: str) -> bool:
    setting = call.options["setting"]
    if unused := call.options.keys() - {"setting", "value", *also}:
        raise CommandError(f"Nothing was changed: {setting} takes no {min(unused)}.")
    if (on := _SWITCH.get(call.options.get("value", "").casefold())) is None:
        raise CommandError(f"Nothing was changed: {setting} is on or off.")
    return on


# Each changes its setting, and says what follows from that.
CHANGES = {"isolated": _isolate, "dm-questions": _take_dm_questions, "tokens": _allow_tokens}
