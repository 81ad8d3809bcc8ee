"""What a platform tells the bot."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from memory.records import Entry, Message, Place, Role


@dataclass(frozen=True)
class Person:
    """An author or a caller, with their current standing in the workspace."""

    id: str
    name: str
    # Has Manage Server on Discord, or is an admin or owner on Slack.
    is_admin: bool = False
    # Ids of their roles or user groups.
    groups: frozenset[str] = frozenset()
    timezone: tzinfo = UTC


@dataclass(frozen=True)
class Attachment:
    """A shared file, downloaded only if it is read. `read` raises MnemobotError if the download fails."""

    name: str
    media_type: str
    size: int
    read: Callable[[], Awaitable[bytes]]


@dataclass(frozen=True)
class Incoming:
    """A message as plain text: mentions and channel links are names, and a leading mention of the bot is gone."""

    place: Place
    id: str
    author: Person
    time: datetime
    text: str
    role: Role = Role.PERSON
    # It mentions the bot, replies to it, or is in a DM with it.
    addressed: bool = False
    reply_to: str | None = None
    # The message that it replies to, where the platform sent that along.
    quoted: "Incoming | None" = None
    mentions: tuple[str, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    # For an integration's post, the bot or webhook that an admin allows; one of them may post as many authors.
    integration: str = ""

    @classmethod
    def recalled(cls, entry: Entry) -> "Incoming":
        """Rebuild as much of a message as the log keeps."""
        author = Person(entry.author, entry.author_name)
        return cls(
            entry.place, entry.message_id, author, entry.time, entry.text, entry.role, entry.addressed, entry.reply_to
        )

    def stored(self, *, by_admin: bool = False) -> Message:
        """Return the message as the log keeps it: of a file, only the name."""
        text = " ".join([self.text, *(f"[file: {file.name}]" for file in self.attachments)]).strip()
        return Message(
            self.place,
            self.id,
            self.author.id,
            self.time,
            text,
            self.author.name,
            self.role,
            self.reply_to,
            self.addressed,
            by_admin,
        )


@dataclass(frozen=True)
class Caller:
    """Who used a command, a button or a form, and where."""

    place: Place
    person: Person
