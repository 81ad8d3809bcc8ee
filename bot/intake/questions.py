"""Which messages of a support channel are read as questions, and when."""

from datetime import timedelta

from bot.chat.support import SupportTurns
from bot.intake.queue import TurnQueue
from bot.protocol.events import Incoming
from memory import Memory
from memory.records.entries import Role

# People often add a line or a screenshot to their question, so it waits this many times as long as other messages.
PAUSES = 5
# A thread that begins with no message gets its question within this time.
_OPENED_WITHIN = timedelta(hours=1)


class Questions:
    """They have a queue of their own, so that they never hold up someone who has addressed the bot."""

    def __init__(self, memory: Memory, turns: SupportTurns, queue: TurnQueue) -> None:
        self._memory = memory
        self.turns = turns
        self.queue = queue

    async def take(self, message: Incoming, *, answer: bool) -> None:
        """Take a message that has just been stored. One that is too old to `answer` is only listed."""
        adds = message.role is Role.PERSON and self.queue.continues_burst(message)
        if adds or (await self._begins(message) and await self._memory.support.note(message.place, message.id)):
            if answer:
                self.queue.submit(message, tracked=not adds)
            else:
                await self.turns.turn_away(message)

    async def _begins(self, message: Incoming) -> bool:
        """Tell whether a message begins something: a forum's post, a thread, or an exchange in a channel."""
        place, thread, log = message.place, message.thread, self._memory.messages
        if message.role is not Role.PERSON or message.reply_to:
            return False
        if place.thread in ("", message.id):
            return True
        if thread is None or thread.is_post or thread.owner != message.author.id:
            return False
        begun = await log.find(place, place.thread) or await log.last_before(place, message.time)
        return not begun and message.time - thread.began < _OPENED_WITHIN
