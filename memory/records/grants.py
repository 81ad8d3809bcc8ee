"""What lets someone in over HTTP: a sign-in link, a session of the console, or a token."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum

LINK_LIFETIME = timedelta(minutes=10)
SESSION_LIFETIME = timedelta(days=7)
TOKEN_DAYS = 90
MAX_TOKEN_DAYS = 365
MAX_TOKENS = 20
MAX_LABEL_CHARS = 60


class GrantKind(StrEnum):
    """A link is exchanged once for a session, which opens the console. A token opens the API and MCP."""

    LINK = "link"
    SESSION = "session"
    TOKEN = "token"


@dataclass(frozen=True)
class Grant:
    """It says who someone is. What they may read is proved again at each request."""

    kind: GrantKind
    workspace: str
    person: str
    created: datetime
    expires: datetime
    label: str = ""
    # The one channel that a token is made for, if any.
    channel: str = ""
    writes: bool = False
    # It was made on the command line.
    by_operator: bool = False
    # The operator made its holder an admin. That counts only while no platform can be asked.
    admin: bool = False
    id: int = 0
    last_used: datetime | None = None
    # The platform that serves its workspace, if one ever has.
    platform: str = ""


@dataclass(frozen=True)
class Issued:
    """A new grant with its secret, which is never stored and cannot be shown again."""

    grant: Grant
    secret: str = field(repr=False)
