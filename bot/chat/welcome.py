"""The offer, made once in each new workspace, to be set up by an admin."""

import logging
from datetime import datetime

from bot.protocol.platform import Platform, PlatformError
from bot.protocol.views import FORM_PREFIX, Button
from memory import Memory
from memory.records.entries import Place

log = logging.getLogger(__name__)

SET_UP = Button("Admins: set me up", f"{FORM_PREFIX}welcome", "primary")
GREETING = (
    "Hello! I answer questions from what this community has said, with links to the sources. "
    "For now I store only what is said to me.\n"
    "An admin can set me up in two minutes: where I listen, whom I trust, and whether I learn the history. "
    "`/memory help` is for everyone."
)


async def greet(memory: Memory, platform: Platform, place: Place, joined: datetime) -> None:
    """Make the offer in a channel, unless its workspace has had it. If the post fails, the next start tries again."""
    if not await memory.welcomes.claim(place, joined):
        return
    try:
        await platform.post(place, GREETING, buttons=(SET_UP,))
    except PlatformError as error:
        log.warning("Could not say hello in channel %s, so run /memory-admin welcome: %s", place.channel, error)
        await memory.welcomes.release(place.workspace)
