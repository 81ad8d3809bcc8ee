"""What is known of the store as a whole: its keys, its size, its waiting work and its costs."""

from dataclasses import dataclass, field
from datetime import datetime

from memory.errors import MnemobotError

EXPORT_FORMAT = 1
DATABASE_FILE = "memory.db"


@dataclass(frozen=True)
class Keys:
    """The key that files are written with, and one that they may still have. None is no encryption."""

    current: str | None = field(default=None, repr=False)
    old: str | None = field(default=None, repr=False)

    def require_acknowledged(self, database_url: str | None, *, acknowledged: bool) -> None:
        """Refuse a key beside PostgreSQL, until the operator has shown that they know what it leaves unencrypted."""
        if self.current and database_url and not acknowledged:
            raise MnemobotError(
                "MNEMOBOT_DATA_KEY encrypts backups, but cannot encrypt PostgreSQL: encrypt the server's disk, "
                "and set MNEMOBOT_ALLOW_UNENCRYPTED_DATABASE=true (`allow_unencrypted_database` in Python)."
            )


@dataclass(frozen=True)
class Extent:
    """How much a store holds, and how recent that is."""

    messages: int
    facts: int
    newest: datetime | None
    workspaces: frozenset[str]


NOTHING = Extent(0, 0, None, frozenset())


@dataclass(frozen=True)
class RestorePlan:
    """What a restore would bring, and what it would replace. `present` is None if that is too damaged to tell."""

    backups: tuple[Extent, ...]
    present: Extent | None


@dataclass(frozen=True)
class Backlog:
    """How many episodes are not distilled yet."""

    open: int
    waiting: int
    # Imported, and waiting for `mnemobot consolidate`.
    held: int
    failing: int
    last_error: str


@dataclass(frozen=True)
class Spent:
    """What all the calls with one purpose cost."""

    purpose: str
    calls: int
    prompt_tokens: int
    completion_tokens: int

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens
