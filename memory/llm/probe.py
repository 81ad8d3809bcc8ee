"""Prove what a server refuses, with requests that hold nobody's words."""

from base64 import b64decode
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from pydantic import BaseModel

from memory.llm.model import Image, Purpose, Tool, Turn
from memory.llm.quirks import Quirk
from memory.llm.request import Json, ModelRequest
from memory.llm.server_errors import MENTIONS, RefusalError

Quirks = frozenset[Quirk]

PROBE_TOKENS = 16
PROBE_TEXT = "Say OK."
# A white square of 64 pixels. Some servers refuse smaller ones.
_PICTURE = b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAEAAAABACAIAAAAlC+aJAAAAS0lEQVR42u3PMQ0AAAwDoPo33UrYvQQckD4XAQEBAQEBAQEBAQEBAQEBAQEB"
    "AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAYHLAMpT0sIcNbcEAAAAAElFTkSuQmCC"
)
# Another name or another API can be refused in its turn, unlike a feature that is left out.
_SUBSTITUTIONS = frozenset({Quirk.NO_MAX_TOKENS, Quirk.NEEDS_RESPONSES})


class Probe(BaseModel):
    """A short answer."""

    word: str


def neutral(request: ModelRequest) -> ModelRequest:
    """Return a request with the same features and order of roles, and none of the content.

    Past calls are left out: servers check their ids and signatures, which a probe cannot make up.
    """
    turns = [Turn(turn.role, PROBE_TEXT) for turn in request.turns if turn.role != "tool" and not turn.calls]
    if request.images:
        turns[-1] = replace(turns[-1], images=[Image("image/png", _PICTURE)])
    return ModelRequest(
        replace(request.job, purpose=Purpose.CHECK),
        turns,
        PROBE_TOKENS,
        [Tool("note", "Note a word.", Probe)] if request.tools else [],
        Probe if request.answer else None,
        request.may_call,
    )


@dataclass(frozen=True)
class Prober:
    """Writes and sends one neutral request under any set of quirks."""

    write: Callable[[Quirks], Json]
    refusal_of: Callable[[Quirks], Awaitable[RefusalError | None]]

    async def quirks_behind(self, refusal: RefusalError, known: Quirks) -> Quirks | None:
        """Return the new quirks that are proved: none if content caused the refusal, and None if nothing is accepted.

        A quirk is proved when the probe is accepted with it, and then refused without it.
        """
        enough = await self._enough(refusal, known)
        if enough is None:
            return None
        needed = await self._fewest(enough, known)
        # Refusals that name nothing could be those of a server that has just begun to refuse everything.
        if needed != known and not (needed - known) <= set(refusal.named) and await self.refusal_of(needed):
            return None
        return needed - known

    async def _enough(self, refusal: RefusalError, known: Quirks) -> Quirks | None:
        """Give up what each refusal names or, if it names nothing, all that can be, until the probe is accepted."""
        quirks, untried, probed = known, list(MENTIONS), False
        while True:
            options = {quirk for quirk in untried if self.write(quirks | {quirk}) != self.write(quirks)}
            step = set([quirk for quirk in refusal.named if quirk in options][:1])
            if probed and not step:
                step = options - _SUBSTITUTIONS or options & {Quirk.NO_MAX_TOKENS}
                if not step:
                    return None
            probed = True
            again = await self.refusal_of(quirks | step)
            if again is None:
                return quirks | step
            if Quirk.NEEDS_RESPONSES in step and again.no_such_path:
                untried.remove(Quirk.NEEDS_RESPONSES)
            else:
                quirks, refusal = quirks | step, again

    async def _fewest(self, quirks: Quirks, known: Quirks) -> Quirks:
        """Take back each quirk that the probe is accepted without. One may be needed only because of another."""
        before = None
        while quirks != before:
            before = quirks
            for quirk in [quirk for quirk in reversed(MENTIONS) if quirk in quirks - known]:
                without = quirks - {quirk}
                if self.write(without) == self.write(quirks) or not await self.refusal_of(without):
                    quirks = without
        return quirks
