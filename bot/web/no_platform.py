"""What stands in for the platform of a workspace whose own is not connected."""

import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import datetime

from bot.protocol.events import Incoming, Person
from bot.protocol.platform import Core, Draft, PlatformError, Posted
from bot.protocol.views import Button
from memory.records.entries import Place
from memory.records.policy import Mode

_ABSENT = "No chat platform is connected."


class NoPlatform:
    """It proves nothing, so stored visibility decides what is readable, and it can post nothing."""

    name = "web"
    default_mode = Mode.ADDRESSED
    reviews_changes = False
    can_overhear = True
    overhearing_cure = ""
    message_link = re.compile("(?!)")
    is_online = True
    waiting_since = None
    past = None
    me = Person("mnemobot", "mnemobot")

    def serves(self, workspace: str) -> bool:
        return True

    async def serve(self, core: Core) -> None:
        raise PlatformError(_ABSENT)

    async def audience(self, place: Place, asker: Person | None) -> None:
        return None

    async def can_read(self, place: Place, person: str) -> None:
        return None

    def reply(self, message: Incoming) -> AbstractAsyncContextManager[Draft]:
        raise PlatformError(_ABSENT)

    async def post(
        self, place: Place, text: str, *, ping: str | None = None, buttons: Sequence[Button] = ()
    ) -> Sequence[Posted]:
        raise PlatformError(_ABSENT)

    async def acknowledge(self, message: Incoming) -> None:
        return None

    async def history(
        self,
        place: Place,
        *,
        after: str | None,
        limit: int,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Sequence[Incoming]:
        return []

    async def locate(self, place: Place) -> Place:
        return place

    async def groups(self, workspace: str) -> Mapping[str, str]:
        return {}

    async def join(self, place: Place) -> None:
        raise PlatformError(_ABSENT)

    def link(self, place: Place, message_id: str) -> str | None:
        return None
