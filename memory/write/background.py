"""What is known already where some messages were said, as far as it may bear on them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from memory.recall.links import Links
from memory.records.audience import Scope
from memory.records.entries import Entry, Kind, Role, Viewer
from memory.records.facts import About, Fact, Subject, holding, upcoming
from memory.records.memos import COMMITMENTS, Memo, standing
from memory.records.policy import Policy
from memory.store import facts, links, memos, messages, places
from memory.store.database import Db
from memory.store.subjects import newest
from memory.text.escaping import Labels
from memory.text.times.zones import zone_named

CONTEXT_MESSAGES = 6
# People go on about a thing without naming it again.
RECENT_VERSIONS = 40
MAX_MEMOS = 12


@dataclass(frozen=True)
class Background:
    """Some messages, and what guides their reading. It proves nothing."""

    # Everyone in their place.
    where: Viewer
    policy: Policy
    # Oldest first, each in its author's time zone.
    messages: Sequence[Entry]
    # Those whose facts were looked for before.
    old: frozenset[int] = frozenset()
    # Held facts, those that matter most first.
    known: Sequence[Fact] = ()
    # No readable shared fact is left out of `known`.
    complete: bool = True
    charter: str = ""
    # The last speaker's reminders and instructions.
    memos: Sequence[Memo] = ()
    labels: Labels = field(default_factory=Labels)


def load_minimal(db: Db, where: Viewer, said: Sequence[Entry], old: frozenset[int], now: datetime) -> Background:
    """Load only the policy, and put each message in its author's time zone."""
    people = {message.author: message.author_name for message in said if message.role is Role.PERSON}
    zones = _zones(db, places.scope(db, where), people, now)
    offsets = {one: timezone(timedelta(seconds=at)) for one, at in messages.offsets(db, [m.id for m in said]).items()}
    local = [replace(one, time=one.time.astimezone(zones.get(one.author) or offsets.get(one.id, UTC))) for one in said]
    return Background(where, places.policy(db, where.place.workspace), local, old, labels=Labels(people))


def load_full(
    db: Db, where: Viewer, said: Sequence[Entry], old: frozenset[int], now: datetime, most: int
) -> Background:
    """Load the charter too, and the facts about the speakers, the place, and the things named or lately spoken of.

    Of one subject, only about the `most` newest are loaded.
    """
    background, scope, place = load_minimal(db, where, said, old, now), places.scope(db, where), where.place
    recent = links.latest_things(db, scope, RECENT_VERSIONS)
    subjects = []
    if recent:
        (named,) = Links(db, scope, now).named_in([" ".join(message.text for message in said)], people=False)
        subjects += [one.subject for one in named]
    subjects += [Subject(About.PERSON, message.author) for message in reversed(said) if message.role is Role.PERSON]
    subjects += [Subject(About.CHANNEL, place.channel), Subject(About.WORKSPACE, place.workspace)]
    subjects += [Subject(About.THING, thing) for thing in recent]
    order = {subject: at for at, subject in enumerate(dict.fromkeys(subjects))}
    known = in_force(newest(db, scope, order, most), said[-1].time, now)
    known.sort(key=lambda fact: (order[fact.claim.subject], -fact.claim.time.timestamp()))
    blocks = standing(memos.applying(db, scope, where, [Kind.BLOCK]), now)
    charter = next((memo.entry.text for memo in blocks if memo.about is About.CHANNEL), "")
    return replace(background, known=known, complete=len(recent) < RECENT_VERSIONS, charter=charter)


def load_around(db: Db, where: Viewer, message: Entry, now: datetime, most: int) -> Background:
    """Load the background of one message, after those just before it."""
    earlier = messages_before(db, message)
    background = load_full(db, where, [*earlier, message], frozenset(one.id for one in earlier), now, most)
    kinds = [Kind.INSTRUCTION, Kind.LESSON, *COMMITMENTS]
    own = memos.applying(db, places.scope(db, where), replace(where, user=message.author), kinds)
    return replace(background, memos=standing(own, now)[-MAX_MEMOS:])


def messages_before(db: Db, message: Entry) -> list[Entry]:
    """Load the messages just before one, and the one that it replies to."""
    latest = messages.latest(db, message.conversation, limit=CONTEXT_MESSAGES, before=message.time)
    place = message.place
    answered = messages.find(db, place.workspace, place.channel, [message.reply_to]) if message.reply_to else []
    further = [one for one in answered if one.text and one.place.thread in ("", place.thread) and one not in latest]
    return [one for one in (*further, *latest) if one.id != message.id]


def with_found(db: Db, background: Background, found: Collection[int], now: datetime) -> Background:
    """Put first the facts that a search found, each with its key's other values."""
    speakers = {message.author for message in background.messages}
    here = Subject(About.CHANNEL, background.where.place.channel)
    versions = facts.alike(db, places.scope(db, background.where), found)
    bearing = [
        fact
        for fact in in_force(versions, background.messages[-1].time, now)
        if (subject := fact.claim.subject).about is not About.CHANNEL or subject == here
        if subject.shared or subject.id in speakers or fact.claim.speaker in speakers
    ]
    ranks = {record: rank for rank, record in enumerate(found)}
    bearing.sort(key=lambda fact: ranks.get(fact.id, len(ranks)))
    return replace(background, known=list({fact.id: fact for fact in (*bearing, *background.known)}.values()))


def in_force(versions: Sequence[Fact], said: datetime, now: datetime) -> list[Fact]:
    """List the values that held or were announced when something was said, and those that do now."""
    times = {said, max(said, now)}
    values = (fact for time in sorted(times) for find in (holding, upcoming) for fact in find(versions, now=time))
    return list({fact.id: fact for fact in values}.values())


def _zones(db: Db, scope: Scope, people: Iterable[str], now: datetime) -> Mapping[str, tzinfo | None]:
    versions = facts.of_subjects(db, scope, [Subject(About.PERSON, person) for person in people], "timezone")
    own = [fact for fact in holding(versions, now=now) if not fact.claim.is_report]
    return {fact.claim.subject.id: zone_named(fact.claim.value) for fact in own}
