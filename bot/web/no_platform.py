"""What stands in for the platform of a workspace whose own is not connected."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager

from bot.platforms.local import LocalPlatform
from bot.protocol.events import Incoming
from bot.protocol.platform import Core, Draft, PlatformError, Posted
from bot.protocol.views import Button
from memory.records.entries import Place

_ABSENT = "No chat platform is connected."


class NoPlatform(LocalPlatform):
    """It can post nothing."""

    name = "web"

    async def serve(self, core: Core) -> None:
        raise PlatformError(_ABSENT)

    def reply(self, message: Incoming) -> AbstractAsyncContextManager[Draft]:
        raise PlatformError(_ABSENT)

    async def post(
        self, place: Place, text: str, *, ping: str | None = None, buttons: Sequence[Button] = ()
    ) -> Sequence[Posted]:
        raise PlatformError(_ABSENT)

    async def acknowledge(self, message: Incoming) -> None:
        return None

    async def join(self, place: Place) -> None:
        raise PlatformError(_ABSENT)
