"""How stored things are worded in a list."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from bot.commands.base.call import Call
from bot.protocol.views import Button, Row, View
from bot.wording import spaced
from memory.records.entries import OPERATOR, Entry, Kind, Place, Visibility
from memory.records.facts import About, Change, Claim, Fact, Outcome, Proposal, Reason, Verdict
from memory.records.memos import Refusal
from memory.records.results import Cited

_HALF_A_DAY = timedelta(hours=12)
_KINDS = {Kind.BLOCK: "My persona or this channel's charter"}
_OUTCOMES = {
    Outcome.ACCEPTED: "saved",
    Outcome.CORROBORATED: "said again",
    Outcome.DUPLICATE: "known already",
    Outcome.WAITING: "waits for review",
    Outcome.REJECTED: "not saved",
}
# The stored reasons that do not speak for themselves.
_REASONS: dict[str, str] = {
    Reason.CREDENTIAL: "it holds a password or a key",
    Reason.SENSITIVE: "it is a private matter",
    Reason.ORDER: "it would change my rules",
    Reason.EMPTY: "I could not tell what to keep",
    Reason.NOT_A_PERSON: "no person said it",
    Reason.READ_BEFORE: "it came from an old message",
    Reason.UNASKED: "nobody asked me to remember it",
    Reason.NOT_SAID: "the message does not say so",
    Reason.PASTED: "it was quoted from elsewhere",
    Reason.PASSING: "it will not hold for long",
    Reason.HEARSAY: "it is about someone else",
    Reason.UNKNOWN_PERSON: "I could not tell which member was meant",
    Reason.OUT_OF_SIGHT: "the member whom it is about cannot read that channel",
    Reason.NO_REPORTS: "that member wants no notes from others",
    Reason.OWN_WORD: "that member has said otherwise",
    Reason.NOTHING_TO_END: "I held no such value",
    Reason.DOUBTFUL: "it did not sound certain",
    Refusal.MODELS_WORDING: "the words are mine, and need a yes",
    "nothing to retract": "I held no such value",
    "already put to a person": "it was put to an admin before, or taken back",
    "already stored": "",
}
_MARKUP = re.compile(r"[\\`*\[\]<>~|]|(?<![^\W_])_|_(?![^\W_])|^[#+-]")


def day(call: Call, time: datetime) -> str:
    """Write a date in the caller's time zone."""
    local = time.astimezone(call.person.timezone)
    return f"{local.day} {local:%b %Y}"


def where(call: Call, place: Place) -> str:
    """Name a place that the viewer can read, or in which they stated something about themselves."""
    if place.workspace != call.place.workspace:
        return "another workspace"
    if place.visibility is Visibility.DM:
        return "your DM"
    if not is_readable(call, place):
        return "another channel"
    return f"{'a thread of ' if place.thread else ''}{channel_called(call, place.channel)}"


def is_readable(call: Call, place: Place) -> bool:
    """Tell whether the viewer can read the channel of something that they are shown. A DM is then their own."""
    in_sight = place.channel in call.channels or place.visibility is Visibility.DM
    return in_sight and place.workspace == call.place.workspace


def channel_called(call: Call, channel: str, otherwise: str = "a channel") -> str:
    """Name a channel, if the viewer can read it."""
    if channel in call.channels:
        return f"#{call.channels[channel]}"
    return "this DM" if channel == call.place.channel else otherwise


def setting_channel(call: Call, channel: str) -> str:
    """Name the channel of a setting, of which nothing may be stored yet. Where there is no platform, its id does."""
    return channel_called(call, channel, f"#{channel}" if call.viewer.audience is None else "a channel or category")


def group_called(call: Call, group: str) -> str:
    """Name a role or user group. Where there is no platform, its id does."""
    name = call.groups.get(group, group if call.viewer.audience is None else "")
    return f"@{name}" if name else "a role that is gone"


def learned(call: Call, fact: Fact) -> str:
    """Say when a fact was learned, if that was not on the day from which it holds."""
    then = day(call, fact.learned)
    return "" if then == day(call, fact.claim.time) else f"learned {then}"


def reach(place: Place) -> str:
    """Say where something stated in a place will be used."""
    if place.visibility is Visibility.DM:
        return "It was said in a DM, so I use it only where you alone see the answer."
    named = "this thread" if place.private_thread else f"#{place.name or place.channel}"
    return f"I use it only where everyone can read {named}."


def subject_of(call: Call, stored: Fact | Proposal) -> str:
    """Name whom or what a fact is about."""
    subject = claim_of(stored).subject
    if subject.about is About.PERSON:
        return called(call, subject.id, stored.subject_name)
    if subject.about is About.CHANNEL:
        return channel_called(call, subject.id)
    return "the workspace" if subject.about is About.WORKSPACE else subject.id


def called(call: Call, person: str, name: str) -> str:
    """Give a person's name. Only where there is no platform, as in a terminal, does an id do for one."""
    return name or (person if call.viewer.audience is None or person == OPERATOR else "a member")


def reason(verdict: Verdict) -> str:
    """Say in everyday words why a claim waits, or was not saved."""
    return _REASONS.get(verdict.reason, verdict.reason)


def outcome(verdict: Verdict) -> str:
    """Say what became of a claim, and why."""
    return ": ".join(filter(None, [_OUTCOMES[verdict.outcome], reason(verdict)]))


def claim_of(stored: Fact | Proposal) -> Claim:
    """Return what a fact or a proposal claims."""
    return stored.claim if isinstance(stored, Fact) else stored.verdict.claim


def stated(claim: Claim) -> str:
    """Write a claim's value, or the end of one."""
    return f"no longer {claim.value or 'holds'}" if claim.change is Change.RETRACT else claim.value


def fact_row(call: Call, stored: Fact | Proposal, *notes: str, named: bool, buttons: tuple[Button, ...] = ()) -> Row:
    """Show a fact with who stated it, where and when. If `named`, its label says what it is about."""
    claim = claim_of(stored)
    speaker = called(call, claim.speaker, stored.speaker_name)
    origin = f"{speaker} in {where(call, stored.place)}, {day(call, claim.time)}"
    if isinstance(stored, Fact) and stored.everywhere:
        origin = f"{speaker}, for use everywhere, {day(call, claim.time)}"
    origin += ", via an agent" * (isinstance(stored, Fact) and stored.by_agent)
    origin = f"reported by {origin}" if claim.is_report else origin
    # Both are midnights in the speaker's zone, so noon names the same day in most others.
    since = f"from {day(call, claim.since + _HALF_A_DAY)}" if claim.since else ""
    until = f"until {day(call, claim.until - _HALF_A_DAY)}" if claim.until else ""
    locked = "locked" if isinstance(stored, Fact) and stored.locked else ""
    label = " · ".join(filter(None, [subject_of(call, stored) if named else "", spaced(claim.key)]))
    link = link_to(call, stored.place, claim.evidence[0].message_id) if claim.evidence else None
    return Row(stated(claim), label, "; ".join(filter(None, [origin, since, until, locked, *notes])), link, buttons)


def entry_row(call: Call, entry: Entry, source: Entry | None = None, buttons: tuple[Button, ...] = ()) -> Row:
    """Show a message, or any other record with a link to the `source` message from which it came."""
    label = called(call, entry.author, entry.author_name) + " (via an agent)" * entry.by_agent
    if entry.kind is not Kind.MESSAGE:
        label = _KINDS.get(entry.kind, entry.kind.capitalize())
    linked = source or entry
    link = link_to(call, linked.place, linked.message_id)
    return Row(
        " ".join(entry.text.split()), label, f"{where(call, entry.place)}, {day(call, entry.time)}", link, buttons
    )


def numbered(row: Row, number: int) -> Row:
    """Give a row the number by which a typed command names it."""
    return replace(row, label=f"{number}. {row.label}")


def cited_row(call: Call, cited: Fact | Cited) -> Row:
    """Show a record of any kind."""
    return fact_row(call, cited, named=True) if isinstance(cited, Fact) else entry_row(call, cited.entry, cited.source)


def link_to(call: Call, place: Place, message_id: str) -> str | None:
    """Return a message's address, if it is on the caller's platform."""
    here = place.workspace == call.place.workspace or place.platform == call.platform.name
    return call.platform.link(place, message_id) if message_id and here else None


def messages_behind(sources: Iterable[Fact | Cited]) -> Iterator[tuple[Place, str]]:
    """Give the place and id of the message from which each of some records came, where there is one."""
    for each in sources:
        if isinstance(each, Fact):
            yield from ((each.place, item.message_id) for item in each.claim.evidence[:1])
        elif each.source:
            yield each.source.place, each.source.message_id


def literal(text: str) -> str:
    """Put people's words on one line, where they can be no markup."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def rendered(view: View) -> str:
    """Write a view's text and rows. Buttons are left out."""
    return view.text if view.markdown else "\n".join([literal(view.text), *map(_item, view.rows)])


def _item(row: Row) -> str:
    label = f"**{literal(row.label)}**: " if row.label else ""
    notes = "; ".join(filter(None, [literal(row.note), f"[source]({row.link})" if row.link else ""]))
    return f"- {label}{literal(row.text)}" + (f" ({notes})" if notes else "")
