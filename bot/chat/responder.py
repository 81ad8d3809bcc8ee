"""Writing one reply with the model."""

from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial

from bot.chat import confirming, receipts, servers
from bot.chat.access import Access
from bot.chat.budget import ToolBudget
from bot.chat.citations import Citations
from bot.chat.request import Answer, Request
from bot.chat.style import Style
from bot.chat.tools import offered, tool
from bot.protocol.events import Caller, Person
from bot.protocol.platform import Platform
from memory import Memory
from memory.llm.model import (
    ModelError,
    PromptTooLongError,
    Purpose,
    Retraction,
    ToolCall,
    Turn,
    conclude,
    count_tokens,
)
from memory.records.entries import Entry, Kind, Role, Viewer
from memory.records.facts import Verdict
from memory.records.tools import ToolRequest
from memory.text.escaping import neutralise
from memory.text.secrets import storable

# Rounds of tool calls before the model must answer.
MAX_ROUNDS = 4
SHRINK_ATTEMPTS = 3
_LAST_ROUND = "\nNo more calls can be made. Answer from what you have, and say what you could not do or check."
_RESULT_TOKENS = 2000
_LEAST_REPLY_TOKENS = 128
# What a request adds to each tool: its wrapping, and the spaces in its JSON.
_WRAPPING_TOKENS = 50


class Responder:
    """Turns a request into an answer. It posts nothing."""

    def __init__(self, memory: Memory, platform: Platform, access: Access, style: Style) -> None:
        self._memory = memory
        self._model = memory.model
        self._platform = platform
        self._access = access
        self.style = style
        self._citations = Citations(memory, platform)

    async def privately(self, caller: Caller, question: str, *, shared: bool = False) -> str:
        """Answer from all that the caller can read or, if it will be `shared`, that the place can. Nothing is kept."""
        viewer = await self._access.viewer(caller.place, caller.person, alone=not shared)
        return (await self.unkept(viewer, caller.person, question)).text

    async def about(self, visitor: Viewer, person: Person, question: str) -> str:
        """Answer, in a member's DM, from what they can read in one server. Nothing is kept."""
        return (await self.unkept(visitor, person, question)).text

    async def unkept(self, viewer: Viewer, person: Person, question: str) -> Answer:
        """Answer a question that is not stored, from what a viewer can read."""
        place = viewer.place
        said = Entry(0, Kind.MESSAGE, 0, place, self._memory.clock(), storable(question), person.id, person.name)
        request = Request(viewer, person, await self._memory.workspaces.policy(place.workspace), [said])
        return await self.answer(request, lambda _: None)

    async def prepare(self, request: Request) -> None:
        """Build the prompt and send nothing, so that the request's `recalls` are ready for its answer."""
        if await self._memory.budgets.allows(request.job(Purpose.REPLY)):
            request = await self._in_own_zone(request)
            await self.style.prompt(request, self._platform.me.name, offered.for_request(self._model, request))

    async def answer(self, request: Request, show: Callable[[str], None]) -> Answer:
        """Write the reply, showing its text as it grows."""
        request, answer = await self._in_own_zone(request), Answer()
        await confirming.settle(self._memory, request, answer)
        await self.style.act(request, answer)
        if answer.text:
            return answer
        try:
            # Before any recall, so that asking on past a limit costs next to nothing.
            await self._memory.budgets.check(request.job(Purpose.REPLY))
            request = replace(request, servers=await servers.proved(self._memory, self._platform, request.viewer))
            answer.drew_on_a_server = _quotes_an_unstored_reply(request)
            await self._write_to_fit(request, answer, lambda text: show(self._citations.preview(request, answer, text)))
            await self._citations.add(request, answer)
        except ModelError:
            # What was done must be told, even so.
            if not (answer.acted and answer.receipts):
                raise
            answer.text = ""
        answer.text = await self.style.finished(request, answer)
        if not answer.text:
            raise ModelError("The model answered with no text: check that it is a chat model.")
        return answer

    async def follow_up(
        self, message: Entry, refused: Sequence[Verdict], asked_for: Sequence[ToolRequest]
    ) -> tuple[Request, Answer]:
        """Do what the signal found that a message asks for, and say what became of that and of its `refused` facts."""
        memory, place = self._memory, message.place
        person = Person(message.author, message.author_name)
        viewer = await self._access.viewer(place, person, alone=False, rank=message.rank)
        zone, policy = await memory.writes.zone_and_policy(viewer, message)
        request = Request(viewer, replace(person, timezone=zone or person.timezone), policy, [message])
        answer = Answer()
        for verdict in refused:
            answer.tell(receipts.receipt(verdict))
        names = {bound.tool.arguments: bound.tool.name for bound in offered.ALL}
        calls = [ToolCall("", names[type(each)], each.model_dump_json()) for each in asked_for]
        tool_budget = ToolBudget(_RESULT_TOKENS, _RESULT_TOKENS)
        await tool.perform(offered.ALL, [tool.ToolUse(memory, request, answer, c, tool_budget) for c in calls])
        if answer.receipts:
            answer.text = await self.style.told(request, answer)
        return request, answer

    async def _in_own_zone(self, request: Request) -> Request:
        zone = await self._memory.memos.zone(request.viewer)
        return replace(request, person=replace(request.person, timezone=zone)) if zone else request

    async def _write_to_fit(self, request: Request, answer: Answer, show: Callable[[str], None]) -> None:
        for _ in range(SHRINK_ATTEMPTS - 1):
            with suppress(PromptTooLongError):
                return await self._write(request, answer, show)
        return await self._write(request, answer, show)

    async def _write(self, request: Request, answer: Answer, show: Callable[[str], None]) -> None:
        tools = offered.for_request(self._model, request)
        turns, used, budget = await self.style.prompt(request, self._platform.me.name, tools)
        answer.text, answer.used = "", [*answer.used, *used]
        if answer.confirmed:
            done = f"(Done already, and for you to tell them: {neutralise(answer.in_english)})"
            turns[-1] = replace(turns[-1], text=f"{turns[-1].text}\n{done}")
        tool_budget, last = ToolBudget.of(budget, unspent=self._model.context_tokens - _size(turns, tools)), False
        for rounds_left in reversed(range(MAX_ROUNDS + 1)):
            before, refusals = answer.text, answer.refusals
            # The tools stay in the last round, and every call gets a result, so a short context can run out.
            space = self._model.context_tokens - _size(turns, tools)
            tokens = min(budget.reply, max(space, _LEAST_REPLY_TOKENS)) if tools else budget.reply
            text, calls = await self._round(request, turns, tools, tokens, before, show, last=last)
            answer.text = _joined(before, text)
            if last or not (calls and tools):
                return
            tool_budget.left -= count_tokens(text + "".join(call.arguments for call in calls))
            uses = [tool.ToolUse(self._memory, request, answer, call, tool_budget) for call in calls]
            results = await tool.perform(
                [each for each in tools if not (each.writes and answer.drew_on_a_server)], uses
            )
            if last := rounds_left == 1 or tool_budget.left <= 0:
                results[-1] += _LAST_ROUND
            turns.append(Turn("assistant", text, calls=calls))
            turns += [Turn("tool", result, answers_call=call.id) for call, result in zip(calls, results, strict=True)]
            # What the model said along with a call that did not simply work may claim that it did.
            if answer.refusals > refusals:
                answer.text = before

    async def _round(
        self,
        request: Request,
        turns: Sequence[Turn],
        tools: Sequence[tool.BoundTool],
        max_tokens: int,
        before: str,
        show: Callable[[str], None],
        *,
        last: bool,
    ) -> tuple[str, list[ToolCall]]:
        job, specs = request.job(Purpose.REPLY), [bound.tool for bound in tools]
        ask = partial(conclude, self._model) if last else self._model.stream
        text, calls = "", []
        async with aclosing(ask(job, turns, tools=specs, max_tokens=max_tokens)) as stream:
            async for piece in stream:
                if isinstance(piece, ToolCall):
                    calls.append(piece)
                else:
                    text = "" if isinstance(piece, Retraction) else text + piece
                    show(_joined(before, text))
        return text, calls


def _quotes_an_unstored_reply(request: Request) -> bool:
    """In a DM, such a reply may be one that drew on a server, and the next may repeat it."""
    shown = filter(None, [request.quoted, *request.unlogged])
    return request.viewer.place.is_own_workspace and any(not e.id and e.role is Role.ASSISTANT for e in shown)


def _size(turns: Sequence[Turn], tools: Sequence[tool.BoundTool]) -> int:
    texts = sum(count_tokens(turn.text + "".join(call.arguments for call in turn.calls)) for turn in turns)
    return texts + offered.tokens_of(tools) + _WRAPPING_TOKENS * len(tools)


def _joined(before: str, text: str) -> str:
    return f"{before}\n\n{text.strip()}".strip()
