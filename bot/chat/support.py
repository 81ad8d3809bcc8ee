"""Support channels: a new question gets one answer if memory has a good one, and otherwise none."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from bot.chat import citations
from bot.chat.request import Answer, Recalls, Request
from bot.chat.style import Style
from bot.chat.turn import Turns
from bot.protocol.events import Incoming
from bot.protocol.platform import Platform, PlatformError
from bot.protocol.views import Button
from memory import Memory
from memory.errors import MnemobotError, UnreachableError
from memory.llm.model import Purpose
from memory.records.answers import QuestionState
from memory.records.entries import Role
from memory.records.policy import Mode
from memory.records.tools import Shape

log = logging.getLogger(__name__)

_TASK = """\
This is a support channel, and the last message was not addressed to you. You have no tools. You may answer a new \
question once, and only from what is stored, never from your own knowledge. People will act on your answer, and \
someone else will help if you keep quiet: so a wrong answer, a guess or a bare hint is worse than none. A stored line \
settles the question only if it is about the very same matter, person and version, and nothing newer contradicts it. \
A line on a similar matter does not, nor does someone asking the same. Prefer a marked solution, and say whose word \
you pass on."""


class SupportAnswer(Shape):
    """What to do about the last message."""

    is_new_question: bool = Field(
        description="It asks something or reports a problem. Not chat, thanks, an answer or a follow-up."
    )
    answer: str = Field(description="The answer from the stored lines, with their marks. Empty if they have none.")
    settles_it: bool = Field(description="Those lines state the answer to this very question.")


class SupportTurns:
    """Reads the messages that may open a question. It is the `TurnHandler` of a queue of their own."""

    def __init__(self, memory: Memory, platform: Platform, turns: Turns, style: Style) -> None:
        self._memory = memory
        self._platform = platform
        self._turns = turns
        self._style = style
        self._citations = citations.Citations(memory, platform)
        # Questions that a failure left unanswered.
        self.failed = 0

    async def prepare(self, burst: Sequence[Incoming], recalls: Recalls) -> None:
        """Nobody waits for the answer, so nothing is done ahead."""

    async def take(self, burst: Sequence[Incoming], recalls: Recalls) -> None:
        """Answer one person's question, or keep quiet. A failure keeps quiet too, and leaves it for the admins."""
        state: QuestionState | None = QuestionState.UNANSWERED
        # First, or a stop after the answer would leave them to be read as questions of their own.
        for addition in burst[1:]:
            await self._memory.support.settle(addition.place, addition.id, None)
        try:
            request = await self._turns.request(burst, recalls)
            if request and request.stored and request.policy.mode_of(burst[0].place, Mode.OFF) is Mode.SUPPORT:
                answer = await self._answer(replace(request, unprompted=True))
                if answer is None:
                    state = None
                elif answer.text:
                    await self._post(burst[0], request, answer)
        except UnreachableError:
            raise
        except MnemobotError as error:
            self.failed += 1
            log.warning("A question in channel %s is left unanswered: %s", burst[0].place.channel, error)
        await self._memory.support.settle(burst[0].place, burst[0].id, state)

    async def turn_away(self, message: Incoming) -> None:
        """Leave a question unanswered: it is too old, or the queue has no space."""
        await self._memory.support.settle(message.place, message.id, QuestionState.UNANSWERED)

    async def _answer(self, request: Request) -> Answer | None:
        """Return None if nothing is asked, and an answer without text if memory has no good one."""
        job = request.job(Purpose.REPLY)
        await self._memory.budgets.check(job)
        (system, *turns), used, budget = await self._style.prompt(request, self._platform.me.name, [])
        turns.insert(0, replace(system, text=f"{system.text}\n{_TASK}"))
        given = await self._memory.model.ask(job, turns, SupportAnswer, max_tokens=budget.reply)
        if not given.is_new_question:
            return None
        answer = Answer(given.answer if given.settles_it else "", used)
        await self._citations.add(request, answer)
        # The bot's own earlier word counts only once a person has marked it as a solution.
        cited = [source.entry for source in answer.cited]
        founded = any(entry.role is not Role.ASSISTANT for entry in cited)
        return answer if founded or await self._memory.support.any_solution([e.id for e in cited]) else Answer()

    async def _post(self, question: Incoming, request: Request, answer: Answer) -> None:
        # Before the post, so that a kill between the two loses an answer rather than repeats it.
        if not await self._memory.support.settle(question.place, question.id, QuestionState.ANSWERED):
            return
        # The answer replies to the message that opened the question, and not to what was added to it.
        first = replace(request, said=request.said[::-1])
        solved = Button("This solved it", f"do solved asked:{first.stored[-1].message_id}", "primary")
        try:
            async with self._platform.reply(question) as draft:
                posted = await draft.finish(answer.text, [solved, *citations.buttons(first, answer)])
        except PlatformError:
            await self._memory.support.unanswer(question.place, question.id)
            raise
        await self._turns.store(first, answer, posted)
