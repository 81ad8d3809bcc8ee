"""Whom or what a model's name for a subject stands for."""

import re
from collections.abc import Collection, Mapping
from datetime import datetime

from memory.recall.links import Links, is_alias
from memory.records.audience import Scope
from memory.records.entries import Place
from memory.records.facts import MAX_NAME_CHARS, About, Subject
from memory.records.tools import ME
from memory.store import links, people
from memory.store.database import Db
from memory.text.escaping import Labels

# "Bo's leave" is about Bo.
_POSSESSIVE = re.compile(r"['’]s .*")


def resolve(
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
