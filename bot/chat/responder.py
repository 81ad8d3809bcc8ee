"""Writing one reply with the model."""

from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace

from bot.chat import abilities, brief, guidance, plain_memos, plain_words, prompt, scene, tools
from bot.chat.access import Access
from bot.chat.budget import FULL, Allowance, Budget, budget_for
from bot.chat.receipts import receipt, without_claims
from bot.chat.request import Answer, Request
from bot.protocol.events import Caller
from bot.protocol.platform import Platform
from memory import Memory
from memory.llm.model import ChatModel, Job, ModelError, PromptTooLongError, Purpose, ToolCall, Turn, count_tokens
from memory.log import storable
from memory.records import Entry, Kind
from memory.write.gate import refused_request
from memory.write.stance import Reason

# Rounds of tool calls before the model must answer.
MAX_ROUNDS = 4
MAX_CALLS_PER_ROUND = 8
SHRINK_ATTEMPTS = 3
# The persona, the charter, instructions and lessons take at most one part in so many of the context.
GUIDANCE_PARTS = 4
# Refusals that fault the model's call, and not what the person said.
FUMBLED = (Reason.MALFORMED, Reason.NOT_SAID, Reason.EMPTY)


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

    async def rehearse(self, request: Request) -> None:
        """Build the prompt and send nothing, so that the request's `recalls` are ready for its answer."""
        if await self._memory.meter.allows(_job(request)):
            request = await self._in_own_zone(request)
            await self._prompt(request, abilities.offered(self._model, request))

    async def answer(self, request: Request, show: Callable[[str], None]) -> Answer:
        """Write the reply, showing its text as it grows."""
        request = await self._in_own_zone(request)
        has_tools = (
            self._model.calls_tools(request.policy.model) and self._model.context_tokens >= abilities.ROOMY_TOKENS
        )
        answer = await plain_memos.act(self._memory, request, has_tools=has_tools)
        if answer.text:
            return answer
        if plain := await plain_words.answer(self._memory, request, small_model=self._model.small):
            return plain
        # Before any recall, so that asking on past a limit costs next to nothing.
        await self._memory.meter.check(_job(request))
        for attempts_left in reversed(range(SHRINK_ATTEMPTS)):
            try:
                await self._write(request, answer, show)
                break
            except PromptTooLongError:
                if not attempts_left:
                    raise
        await self._signal_if_in_doubt(request, answer)
        # A refusal is told unless the model has put it right.
        kept = {verdict.claim.kind for verdict in answer.verdicts if verdict.kept}
        untold = [verdict for verdict in answer.verdicts if verdict.redact or verdict.claim.kind not in kept]
        if not (answer.text or answer.receipts):
            untold = answer.verdicts
        if untold:
            answer.text = without_claims(answer.text)
        told = "\n".join(dict.fromkeys([*answer.receipts, *map(receipt, untold[-1:])]))
        answer.text = _joined(answer.text, told)
        if not answer.text:
            raise ModelError("The model answered with no text: check that it is a chat model.")
        return answer

    async def _signal_if_in_doubt(self, request: Request, answer: Answer) -> None:
        """Read the message for facts before the reply, where the reply would otherwise misreport what was saved."""
        reasons = [verdict.reason for verdict in answer.verdicts if verdict.claim.kind is Kind.FACT]
        if all(reason in FUMBLED for reason in reasons) and (reasons or any(map(refused_request, request.stored))):
            with suppress(ModelError):
                for message in request.stored:
                    answer.verdicts += await self._memory.writer.signal(message)
                answer.acted = True

    async def _in_own_zone(self, request: Request) -> Request:
        zone = await self._memory.notebook.zone(request.viewer)
        return replace(request, person=replace(request.person, timezone=zone)) if zone else request

    async def _prompt(
        self, request: Request, offered: Sequence[tools.Ability]
    ) -> tuple[list[Turn], list[Entry], Budget]:
        """Return a request's prompt, every record in it, and the budget that it was built to."""
        memory, small = self._memory, self._model.small
        guide = await guidance.gather(memory, request, self._model.context_tokens // GUIDANCE_PARTS, numbered=not small)
        rules = brief.RULES if small else prompt.rules_in(request.viewer.place)
        system = prompt.system_prompt(self._platform.me.name, guide, rules)
        fixed = count_tokens(system + guide.personal + guide.lessons) + abilities.tokens_of(offered)
        budget = budget_for(self._model.context_tokens, fixed, brief.BUDGET if small else FULL)
        gathered, used = await scene.gather(memory, request, budget, brief.remembered if small else scene.remembered)
        return (brief if small else prompt).turns_of(system, gathered, guide), [*used, *guide.used], budget

    async def _write(self, request: Request, answer: Answer, show: Callable[[str], None]) -> None:
        offered = abilities.offered(self._model, request)
        turns, answer.used, budget = await self._prompt(request, offered)
        answer.text = ""
        allowance = Allowance.of(budget)
        for rounds_left in reversed(range(MAX_ROUNDS + 1)):
            before, may_call = answer.text, rounds_left and allowance.left > 0
            text, calls = await self._round(request, turns, offered if may_call else [], budget, before, show)
            answer.text = _joined(before, text)
            if not (calls and may_call):
                return
            turns.append(Turn("assistant", text, calls=calls))
            allowance.left -= count_tokens(text + "".join(call.arguments for call in calls))
            for call in calls:
                result = await tools.perform(offered, tools.Use(self._memory, request, answer, call, allowance))
                allowance.left -= count_tokens(result)
                turns.append(Turn("tool", result, answers_call=call.id))
            # What the model said along with a refused call may claim that it worked.
            if not all(verdict.kept for verdict in answer.verdicts):
                answer.text = before

    async def _round(
        self,
        request: Request,
        turns: Sequence[Turn],
        offered: Sequence[tools.Ability],
        budget: Budget,
        before: str,
        show: Callable[[str], None],
    ) -> tuple[str, list[ToolCall]]:
        job = _job(request)
        specs = [ability.tool for ability in offered]
        text, calls = "", []
        async with aclosing(self._model.stream(job, turns, tools=specs, max_tokens=budget.reply)) as stream:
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
