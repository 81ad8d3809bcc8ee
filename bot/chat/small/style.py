"""The embedded model's way of replying."""

import re
from collections.abc import Sequence

from bot.chat import context, guidance
from bot.chat.budget import Budget, budget_for
from bot.chat.prompt import system_prompt
from bot.chat.receipts import receipt
from bot.chat.request import Answer, Request
from bot.chat.small import facts, memos, prompt
from bot.chat.style import GUIDANCE_PARTS
from bot.chat.tools.tool import BoundTool
from memory import Memory
from memory.llm.model import Turn, count_tokens
from memory.records.entries import Entry
from memory.records.memos import MemoRequest
from memory.write.small.gate import refused_request
from memory.write.small.memo_requests import promises_in, requests_in

_SENTENCE_END = re.compile(r"(?<=[.!?] )|(?<=\n)")
_SAVED = r"(?:saved|stored|noted|recorded|remembered|memori[sz]ed)"
_CLAIM = re.compile(
    rf"(?:^\W*|[,—] ?|\bI(?:['’]ve| have)? (?:just |now )?|\b(?:it|that)(?:['’]s| is| has been) (?:now )?){_SAVED}\b"
    r"|\bI(?:['’]ll| will) (?:remember|save|note|keep (?:it|that|this))\b|\bI won['’]t forget\b",
    re.IGNORECASE,
)


class SmallStyle:
    """Rules read the plainest English requests, and code gives every receipt."""

    sees_pictures = False

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._model = memory.model

    async def act(self, request: Request, answer: Answer) -> None:
        if answer.confirmed or await memos.act(self._memory, request, answer):
            answer.text, answer.acted = answer.text or answer.in_english, True
        elif not await facts.act(self._memory, request, answer) and any(map(refused_request, request.stored)):
            # Before the reply, which would otherwise say that it was saved.
            for message in request.stored:
                answer.verdicts += await self._memory.writes.signal(message)
            answer.receipts += [receipt(verdict) for verdict in answer.verdicts if verdict.redact][-1:]
            answer.acted = True

    async def prompt(
        self, request: Request, name: str, offered: Sequence[BoundTool]
    ) -> tuple[list[Turn], list[Entry], Budget]:
        tokens = self._model.context_tokens
        guide = await guidance.gather(self._memory, request, tokens // GUIDANCE_PARTS, numbered=False)
        system = system_prompt(name, guide, prompt.RULES)
        budget = budget_for(tokens, count_tokens(system + guide.personal + guide.lessons), prompt.BUDGET)
        gathered, used = await context.gather(self._memory, request, budget, prompt.remembered)
        return prompt.turns_of(system, gathered, guide), [*used, *guide.used], budget

    async def finished(self, request: Request, answer: Answer) -> str:
        text = answer.text
        if not all(verdict.kept for verdict in answer.verdicts):
            text = "".join(sentence for sentence in _SENTENCE_END.split(text) if not _CLAIM.search(sentence))
        return f"{text.strip()}\n\n{answer.in_english}".strip()

    def needs_signal(self, request: Request) -> bool:
        return True

    async def told(self, request: Request, answer: Answer) -> str:
        return answer.in_english

    def noticed(self, message: Entry, *, edited: bool) -> list[MemoRequest]:
        asked = requests_in(message.text, message.time)[0] if edited and message.addressed else []
        return [*promises_in(message.text, message.time), *asked]
