"""What a platform does so that its members can use memory from outside the chat."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from bot.protocol.events import Person
from memory.records.entries import Place, Visibility


@dataclass(frozen=True)
class Member:
    """Someone who belongs to a workspace now. `home` is a conversation of that workspace which only they can read."""

    person: Person
    home: Place
    workspace_name: str


@runtime_checkable
class Members(Protocol):
    """A `Platform` that knows who belongs is this too."""

    async def member(self, workspace: str, person: str) -> Member | None:
        """Ask afresh about someone. None if they do not belong, and PlatformError if that cannot be known now."""

    async def may_post(self, place: Place, person: str) -> bool:
        """Tell whether a member could write in a channel now, as far as the platform shows that."""


def home_of(workspace: str, person: str, platform: str = "") -> Place:
    """Name a person's own conversation in a workspace that has no DM with them."""
    return Place(workspace, f"dm-{person}", visibility=Visibility.DM, platform=platform)
