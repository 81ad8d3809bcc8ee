"""Requests about memory that are understood without a model."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.chat.request import Answer, Request
from memory import Memory
from memory.facts import About, Fact, Subject, overlaps
from memory.ledger import NotEntitledError
from memory.terms import terms
from memory.write.keys import normalise

_POLITE = r"(?:(?:hey|hi|ok|okay|please|pls|actually|now|just|(?:can|could|would) you)[\s,]+)*"
_END = r"(?:[\s,]+(?:please|pls|thanks|thank you))?[\s.!?]*"
_FORGET = re.compile(
    rf"{_POLITE}(?:forget (?:about )?(?:my |that (?=i\b|my\b))|(?:erase|delete) my (?=.+ from (?:your )?memory))"
    rf"(?P<what>.{{1,120}}?)(?: from (?:your )?memory)?{_END}",
    re.IGNORECASE,
)
_FORGET_ME = re.compile(rf"{_POLITE}forget (?:me|(?:everything|all)(?: you know)? about me){_END}", re.IGNORECASE)
_ABOUT_ME = re.compile(rf"{_POLITE}(?:tell me )?what (?:do )?you (?:know|remember) about me{_END}", re.IGNORECASE)
_STOP = re.compile(
    rf"{_POLITE}(?:stop(?: (?:replying|answering|responding|talking))?|be quiet|quiet|hush|shush|shut up|"
    rf"go away|leave (?:us|me) alone|that['’]?s all){_END}",
    re.IGNORECASE,
)
_FORGETTING = re.compile(
    r"(?<!don't )(?<!don’t )(?<!never )(?<!not )forget|erase|delete|remove|wipe|olvid|borr|oubli|effac|supprim|"
    r"vergiss|vergess|lösch|esque[cç]|apag|dimentic|cancell|vergeet|zapomn|usuń|unut|забуд|удал|忘|删|刪|消|잊|삭제",
    re.IGNORECASE,
)
MAX_LISTED_FACTS = 30


def asks_to_stop(text: str) -> bool:
    """Tell whether a message tells the bot to stop answering."""
    return _STOP.fullmatch(text.strip()) is not None


def speaks_of_forgetting(text: str) -> bool:
    """Tell whether a message could be a request to forget, in any of the commoner languages."""
    return _FORGETTING.search(text) is not None


async def answer(memory: Memory, request: Request, *, small_model: bool) -> Answer | None:
    """Answer a request that needs no model, or return None."""
    text = request.text.strip()
    if _FORGET_ME.fullmatch(text):
        return Answer("`/memory forget-me` shows what would go, and then erases it all.", acted=True)
    if (asked := _FORGET.fullmatch(text)) and request.stored:
        if forgotten := await forget(memory, request, asked["what"]):
            return Answer(forgotten, acted=True)
        if small_model:
            return Answer("I have no such fact about you. `/memory show` lists those that I have.", acted=True)
    # A small model invents when it is asked for a list.
    if small_model and _ABOUT_ME.fullmatch(text):
        known = (await memory.facts(request.viewer, request.person.id))[:MAX_LISTED_FACTS]
        lines = [f"- {fact.claim.key.replace('_', ' ')}: {fact.claim.value}" for fact in known]
        heading = "What I know about you here:" if known else "I know no facts about you here."
        return Answer("\n".join([heading, *lines]), await memory.log.get(fact.id for fact in known), acted=True)
    return None


async def forget(memory: Memory, request: Request, what: str) -> str | None:
    """Erase the speaker's fact that some words name. Return what to tell them, or None if there is no such fact."""
    viewer = replace(request.viewer, alone=True)
    subject = Subject(About.PERSON, request.person.id)
    keys = _keys_named(what, await memory.ledger.mentions(viewer, subject))
    if len(keys) > 1:
        return "Several of your facts fit that. `/memory show` lists them, and `/memory forget KEY` erases one."
    by_admin = any(entry.by_admin for entry in request.said)
    try:
        if keys and await memory.ledger.forget(viewer, subject, keys.pop(), by_admin=by_admin):
            return "I've forgotten that, for good."
    except NotEntitledError as error:
        return str(error)
    return None


def _keys_named(what: str, versions: Sequence[Fact]) -> set[str]:
    key = normalise(what)
    words = set(terms(key.replace("_", " ")))
    claims = [version.claim for version in versions]
    return (
        {claim.key for claim in claims if claim.key == key}
        or {claim.key for claim in claims if words and words <= set(terms(claim.key.replace("_", " ")))}
        or {claim.key for claim in claims if terms(claim.value) and overlaps(claim.value, what)}
    )
