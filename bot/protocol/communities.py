"""What a platform whose DMs belong to no community does besides, so that members can ask about one from there."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from memory.records.entries import Audience


@dataclass(frozen=True)
class Membership:
    """A community's name, and what one member can read there now."""

    name: str
    audience: Audience


@runtime_checkable
class Communities(Protocol):
    """A `Platform` may be this too."""

    @property
    def is_reached_by_dms(self) -> bool:
        """Whether the process to which DMs come has the memory of this one's workspaces."""

    async def membership(self, workspace: str, person: str) -> Membership | None:
        """Prove that someone is a member now, and what they can read. When in doubt, None."""
