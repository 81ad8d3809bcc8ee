"""The servers that a member may ask about from their DM."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from bot.protocol.communities import Communities
from bot.protocol.platform import Platform
from memory import Memory
from memory.errors import MnemobotError, NotEntitledError
from memory.records.entries import Viewer
from memory.text.escaping import plain_name

# Each costs a request at every question. Those where the member has written come first.
MOST_SERVERS = 10


async def proved(memory: Memory, platform: Platform, viewer: Viewer) -> dict[str, Viewer]:
    """Return, by each server's name, the viewer who reads what the member can read there now."""
    if not isinstance(platform, Communities):
        return {}
    workspaces = (await memory.reach.communities(viewer))[:MOST_SERVERS]
    proofs = await asyncio.gather(*(platform.membership(workspace, viewer.user) for workspace in workspaces))
    found: dict[str, Viewer] = {}
    # By id, so that namesakes keep their numbers from one question to the next.
    for workspace, member in sorted(zip(workspaces, proofs, strict=True), key=lambda pair: pair[0]):
        if member is None:
            continue
        name = label = plain_name(member.name)
        number = 1
        while label.casefold() in map(str.casefold, found):
            number += 1
            label = f"{name} {number}"
        with suppress(NotEntitledError):
            found[label] = await memory.reach.visitor(viewer, workspace, label, member.audience)
    return found


def named(servers: Mapping[str, Viewer], name: str) -> Viewer:
    """Pick a server by its name, or by a part that only one has."""
    if not servers:
        raise MnemobotError(
            "You can ask about a server only in a DM with me, as its member, and once its admins have turned on "
            "dm-questions. In the server itself, /memory ask needs no server."
        )
    wanted = plain_name(name).casefold()
    found = [each for each in servers if each.casefold() == wanted] or [
        each for each in servers if wanted in each.casefold()
    ]
    if len(found) != 1:
        raise MnemobotError(f"Name one of these servers: {', '.join(servers)}.")
    return servers[found[0]]
