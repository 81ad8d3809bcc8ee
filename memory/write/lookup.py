"""Gathering what the reader is shown, and what the gate must know, from the store, the index and the platform."""

import asyncio
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Protocol

from memory.clock import Clock
from memory.recall.links import Links, is_alias
from memory.recall.recaller import Recaller
from memory.records.audience import Scope
from memory.records.entries import Audience, Entry, Place, Role, Viewer, Visibility
from memory.records.facts import MAX_NAME_CHARS, About, Subject, Verdict
from memory.records.tools import ME, ToolRequest
from memory.store import facts, links, people, places
from memory.store.database import Database, Db
from memory.text.escaping import Labels
from memory.write.background import Background, in_force, load_minimal, messages_before, with_found
from memory.write.proposals import GateContext

# With more facts than this at hand, a search says which matter most.
FEW_FACTS = 40
NOTE_HOSTS_EVERY = timedelta(seconds=10)
# "Bo's leave" is about Bo.
_POSSESSIVE = re.compile(r"['’]s .*")


class Host(Protocol):
    """A platform that is being served, as background writes see it."""

    def serves(self, workspace: str) -> bool:
        """Tell whether this process is connected for a workspace."""

    async def audience(self, place: Place) -> Audience | None:
        """Prove what everyone in a place can read."""

    async def can_read(self, place: Place, person: str) -> bool | None:
        """Prove that a member can read a place. None if the platform has no permissions."""

    async def signalled(
        self, message: Entry, results: Sequence[Verdict], requests: Sequence[ToolRequest], *, asked: bool
    ) -> None:
        """Hear what the signal made of a message, whose author may have `asked` for a fact, and do its requests."""


class Lookup:
    """Reads, and changes no memory."""

    def __init__(self, db: Database, recaller: Recaller, clock: Clock) -> None:
        self._db = db
        self._recaller = recaller
        self._clock = clock
        # By platform name.
        self.hosts: dict[str, Host] = {}

    async def where(self, place: Place) -> Viewer:
        """Return everyone in a place, as a viewer."""
        host = self.hosts.get(place.platform)
        return Viewer(place, "", audience=await host.audience(place) if host else None)

    async def elsewhere(self, workspaces: Callable[[Db], Mapping[str, str]]) -> set[str]:
        """Pick, from workspaces with their platforms, those whose background work is left to other processes.

        Only one that is connected for a workspace can prove its audiences. If none serves its platform, any will do.
        """
        if not self._db.processes.is_shared:
            return set()
        found, hosts = await self._db.read(workspaces), self.hosts
        others = {each for each in set(found.values()) - hosts.keys() if await self._db.processes.total(_hosted(each))}
        return {name for name, on in found.items() if on in others or (on in hosts and not hosts[on].serves(name))}

    async def note_hosts(self) -> None:
        """Tell the other processes, for a while, which platforms this one serves."""
        for platform in list(self.hosts):
            await self._db.processes.add(_hosted(platform), 1, 3 * NOTE_HOSTS_EVERY)

    async def turn(self, viewer: Viewer, said: Sequence[Entry], labels: Labels) -> Background:
        """Load the background of one person's present messages, whose prompt has given people these labels."""

        def load(db: Db) -> Background:
            earlier = messages_before(db, said[0])
            return load_minimal(db, viewer, [*earlier, *said], frozenset(one.id for one in earlier), self._clock())

        return replace(await self._db.read(load), labels=labels)

    async def searched(self, background: Background) -> Background:
        """Add the facts that a search finds for the new messages, unless all that there are can be shown."""
        if background.complete and len(background.known) <= FEW_FACTS:
            return background
        new = [one for one in background.messages if one.id not in background.old and one.role is Role.PERSON]
        found = await self._recaller.facts_like(await self._db.read(places.scope, background.where), new)
        return await self._db.search(with_found, background, found, self._clock())

    async def gate_context(self, background: Background, names: Collection[str]) -> GateContext:
        """Find the subjects that a model named, what holds of them, and which of those who are people can read here."""
        context = await self._db.read(_gate_context, background, names, self._clock())
        speakers = {message.author for message in background.messages}
        named = {subject for found in context.subjects.values() for subject in found}
        named |= {
            fact.claim.subject for fact in context.held if fact.claim.is_report and fact.claim.speaker in speakers
        }
        people = sorted(subject.id for subject in named if subject.id and not subject.shared)
        proofs = await asyncio.gather(*(self._can_read(background.where.place, person, speakers) for person in people))
        return replace(
            context, readers=frozenset(person for person, proved in zip(people, proofs, strict=True) if proved)
        )

    async def _can_read(self, place: Place, person: str, speakers: Collection[str]) -> bool:
        if person in speakers or place.visibility is Visibility.DM:
            return person in speakers
        host = self.hosts.get(place.platform)
        proved = await host.can_read(place, person) if host else None
        return place.visibility is Visibility.PUBLIC and not place.private_thread if proved is None else proved


def _hosted(platform: str) -> str:
    return f"hosted {platform}"


def _gate_context(db: Db, background: Background, names: Collection[str], now: datetime) -> GateContext:
    scope = places.scope(db, background.where)
    named = _resolve(db, scope, background.where.place, names, background.labels, now)
    speakers = (Subject(About.PERSON, message.author) for message in background.messages if message.role is Role.PERSON)
    versions = facts.of_subjects(db, scope, [*speakers, *(subject for found in named.values() for subject in found)])
    held = {fact.id: fact for fact in (*in_force(versions, background.messages[-1].time, now), *background.known)}
    return GateContext(
        background.messages, background.old, list(held.values()), named, learn_unasked=background.policy.learn_unasked
    )


def _resolve(
    db: Db, scope: Scope, place: Place, written: Collection[str], labels: Labels, now: datetime
) -> Mapping[str, list[Subject]]:
    """Give each name its subject, followed by the same thing under its other names. `ME` is left to the gate."""
    graph = Links(db, scope, now)
    return {name: _subjects(db, scope, graph, place, name, labels) for name in written if name != ME}


def _subjects(db: Db, scope: Scope, graph: Links, place: Place, written: str, labels: Labels) -> list[Subject]:
    name = (
        " ".join("".join(filter(str.isprintable, " ".join(written.casefold().split()))).split())
        .strip('"')
        .removeprefix("the ")[:MAX_NAME_CHARS]
    )
    if name in (About.CHANNEL, "", f"#{place.name.casefold()}", f"#{place.channel.casefold()}"):
        return [Subject(About.CHANNEL, place.channel)]
    if name == About.WORKSPACE:
        return [Subject(About.WORKSPACE, place.workspace)]
    person = labels.person(name) or next(
        (one for one in labels if one.casefold() == name.strip("<@>").removeprefix("user:")), None
    )
    if name.startswith("@"):
        called = [person] if person else _called(graph, name)
        return [Subject(About.PERSON, called[0])] if len(called) == 1 else []
    thing = Subject(About.THING, name)
    # The name that the others were given as aliases of, or else the oldest.
    held = sorted(
        (subject for subject in graph.same_as(thing) if graph.versions(subject)),
        key=lambda subject: (not any(map(is_alias, graph.versions(subject))), graph.versions(subject)[0].id),
    )
    if held:
        return held
    # Calling a member a thing must not get around the rule on who may speak of them.
    owner = _POSSESSIVE.sub("", written.strip())
    person = person or labels.person(owner)
    members = [person] if person else _members_named(db, scope, owner)
    return [Subject(About.PERSON, members[0] if len(members) == 1 else "")] if members else [thing]


def _called(graph: Links, name: str) -> list[str]:
    (named,) = graph.named_in([name])
    return list(dict.fromkeys(one.subject.id for one in named if not one.subject.shared))


def _members_named(db: Db, scope: Scope, name: str) -> list[str]:
    called = links.people_called(db, scope, name.split()[:1])
    bearers = {one for one, own in called if own.casefold() == name.casefold() and people.known(db, scope, one, own)}
    return sorted(bearers)
