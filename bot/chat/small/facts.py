"""Requests about facts that are understood without a model."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.chat import confirming
from bot.chat.request import Answer, Request
from memory import Memory
from memory.records.facts import About, Fact, Subject, overlaps
from memory.records.keys import normalise
from memory.text.terms import terms

_POLITE = r"(?:(?:hey|hi|ok|okay|please|pls|actually|now|just|(?:can|could|would) you)[\s,]+)*"
_END = r"(?:[\s,]+(?:please|pls|thanks|thank you))?[\s.!?]*"
_FORGET = re.compile(
    rf"{_POLITE}(?:forget (?:about )?(?:my |that (?=i\b|my\b))|(?:erase|delete) my (?=.+ from (?:your )?memory))"
    rf"(?P<what>.{{1,120}}?)(?: from (?:your )?memory)?{_END}",
    re.IGNORECASE,
)
_FORGET_ME = re.compile(rf"{_POLITE}forget (?:me|(?:everything|all)(?: you know)? about me){_END}", re.IGNORECASE)
_ABOUT_ME = re.compile(rf"{_POLITE}(?:tell me )?what (?:do )?you (?:know|remember) about me{_END}", re.IGNORECASE)
MAX_LISTED_FACTS = 30


async def act(memory: Memory, request: Request, answer: Answer) -> bool:
    """Answer a request to forget or to list facts, and tell whether it was one."""
    text = request.text.strip()
    if _FORGET_ME.fullmatch(text):
        answer.text = "`/memory forget-me` shows what would go, and then erases it all."
    elif (asked := _FORGET.fullmatch(text)) and request.stored:
        answer.text = await _forget(memory, request, answer, asked["what"])
    elif _ABOUT_ME.fullmatch(text):
        # It invents when it is asked for a list.
        known = (await memory.facts(request.viewer, request.person.id))[:MAX_LISTED_FACTS]
        lines = [f"- {fact.claim.key.replace('_', ' ')}: {fact.claim.value}" for fact in known]
        heading = "What I know about you here:" if known else "I know no facts about you here."
        answer.text, answer.used = "\n".join([heading, *lines]), await memory.messages.get(fact.id for fact in known)
    answer.acted = answer.acted or bool(answer.text)
    return bool(answer.text)


async def _forget(memory: Memory, request: Request, answer: Answer, what: str) -> str:
    subject = Subject(About.PERSON, request.person.id)
    keys = _keys_named(what, await memory.knowledge.mentions(replace(request.viewer, alone=True), subject))
    if len(keys) > 1:
        return "Several of your facts fit that. `/memory show` lists them, and `/memory forget KEY` erases one."
    told = await confirming.ask_to_erase(memory, request, answer, subject, keys.pop()) if keys else None
    return answer.in_english if told else "I have no such fact about you. `/memory show` lists those that I have."


def _keys_named(what: str, versions: Sequence[Fact]) -> set[str]:
    key = normalise(what)
    words = set(terms(key.replace("_", " ")))
    claims = [version.claim for version in versions]
    return (
        {claim.key for claim in claims if claim.key == key}
        or {claim.key for claim in claims if words and words <= set(terms(claim.key.replace("_", " ")))}
        or {claim.key for claim in claims if terms(claim.value) and overlaps(claim.value, what)}
    )
