"""What is the same for every platform that has no chat service behind it."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime

from bot.protocol.events import Incoming, Person
from memory.records.entries import Place
from memory.records.policy import Mode


class LocalPlatform:
    """It has no history, groups or permissions. It proves nothing, so stored visibility decides what is readable."""

    default_mode = Mode.ADDRESSED
    reviews_changes = False
    can_overhear = True
    overhearing_cure = ""
    # Its messages have no addresses.
    message_link = re.compile("(?!)")
    is_online = True
    waiting_since = None
    past = None
    me = Person("mnemobot", "mnemobot")

    def serves(self, workspace: str) -> bool:
        return True

    async def audience(self, place: Place, asker: Person | None) -> None:
        return None

    async def can_read(self, place: Place, person: str) -> None:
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

    def link(self, place: Place, message_id: str) -> str | None:
        return None
