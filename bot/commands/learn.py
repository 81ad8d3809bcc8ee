"""Learning channels' histories: the preview, the start, the progress and the stop."""

import math
from collections.abc import Collection, Sequence
from datetime import datetime

from bot.commands.base import rows
from bot.commands.base.call import Call, CommandError
from bot.commands.base.catalog import ADMIN, action
from bot.intake.sampling import estimate
from bot.protocol.views import MAX_ROWS, Button, Row, View
from bot.wording import count
from memory.records.entries import Place, Visibility
from memory.records.learning import Progress, Stage
from memory.text.times.periods import time_past

_NAMED_CHANNELS = 10


async def learn(call: Call) -> View:
    """Preview or start a channel, a category or all, or follow or stop what is under way."""
    wanted, target = call.options.get("action"), call.options.get("channel")
    if wanted == "stop":
        stopped = await call.memory.learning.stop(call.viewer, [target] if target else None)
        told = f"I have stopped learning {_named(stopped)}. What I have read stays until it is purged."
        return await status(call, told if stopped else "Nothing was under way there.")
    if wanted == "status":
        return await status(call)
    # Free text takes all that is left of a typed line.
    typed = call.options.get("since", "")
    words = typed.casefold().removesuffix(" confirm")
    since = _time(words, call.now) if words else None
    chosen = None if wanted == "all" else [target or call.place.channel]
    if call.confirmed or words != typed.casefold():
        return await start(call, chosen, since)
    return await preview(call, chosen, since, call.again(confirm="confirm"))


async def preview(call: Call, chosen: Collection[str] | None, since: datetime | None, go_ahead: str) -> View:
    """Say what `start` would read and cost, with a button for the action `go_ahead`."""
    learning, past = call.memory.learning, call.platform.past
    channels = await _channels(call, chosen)
    running = {each.place for each in await learning.progress(call.viewer) if each.running}
    if running.issuperset(channels):
        return await status(call, f"I am learning {_named(channels)} already.")
    earliest = await learning.earliest(call.viewer, since)
    if past:
        policy = await call.memory.policies.of(call.viewer)
        quiet = policy.quiet_seconds or call.memory.workspaces.default_quiet_seconds
        size = await estimate(past, channels, earliest, call.now, quiet)
        what = "I would read its messages, public threads, pins and files, and tell its members so."
    else:
        size = await learning.waiting(call.viewer, channels, earliest)
        what = "I would learn facts and summaries from the messages that were imported and are only searchable so far."
        if not size.messages:
            return View("There is no history here that I have not learned. mnemobot import FILE loads some.")
    period = f"since {rows.day(call, earliest)}" if earliest.timestamp() else "from the beginning"
    limited = ", which is as long as messages are kept here" if earliest.timestamp() and earliest != since else ""
    messages = count(round(size.messages), "message") if size.exact else f"roughly {_about(size.messages, 'message')}"
    lines = [
        f"The history of {_named(channels)} {period}{limited}: {messages}. {what}",
        f"Learning from it takes about {_about(size.episodes, 'call')} of my model and {_about(size.tokens, 'token')}.",
    ]
    if (daily := learning.daily_tokens) and size.tokens > daily:
        lines.append(
            f"Half of the daily budget stays free, so that takes {count(math.ceil(size.tokens / daily), 'day')}."
        )
    lines.append("I act on no old request, and leave out whoever has opted out and whatever was erased.")
    return View("\n".join(lines), buttons=(Button("Learn it", go_ahead, "primary"),))


async def start(call: Call, chosen: Collection[str] | None = None, since: datetime | None = None) -> View:
    """Begin some channels or categories, by id, or given None all in which the bot listens. Show the progress."""
    channels, past = await _channels(call, chosen), call.platform.past
    begun = await call.memory.learning.start(call.viewer, channels, since, past.sources if past else ())
    told = f"I have started to learn {_named(begun)}. You can search and ask while I do."
    return await status(call, told if begun else f"I am learning {_named(channels)} already.")


async def status(call: Call, told: str = "") -> View:
    """List how each channel stands."""
    found = sorted(await call.memory.learning.progress(call.viewer), key=lambda each: not each.running)
    if not found:
        return View(told or "I have not been asked to learn any history. /memory-admin learn shows what it would take.")
    listed = [Row(progress_told(call, each), _named([each.place]), trouble(each)) for each in found[:MAX_ROWS]]
    running = sum(each.running for each in found)
    read = count(sum(each.stored for each in found), "message")
    total = f"{count(len(found), 'channel')}, {running:,} under way, with {read} read."
    refresh, stop = (action(ADMIN, "learn", action=name) for name in ("status", "stop"))
    buttons = (Button("Refresh", refresh), Button("Stop learning", stop, "danger")) if running else ()
    return View("\n".join(filter(None, [told, total])), tuple(listed), buttons)


async def suggest_since(_call: Call) -> list[str]:
    """List some ways to name a time."""
    return ["30 days", "3 months", "1 year"]


async def _channels(call: Call, chosen: Collection[str] | None) -> list[Place]:
    platform, workspace = call.platform, call.place.workspace
    if not platform.can_overhear:
        raise CommandError(f"I cannot read past messages: the bot's operator must {platform.overhearing_cure}.")
    if platform.past:
        known = [*await platform.past.channels(workspace), *[call.place] * (call.place.visibility is Visibility.DM)]
    else:
        known = list(
            {each.channel: each for each in [call.place, *await call.memory.stats.channels(call.viewer)]}.values()
        )
    if chosen is not None:
        found = [place for place in known if place.channel in chosen or (place.category and place.category in chosen)]
    elif not (found := [place for place in known if not platform.past or (await call.access.terms(place)).listens]):
        raise CommandError("I listen in no channel yet: name one, or set its mode with /memory-admin channel.")
    return await call.memory.learning.allowed(call.viewer, found)


def progress_told(call: Call, progress: Progress) -> str:
    """Say how far one channel has come."""
    read = f"{count(progress.stored, 'new message')} read"
    learned = f"{progress.episodes - progress.episodes_left:,} of {count(progress.episodes, 'conversation')} learned"
    match progress.stage:
        case Stage.READING:
            back = f", back to {rows.day(call, progress.reached)}" if progress.reached else ""
            threads = f", {count(progress.threads_left, 'thread')} to go" if progress.threads_left else ""
            return f"Reading: {read}{back}{threads}."
        case Stage.LEARNING:
            waits = " The rest waits for tomorrow's budget." * progress.waits_for_budget
            return f"Searchable, and still learning: {read}, {learned}.{waits}"
        case Stage.DONE:
            return f"Done: {read}, {learned}."
        case Stage.STOPPED:
            return f"Stopped: {read}. Start it again to finish it."


def trouble(progress: Progress) -> str:
    """Say what went wrong in one channel, if anything did."""
    untold = "I could not post there: please tell its members. " * (not progress.told)
    return f"{untold}{'Some of it is missing. ' * bool(progress.skipped)}{progress.error}".strip()


def _named(channels: Sequence[Place]) -> str:
    names = ", ".join(f"#{place.name or place.channel}" for place in channels[:_NAMED_CHANNELS])
    return names + (f" and {len(channels) - _NAMED_CHANNELS:,} more" if len(channels) > _NAMED_CHANNELS else "")


def _about(number: float, unit: str) -> str:
    """Two digits are all that an estimate has."""
    return count(math.ceil(float(f"{number:.2g}")), unit)


def _time(typed: str, now: datetime) -> datetime:
    if (time := time_past(typed, now)) and datetime(1971, 1, 1, tzinfo=now.tzinfo) <= time <= now:
        return time
    raise CommandError("I cannot read that as a past time. Try 30 days, 1 year or 2025-03-01, or leave it out.")
