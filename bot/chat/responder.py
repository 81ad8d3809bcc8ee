"""Writing one reply with the model."""

import json
from collections.abc import Callable, Sequence
from contextlib import aclosing

from bot.chat import plain_words, prompt, scene, tools
from bot.chat.access import Access
from bot.chat.budget import Budget, budget_for, clip
from bot.chat.request import Answer, Request
from bot.protocol.events import Caller
from bot.protocol.platform import Platform
from memory import Memory
from memory.llm.model import ChatModel, Job, ModelError, PromptTooLongError, Purpose, ToolCall, Turn, count_tokens
from memory.log import storable
from memory.records import Entry, Kind

# Rounds of tool calls before the model must answer.
MAX_ROUNDS = 4
MAX_CALLS_PER_ROUND = 8
SHRINK_ATTEMPTS = 3


class Responder:
    """Turns a request into an answer. It posts nothing."""

    def __init__(self, memory: Memory, model: ChatModel, platform: Platform, access: Access) -> None:
        self._memory = memory
        self._model = model
        self._platform = platform
        self._access = access

    async def privately(self, caller: Caller, question: str, *, shared: bool = False) -> str:
        """Answer from all that the caller can read or, if it will be `shared`, that the place can. Nothing is kept."""
        place, person = caller.place, caller.person
        said = Entry(0, Kind.MESSAGE, 0, place, self._memory.clock(), storable(question), person.id, person.name)
        viewer = await self._access.viewer(place, person, alone=not shared)
        request = Request(viewer, person, await self._memory.workspaces.policy(place.workspace), [said])
        return (await self.answer(request, lambda _: None)).text

    async def answer(self, request: Request, show: Callable[[str], None]) -> Answer:
        """Write the reply, showing its text as it grows."""
        if plain := await plain_words.answer(self._memory, request, small_model=self._model.small):
            return plain
        # Before any recall, so that asking on past a limit costs next to nothing.
        await self._memory.meter.check(_job(request))
        answer = Answer()
        for attempts_left in reversed(range(SHRINK_ATTEMPTS)):
            try:
                await self._write(request, answer, show)
                break
            except PromptTooLongError:
                if not attempts_left:
                    raise
        if not answer.text and not answer.verdicts:
            raise ModelError("The model answered with no text: check that it is a chat model.")
        if not answer.text or (answer.verdicts and not any(verdict.kept for verdict in answer.verdicts)):
            answer.text = f"{answer.text}\n\n{tools.receipt(answer.verdicts[-1])}".strip()
        return answer

    async def _write(self, request: Request, answer: Answer, show: Callable[[str], None]) -> None:
        brief = self._model.small
        abilities = [] if brief else tools.abilities_for(request)
        persona = request.policy.persona and clip(request.policy.persona, self._model.context_tokens // 8)
        system = prompt.system_prompt(self._platform.me.name, persona, request.viewer.place, brief=brief)
        budget = budget_for(self._model, count_tokens(system) + _tokens_of(abilities))
        gathered, used = await scene.gather(self._memory, request, budget)
        answer.text, answer.used = "", used
        turns = prompt.turns_of(system, gathered, brief=brief)
        for rounds_left in reversed(range(MAX_ROUNDS + 1)):
            before = answer.text
            text, calls = await self._round(request, turns, abilities if rounds_left else [], budget, before, show)
            answer.text = _joined(before, text)
            if not calls or not rounds_left:
                return
            turns.append(Turn("assistant", text, calls=calls))
            for call in calls:
                result = await tools.perform(abilities, tools.Use(self._memory, request, answer, call))
                turns.append(Turn("tool", result, answers_call=call.id))
            # What the model said along with a refused call may claim that it worked.
            if not all(verdict.kept for verdict in answer.verdicts):
                answer.text = before

    async def _round(
        self,
        request: Request,
        turns: Sequence[Turn],
        abilities: Sequence[tools.Ability],
        budget: Budget,
        before: str,
        show: Callable[[str], None],
    ) -> tuple[str, list[ToolCall]]:
        job = _job(request)
        offered = [ability.tool for ability in abilities]
        text, calls = "", []
        async with aclosing(self._model.stream(job, turns, tools=offered, max_tokens=budget.reply)) as stream:
            async for piece in stream:
                if isinstance(piece, ToolCall):
                    calls.append(piece)
                else:
                    text += piece
                    show(_joined(before, text))
        return text, calls[:MAX_CALLS_PER_ROUND]


def _job(request: Request) -> Job:
    return Job(Purpose.REPLY, request.viewer.place.workspace, request.person.id, request.policy.model)


def _joined(before: str, text: str) -> str:
    return f"{before}\n\n{text.strip()}".strip()


def _tokens_of(abilities: Sequence[tools.Ability]) -> int:
    specs = (f"{each.tool.description}{json.dumps(each.tool.arguments.model_json_schema())}" for each in abilities)
    return sum(map(count_tokens, specs))
