"""Change one request whose own content the server refused. Nothing is learned from it."""

from collections.abc import Set
from dataclasses import replace

from memory.llm.failures import RefusalError
from memory.llm.quirks import Quirk
from memory.llm.request import ModelRequest, without_calls

MIN_CAP_TOKENS = 256


def mended(request: ModelRequest, refusal: RefusalError, known: Set[Quirk]) -> ModelRequest | None:
    """Return the request to try next, without the likeliest cause, or None if there is none."""
    quirks = known | request.quirks
    has_images = bool(request.images) and Quirk.NO_IMAGES not in quirks
    again = None if request.repeated else replace(request, repeated=True)
    if refusal.against_rules or refusal.too_large:
        return _giving_up(request, Quirk.NO_IMAGES) if has_images else None
    if refusal.bad_generation and again:
        return again
    if refusal.about_cap and request.cap > MIN_CAP_TOKENS:
        shorter = request.max_tokens if request.reasoning_tokens else request.max_tokens // 2
        return replace(request, max_tokens=shorter, reasoning_tokens=0)
    # Pictures that came before a call have been accepted once.
    if any(turn.calls for turn in request.turns) and Quirk.NO_TOOLS not in quirks:
        return replace(request, turns=without_calls(request.turns))
    if has_images:
        return _giving_up(request, Quirk.NO_IMAGES)
    parts = {Quirk.NO_JSON_SCHEMA, Quirk.NO_JSON_OBJECT} if request.answer else set()
    parts |= {Quirk.NEEDS_ALTERNATION, Quirk.NO_TOOLS} if request.tools else {Quirk.NEEDS_ALTERNATION}
    named = next((quirk for quirk in refusal.named if quirk in parts - quirks), None)
    # The refusal may have been chance, which is cheaper to rule out than to answer without tools.
    return again or (_giving_up(request, named) if named else None)


def _giving_up(request: ModelRequest, quirk: Quirk) -> ModelRequest:
    return replace(request, quirks=request.quirks | {quirk})
