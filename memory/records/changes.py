"""Whether a claim would change a shared fact, be it under that fact's own name or under another."""

import re
from collections.abc import Sequence
from datetime import datetime

from memory.records.facts import Change, Claim, Fact, holding, same_value, upcoming

_LINK = re.compile(
    r"\b(?:[a-z][a-z0-9+]{1,15}://\S+|(?:[\w-]{1,63}\.){1,8}(?:[a-z]{2,24}|\d{1,3}:\d+)\b\S*)", re.IGNORECASE
)


def links_in(text: str) -> set[str]:
    """Find the web and server addresses in a text, without their schemes."""
    return {found.casefold().rpartition("://")[2].rstrip(".,;:!?)>\"'/") for found in _LINK.findall(text)}


def standing(versions: Sequence[Fact], now: datetime) -> list[Fact]:
    """Return the values that hold, and those that are announced."""
    return [*holding(versions, now=now), *upcoming(versions, now=now)]


def only_repeats(claim: Claim, values: Sequence[Fact]) -> bool:
    """Tell whether a claim says what stands already, and would end nothing."""
    same = [
        fact
        for fact in values
        if same_value(fact.claim.value, claim.value) and (claim.until is None or claim.until == fact.claim.until)
    ]
    replaces_others = claim.change is Change.SET and len(same) < len(values)
    return bool(same) and claim.change is not Change.RETRACT and not replaces_others


def is_history(claim: Claim, values: Sequence[Fact]) -> bool:
    """Tell whether a claim was read late, and falls before a value that has replaced all others since."""
    start = claim.since or claim.time
    latest = max([start, *(item.time for item in claim.evidence)])
    return any(fact.claim.change is Change.SET and fact.claim.time > latest and not fact.claim.until for fact in values)
