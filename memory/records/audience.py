"""The audience rule: what was said in A may be used in B only if everyone who can read B can read A."""

from collections.abc import Sequence
from dataclasses import dataclass

from memory.records.entries import Viewer, Visibility

# An import may narrow a channel's audience, but only its platform may widen it.
_WIDEST_FIRST = [Visibility.PUBLIC, Visibility.PRIVATE, Visibility.ISOLATED, Visibility.DM]


@dataclass(frozen=True)
class StoredChannel:
    """The unit of audience: a channel with its public threads, or, if `thread` is set, one private thread."""

    id: int
    channel: str
    thread: str
    visibility: Visibility
    owner: str | None


@dataclass(frozen=True)
class Scope:
    """What one viewer may be shown, in the store's own ids. Every query that serves a viewer takes one."""

    # 0 where nothing is stored yet.
    workspace: int
    conversation: int
    # The ids of the readable `StoredChannel`s.
    channels: frozenset[int]
    # No channel of the workspace is withheld.
    whole: bool
    # Set if one person alone sees the answer: they may also see what they stated about themselves in the workspace.
    own: str = ""
    # They are in their own DM, so that goes for every workspace.
    at_home: bool = False
    # The `StoredChannel`s that admins have isolated. Not even what `own` stated leaves them.
    isolated: frozenset[int] = frozenset()
    # The facts that members have chosen to have used everywhere may be shown.
    everywhere: bool = False


def scope_of(
    viewer: Viewer,
    channels: Sequence[StoredChannel],
    workspace: int,
    conversation: int,
    isolated: frozenset[int] = frozenset(),
) -> Scope:
    """Work out which of a workspace's channels a viewer may be shown."""
    here = next((stored for stored in channels if stored.channel == viewer.place.channel and not stored.thread), None)
    visibility = viewer.place.visibility or (here.visibility if here else Visibility.PUBLIC)
    at_home = visibility is Visibility.DM and (here is None or here.owner in (None, viewer.user))
    alone = viewer.alone or at_home
    readable = frozenset(
        stored.id
        for stored in channels
        if (stored.id not in isolated or stored.channel == viewer.place.channel)
        and _readable(stored, viewer, visibility, alone=alone)
    )
    whole, own = len(readable) == len(channels), viewer.user if alone else ""
    everywhere = alone or visibility is not Visibility.ISOLATED
    return Scope(
        workspace, conversation, readable, whole, own, at_home and not viewer.one_workspace, isolated, everywhere
    )


def _readable(stored: StoredChannel, viewer: Viewer, here: Visibility, *, alone: bool) -> bool:
    # Whoever is in a thread can read its channel.
    if stored.channel == viewer.place.channel and stored.thread in ("", viewer.place.thread):
        return True
    if stored.visibility is Visibility.DM:
        return alone and stored.owner == viewer.user
    if viewer.audience is not None:
        if stored.thread:
            return stored.thread in viewer.audience.private_threads
        return stored.channel in viewer.audience.channels
    return stored.visibility is Visibility.PUBLIC and not stored.thread and here is not Visibility.ISOLATED


def narrower(one: Visibility, other: Visibility) -> Visibility:
    """Return the visibility that shows less."""
    return max(one, other, key=_WIDEST_FIRST.index)
