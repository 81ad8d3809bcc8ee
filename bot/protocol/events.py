"""What a platform tells the bot."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from bot.protocol.text import stored_text
from memory.records.entries import Entry, Message, Place, Role


@dataclass(frozen=True)
class Person:
    """An author or a caller, with their current standing in the workspace."""

    id: str
    name: str
    # The platform lets them manage the workspace.
    is_admin: bool = False
    # Ids of their roles or user groups.
    groups: frozenset[str] = frozenset()
    timezone: tzinfo = UTC


@dataclass(frozen=True)
class File:
    """A file or an `inline` picture as a message describes it, from which an adapter makes an `Attachment`."""

    name: str
    url: str
    media_type: str
    size: int = 0
    id: str = ""
    inline: bool = False


@dataclass(frozen=True)
class Attachment:
    """A shared file, downloaded only if it is read. `read` raises MnemobotError if the download fails."""

    name: str
    # What the platform calls it. Its bytes decide.
    media_type: str
    size: int
    read: Callable[[], Awaitable[bytes]]
    # The platform's id, where it may report the file's deletion by that alone.
    id: str = ""
    # A picture inside the message, such as a preview's. The model sees it, and its name is a phrase.
    inline: bool = False


@dataclass(frozen=True)
class Thread:
    """What stands above a thread's messages. The title is its `owner`'s, and the guidelines are its forum's."""

    title: str
    owner: str
    began: datetime
    guidelines: str = ""
    tags: tuple[str, ...] = ()
    # The title is part of the thread's first message, as in a forum.
    is_post: bool = False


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
    # What a person sees in it and the adapter cannot put into words, each as a phrase: "a video".
    unread: tuple[str, ...] = ()
    # Its reactions and votes. They change unannounced, so they are shown to the model and never stored.
    tally: str = ""
    # When its author last changed it. A new pin or preview is no such change.
    edited: datetime | None = None
    thread: Thread | None = None
    # False if it was rebuilt from the log, which has neither its files nor the message that it replies to.
    whole: bool = True
    # The name of the channel that its author has open beside their DM. It is never stored.
    viewing: str = ""
    # It is `addressed` only because every line is, as in a terminal. A support channel takes it as overheard.
    implied: bool = False

    @property
    def is_empty(self) -> bool:
        return not (self.text or self.attachments or self.unread)

    @classmethod
    def recalled(cls, entry: Entry) -> "Incoming":
        """Rebuild as much of a message as the log keeps."""
        author = Person(entry.author, entry.author_name)
        return cls(
            entry.place,
            entry.message_id,
            author,
            entry.time,
            entry.text,
            entry.role,
            entry.addressed,
            entry.reply_to,
            whole=False,
        )

    def stored(self, *, by_admin: bool = False) -> Message:
        """Return the message as the log keeps it: of a file, only the name."""
        text = stored_text(self.text, (file.name for file in self.attachments if not file.inline), self.unread)
        return Message(
            self.place,
            self.id,
            self.author.id,
            self.time.astimezone(self.author.timezone),
            text,
            self.author.name,
            self.role,
            self.reply_to,
            self.addressed,
            by_admin,
            self.author.groups,
        )


@dataclass(frozen=True)
class Caller:
    """Who used a command, a button or a form, and where."""

    place: Place
    person: Person
