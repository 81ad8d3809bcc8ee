"""What people see in a thread, which the log may lack: its title, its head, and posts that were not stored."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.chat.access import Access
from bot.protocol.events import Incoming, Thread
from bot.protocol.platform import Platform, PlatformError
from memory import Memory
from memory.records.entries import Entry, Message, Place, Role
from memory.text.passages import MASK
from memory.text.secrets import storable

log = logging.getLogger(__name__)

THREAD_MESSAGES = 50
EARLIER = "the earlier messages of this thread"


@dataclass(frozen=True)
class ThreadView:
    """A thread before one of its messages. Outside a thread it is empty."""

    earlier: Sequence[Entry] = ()
    # The message that began it, as the platform has it and as a prompt may hold it.
    head: tuple[Incoming, Entry] | None = None
    title: str = ""
    guidelines: str = ""
    unread: Sequence[str] = ()
    # The bot has spoken here, and so has said what it cannot read of the head.
    answered: bool = False


class Threads:
    """Reads a thread at every turn, since not even a listening bot stores an app's posts, or any picture."""

    def __init__(self, memory: Memory, platform: Platform, access: Access) -> None:
        self._memory = memory
        self._platform = platform
        self._access = access

    async def before(self, message: Incoming) -> ThreadView:
        """Read the thread that a message is in."""
        if not message.place.thread:
            return ThreadView()
        view = await self._messages_before(message) if message.id != message.place.thread else ThreadView()
        if (thread := message.thread) is None:
            return view
        tags = f" [tags: {', '.join(thread.tags)}]" if thread.tags else ""
        title = await self._title(message.place, thread) + tags
        return replace(view, title=title.strip(), guidelines=storable(thread.guidelines))

    async def _title(self, place: Place, thread: Thread) -> str:
        """A title is its author's words, so it is withheld as their messages are, and once they are masked in it."""
        message_id = place.thread if thread.is_post else f"title of {place.thread}"
        title = storable(thread.title)
        held = await self._memory.messages.as_entries([Message(place, message_id, thread.owner, thread.began, title)])
        return title if held and (title in held[0].text or MASK not in held[0].text) else ""

    async def _messages_before(self, message: Incoming) -> ThreadView:
        place = message.place
        if not self._platform.can_overhear:
            return await self._hidden(place)
        try:
            history = await self._platform.history(place, after=None, limit=THREAD_MESSAGES)
        except PlatformError as error:
            log.warning("Could not read thread %s: %s", place.thread, error)
            history = []
        # A history that is closed to the bot may look empty, though the message itself is in it.
        if not history:
            return ThreadView(unread=[EARLIER])
        earlier = {each.id: replace(each, addressed=False) for each in history if each.time <= message.time}
        earlier.pop(message.id, None)
        if (await self._access.mode(place)).overhears and not await self._memory.messages.partner(place):
            people = [each.stored() for each in earlier.values() if each.role is Role.PERSON]
            await self._memory.messages.add([each for each in people if each.text], live=True)
        entries = await self._memory.messages.as_entries([each.stored() for each in earlier.values()])
        start, fresh = await self._memory.messages.window_start(place)
        head = next((entry for entry in entries if entry.message_id == place.thread and not fresh), None)
        return ThreadView(
            [entry for entry in entries if entry.time.timestamp() >= start],
            (earlier[place.thread], head) if head else None,
            answered=any(each.role is Role.ASSISTANT and each.id != place.thread for each in history),
        )

    async def _hidden(self, place: Place) -> ThreadView:
        """Say once that the platform hides a thread from the bot, unless the bot has been in it from its start."""
        known = (await self._memory.messages.session(place)).turns
        return ThreadView(unread=[] if any(turn.role is Role.ASSISTANT for turn in known) else [EARLIER])
