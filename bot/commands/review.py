"""Deciding the writes that wait, the daily digest of them, and the audit."""

import logging
from dataclasses import replace
from datetime import timedelta

from bot.chat.access import Access
from bot.commands import memos
from bot.commands.base import arguments, pages, rows
from bot.commands.base.call import Call
from bot.commands.base.catalog import ADMIN, action
from bot.protocol.platform import Platform, PlatformError
from bot.protocol.views import Button, Row, View
from bot.wording import count, spaced
from memory import Memory
from memory.records.entries import Kind, Place, Viewer, Visibility
from memory.records.facts import About, Change, Outcome, Proposal, Trigger
from memory.records.pages import ListFilter
from memory.records.results import Action
from memory.records.trust import HANDED_OVER, HANDOVER_DAYS

log = logging.getLogger(__name__)

POLL_SECONDS = 60
AT_MOST_EVERY = timedelta(days=1)
_MOST_LISTED = 10
TRAILS = {"writes": "Everything saved or refused", "rejected": "Rejected writes", "edits": "Edits and erasures"}
_TRIGGERS = {
    Trigger.TOOL: "noted while answering",
    Trigger.SIGNAL: "noted from a message",
    Trigger.CONSOLIDATION: "noted after the conversation",
    Trigger.DREAM: "found while tidying",
    Trigger.COMMAND: "typed in a command",
    Trigger.AGENT: "sent by their agent",
}


async def review(call: Call) -> View:
    """Accept or reject a write, and list those that still wait."""
    wanted = call.options.get("action", "list")
    if wanted == "list":
        return await _queue(call)
    proposal = await call.memory.review.waiting(call.viewer, int(call.needed("write", "Give the write's number.")))
    if wanted == "accept":
        done = await _accept(call, proposal)
    else:
        await call.memory.review.reject(call.viewer, proposal.id)
        done = f"Rejected write {proposal.id}."
    if call.back:
        return View(done)
    rest = await _queue(replace(call, options={}))
    return replace(rest, text=f"{done}\n{rest.text}")


async def _accept(call: Call, proposal: Proposal) -> str:
    if proposal.verdict.claim.kind is not Kind.FACT:
        return await memos.accept(call, proposal)
    # `call.viewer` reads only the DM of a member, and the operation must see what the write would overrule.
    viewer = await call.access.viewer(call.place, call.person, alone=True)
    fact = await call.memory.review.accept(viewer, proposal.id)
    claim = fact.claim
    held = await call.memory.knowledge.current(viewer, claim.subject, claim.key)
    overtaken = claim.change is not Change.RETRACT and all(each.id != fact.id for each in held)
    note = " It goes into the fact's history, since it no longer holds." if overtaken else ""
    return f"Accepted: {spaced(claim.key)} = {rows.stated(claim)}.{note}"


async def _queue(call: Call) -> View:
    wanted = ListFilter(call.filter)
    waiting = await call.memory.review.writes(call.viewer, Outcome.WAITING, wanted, **pages.span(call))
    heading = f"Writes that wait. Decide one with /{ADMIN} review accept|reject NUMBER"
    total = await call.memory.review.count_writes(call.viewer, Outcome.WAITING, wanted)
    shown = [await waiting_row(call, proposal) for proposal in waiting]
    return pages.page(call, heading, shown, "No writes wait for you.", total=total)


async def waiting_row(call: Call, proposal: Proposal) -> Row:
    """Show a write that waits, with the buttons that decide it."""
    claim, number = proposal.verdict.claim, proposal.id
    buttons = (
        Button(f"Accept {number}", action(ADMIN, "review", action="accept", write=number), "primary"),
        Button(f"Reject {number}", action(ADMIN, "review", action="reject", write=number)),
    )
    row = rows.fact_row(call, proposal, rows.reason(proposal.verdict), named=True, buttons=buttons)
    held = await call.memory.knowledge.current(call.viewer, claim.subject, claim.key)
    now = f" (now: {', '.join(fact.claim.value for fact in held)})" if held else ""
    if proposal.verdict.reason == HANDED_OVER:
        goes = rows.day(call, proposal.judged + timedelta(days=HANDOVER_DAYS))
        row = replace(row, note=f"{HANDED_OVER}, in {rows.where(call, proposal.place)}; yours if you accept by {goes}")
    quote = f' Said: "{claim.evidence[-1].quote}"' if claim.evidence else ""
    return replace(row, label=f"{number}. {row.label}", text=f"{row.text}{now}{quote}")


class ReviewDigest:
    """A digest is a post like any other: it holds only what everyone in its channel can read."""

    def __init__(self, memory: Memory, platform: Platform, access: Access) -> None:
        self._memory = memory
        self._platform = platform
        self._access = access

    async def post_due(self) -> None:
        """Post in each workspace that wants a digest, has had none for a day, and has new writes to tell of."""
        workspaces = self._memory.workspaces
        for workspace in filter(self._platform.serves, await workspaces.all(self._platform.name)):
            if channel := (await workspaces.policy(workspace)).digest_channel:
                stored = (place for place in await workspaces.channels(workspace) if place.channel == channel)
                async with self._memory.processes.claim_free([f"review {workspace}"]) as won:
                    if won:
                        await self._post(next(stored, Place(workspace, channel, platform=self._platform.name)))

    async def _post(self, place: Place) -> None:
        review = self._memory.review
        last = await review.reported_at(Viewer(place, ""))
        if place.visibility is Visibility.DM or (last and self._memory.clock() - last < AT_MOST_EVERY):
            return
        viewer = Viewer(place, "", audience=await self._access.audience(place))
        news = await review.unreported(viewer, _MOST_LISTED)
        if not news.total:
            return
        heading = f"{count(news.total, 'new write waits', 'new writes wait')} for /{ADMIN} review."
        view = pages.fitted(View(heading, tuple(map(_digest_row, news.oldest))))
        # Before the post, so that a kill between the two puts a digest off rather than repeats it.
        await review.note_reported(viewer, None)
        try:
            await self._platform.post(place, rows.rendered(view))
        except PlatformError as error:
            log.warning("The review digest for channel %s waits a day: %s", place.channel, error)
        else:
            await review.note_reported(viewer, news.last)


def _digest_row(proposal: Proposal) -> Row:
    claim = proposal.verdict.claim
    subject = claim.subject
    # A post would outlast the days for which such a fact may wait.
    if proposal.verdict.reason == HANDED_OVER:
        return Row(f"A fact {HANDED_OVER}", str(proposal.id), f"it waits for {HANDOVER_DAYS} days")
    named = subject.id if subject.about is About.THING else proposal.subject_name or f"the {subject.about}"
    note = f"{proposal.speaker_name or claim.speaker} in #{proposal.place.name or proposal.place.channel}"
    return Row(
        rows.stated(claim), f"{proposal.id}. {named} · {spaced(claim.key)}", f"{note}; {rows.reason(proposal.verdict)}"
    )


async def audit(call: Call) -> View:
    """List one trail, newest first."""
    trail, span, wanted = call.options.get("what", "writes"), pages.span(call), ListFilter(call.filter)
    if trail == "edits":
        edits = await call.memory.review.edits(call.viewer, wanted, **span)
        shown = [await edit_row(call, edit, actor) for edit, actor in edits]
        total = await call.memory.review.count_edits(call.viewer, wanted)
    else:
        outcome = Outcome.REJECTED if trail == "rejected" else None
        writes = await call.memory.review.writes(call.viewer, outcome, wanted, **span)
        shown = [write_row(call, write) for write in writes]
        total = await call.memory.review.count_writes(call.viewer, outcome, wanted)
    others = [Button(other.capitalize(), call.again(what=other, page=None)) for other in TRAILS if other != trail]
    return pages.page(
        call, f"{TRAILS[trail]}, newest first", shown, f"{TRAILS[trail]}: none yet.", *others, total=total
    )


def write_row(call: Call, proposal: Proposal) -> Row:
    """Show a write, with what caused it and what became of it."""
    row = rows.fact_row(call, proposal, _TRIGGERS[proposal.trigger], rows.outcome(proposal.verdict), named=True)
    return row if row.text else replace(row, text="(not kept)")


async def edit_row(call: Call, edit: Action, actor: str) -> Row:
    """Show who did what, and when."""
    person = f"of {await arguments.name_of(call, edit.person)}" if edit.person else ""
    # A shared fact that is gone has its speaker noted, and is not about them.
    if edit.detail.startswith("key:") and edit.detail.split(":")[2:3] not in ([], [About.PERSON]):
        person = ""
    text = " ".join(filter(None, [edit.action, await _detail(call, edit.detail), person]))
    when = f"{rows.day(call, edit.time)}, {edit.time.astimezone(call.person.timezone):%H:%M}"
    named = rows.called(call, edit.actor, "" if actor == edit.actor else actor)
    return Row(text, named if actor else "Someone now forgotten", when)


async def _detail(call: Call, detail: str) -> str:
    """The trail holds ids, which are named while they are stored and readable, and the names of erased facts."""
    kind, _, key = detail.partition(":")
    if kind == "channel":
        return rows.channel_called(call, key)
    if kind == "trusted":
        return rows.setting_channel(call, key)
    if kind == "group":
        return rows.group_called(call, key)
    if kind == "key":
        return _erased_fact(call, *key.split(":", 2))
    if kind not in ("fact", "write"):
        return detail
    load = call.memory.knowledge.version if kind == "fact" else call.memory.review.write
    if (stored := await load(call.viewer, int(key))) is None:
        return "an erased fact"
    claim = rows.claim_of(stored)
    return f"{spaced(claim.key)} of {rows.subject_of(call, stored)}" if claim.subject.shared else spaced(claim.key)


def _erased_fact(call: Call, key: str, about: str = "", subject: str = "") -> str:
    if about in ("", About.PERSON):
        return spaced(key) or "a fact"
    whose = {About.THING.value: subject, About.CHANNEL.value: rows.channel_called(call, subject)}
    return f"{spaced(key)} of {whose.get(about, 'the workspace')}"
