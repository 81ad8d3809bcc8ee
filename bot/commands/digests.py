"""Scheduling a channel's digest, and posting it when it is due."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from bot.chat import receipts
from bot.chat.timed_posts import TimedPosts
from bot.commands import memos
from bot.commands.base import catalog, pages, rows
from bot.commands.base.call import Call, CommandError
from bot.commands.base.syntax import UsageError
from bot.protocol.platform import Platform, PlatformError
from bot.protocol.views import Button, Row, View
from memory.records.briefings import DigestPlan, Point, Section
from memory.records.entries import Audience, Place, Viewer
from memory.records.policy import Mode
from memory.text.times.schedules import Schedule, split_schedule

log = logging.getLogger(__name__)

_HEADINGS = {
    Section.DECISION: "Decisions",
    Section.OWNER: "Owners",
    Section.QUESTION: "Open questions",
    Section.CHANGE: "What changed",
}
_EXAMPLE = f"/{catalog.ADMIN} digest every Monday 9am"


async def digest(call: Call) -> View:
    """List the channels' digests, or schedule, preview or stop one."""
    action = call.options.get("action", "set" if "when" in call.options else "list")
    if action == "list":
        return await _listed(call)
    channel = call.options.get("channel", call.place.channel)
    named = rows.channel_called(call, channel, "that channel")
    if action == "off":
        await call.memory.digests.stop(call.viewer, channel)
        return View(f"I'll post no more digests in {named}.")
    place = await _place(call, channel)
    if action == "preview":
        everyone = Viewer(place, "", audience=await call.access.audience(place))
        with call.using_the_model():
            since, points = await call.memory.digests.preview(call.viewer, everyone)
        quiet = f"There is nothing to tell since {rows.day(call, since)}, so I would post nothing in {named}."
        return (
            View(written(call.platform, points, since.astimezone(call.person.timezone)), markdown=True)
            if points
            else View(quiet)
        )
    zone = await memos.zone(call)
    found = split_schedule(call.needed("when"), call.memory.clock().astimezone(zone))
    if not found or found[1]:
        raise UsageError(call.command, 'Say how often and when, as in "every Monday 9am" or "every weekday 17:00 CET".')
    due = await call.memory.digests.schedule(call.viewer, place, found[0])
    named = f"#{place.name or place.channel}"
    told = (
        f"I'll post a digest in {named} {found[0]}, first on {receipts.spelt(due, found[0].start.tzinfo or zone)}. "
        "It draws only on what everyone there can read, and when there is nothing to tell I post nothing."
    )
    return View(told, buttons=(Button("Preview", _action("preview", channel)),))


def written(platform: Platform, points: Sequence[Point], since: datetime) -> str:
    """Write a digest as Markdown. Its points can be no markup, so every link that it has is made here."""
    lines = [f"**Digest since {since:%A} {since.day} {since:%B}**"]
    for section, heading in _HEADINGS.items():
        if listed := [point for point in points if point.section is section]:
            lines += ["", f"**{heading}**"]
        for point in listed:
            links = dict.fromkeys(filter(None, (platform.link(*at) for at in rows.messages_behind(point.sources))))
            lines.append(" ".join([f"- {rows.literal(point.text)}", *(f"([source]({link}))" for link in links)]))
    return "\n".join(lines)


class ChannelDigests(TimedPosts[DigestPlan]):
    """Posts each digest once."""

    at_once = 1

    async def _due(self) -> list[DigestPlan]:
        return await self._memory.digests.due(self._platform.name)

    def _place(self, due: DigestPlan) -> Place:
        return due.place

    def _claim(self, due: DigestPlan) -> str:
        return f"digest {due.conversation}"

    async def _post(self, plan: DigestPlan) -> None:
        digests, place, until = self._memory.digests, plan.place, self._memory.clock()
        if await self._access.mode(place) is Mode.OFF:
            await digests.take(plan, until)
            return
        audience = await self._access.audience(place)
        points = await digests.write(Viewer(place, "", audience=audience), plan)
        if points is None:
            return
        if points and _narrowed(audience, await self._access.audience(place)):
            await digests.put_back(plan, plan)
            return
        # Before the post, so that a kill between the two loses a digest rather than repeats it.
        taken = await digests.take(plan, until)
        if not (taken and points):
            return
        since = plan.since.astimezone(Schedule.read(plan.repeat).start.tzinfo)
        try:
            await self._platform.post(place, written(self._platform, points, since))
        except PlatformError as error:
            log.warning("Could not post the digest in channel %s: %s", place.channel, error)
            await digests.put_back(taken, plan)


def _narrowed(before: Audience | None, now: Audience | None) -> bool:
    """Permissions may change while the model writes."""
    if before is None or now is None:
        return before != now
    return not (before.channels <= now.channels and before.private_threads <= now.private_threads)


async def _listed(call: Call) -> View:
    zone, shown = await memos.zone(call), []
    plans = await call.memory.digests.plans(call.viewer)
    for plan in (each for each in plans if call.options.get("channel") in (None, each.place.channel)):
        channel = plan.place.channel
        named = f"#{plan.place.name or channel}"
        buttons = (
            Button(f"Preview {named}", _action("preview", channel)),
            Button(f"Stop {named}", _action("off", channel)),
        )
        shown.append(
            Row(str(Schedule.read(plan.repeat)), named, f"next on {receipts.spelt(plan.due, zone)}", buttons=buttons)
        )
    empty = f"No digest is scheduled. Schedule one for this channel with {_EXAMPLE}"
    return pages.listing(call, "Digests", shown, lambda row: row, empty)


async def _place(call: Call, channel: str) -> Place:
    if channel == call.place.channel:
        return replace(call.place, thread="", private_thread=False)
    for place in await call.memory.workspaces.channels(call.place.workspace):
        if place.channel == channel:
            return place
    try:
        return await call.platform.locate(Place(call.place.workspace, channel, platform=call.platform.name))
    except PlatformError as error:
        raise CommandError("Choose a channel that you and I can both read, or run this command in it.") from error


def _action(action: str, channel: str) -> str:
    return catalog.action(catalog.ADMIN, "digest", action=action, channel=channel)
