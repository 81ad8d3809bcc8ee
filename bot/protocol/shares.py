"""What a platform does so that processes which serve different workspaces can keep one database."""

from collections.abc import Collection
from typing import Protocol, runtime_checkable

# The name of the share that has all of a platform's workspaces.
WHOLE = ""


@runtime_checkable
class Shares(Protocol):
    """A `Platform` of which a process may serve only some workspaces, its *share*, is this too."""

    def share(self) -> str:
        """Name this process's share."""

    def covering(self, shares: Collection[str]) -> list[list[str]]:
        """Find, among the shares that have ever been served, the groups that each have all of this one's workspaces."""
