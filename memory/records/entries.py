"""The frozen records that memory takes and gives."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from memory.records.rights import Rank
from memory.records.trust import ADMINS

# The author of an edit made on the command line. No platform gives anyone such an id.
OPERATOR = "(operator)"
# With a DM's id after it, the id of the workspace of a DM that belongs to no community.
OWN_WORKSPACE_PREFIX = "dm-"
# Begins the id of a message that came through a token of its author's.
AGENT_PREFIX = "via-agent:"


class Visibility(StrEnum):
    """Who can read a channel, as far as is known without asking its platform."""

    PUBLIC = "public"
    PRIVATE = "private"
    DM = "dm"
    # Has guests or outsiders, or its permissions are unknown: it feeds no other channel and reads none.
    # A channel that admins isolate is in `Policy.isolated` instead, and still reads others.
    ISOLATED = "isolated"


class Role(StrEnum):
    """Who wrote a message. Only a person's words are evidence for a fact."""

    PERSON = "person"
    ASSISTANT = "assistant"
    INTEGRATION = "integration"


class Kind(StrEnum):
    """What a stored record is."""

    MESSAGE = "message"
    FACT = "fact"
    JOURNAL = "journal"
    SUMMARY = "summary"
    PROPOSAL = "proposal"
    DOCUMENT = "document"
    BLOCK = "block"
    INSTRUCTION = "instruction"
    LESSON = "lesson"
    REMINDER = "reminder"
    PROMISE = "promise"
    PAGE = "page"


@dataclass(frozen=True)
class Place:
    """A conversation: a channel or DM, or a thread of one. The three ids identify it, and the rest describes it."""

    workspace: str
    channel: str
    thread: str = ""
    # None keeps what is stored; a channel never seen before is public.
    visibility: Visibility | None = field(default=None, compare=False)
    private_thread: bool = field(default=False, compare=False)
    name: str = field(default="", compare=False)
    category: str = field(default="", compare=False)
    platform: str = field(default="", compare=False)

    @property
    def is_own_workspace(self) -> bool:
        """It is a DM that belongs to no community, and so is a workspace by itself."""
        return self.workspace == f"{OWN_WORKSPACE_PREFIX}{self.channel}"


@dataclass(frozen=True)
class Message:
    """One chat message. Its id is unique within its channel, threads included."""

    place: Place
    id: str
    author: str
    time: datetime
    text: str
    author_name: str = ""
    role: Role = Role.PERSON
    reply_to: str | None = None
    addressed: bool = False
    by_admin: bool = False
    # Its author's roles or user groups. Only those that the workspace trusts are stored.
    groups: frozenset[str] = field(default=frozenset(), compare=False)

    def unstored(self) -> "Entry":
        """Return the message as an entry with the id 0, for a prompt that holds it without the log doing so."""
        return Entry(
            0, Kind.MESSAGE, 0, self.place, self.time, self.text, self.author, self.author_name, self.id, self.role
        )


@dataclass(frozen=True)
class Entry:
    """A stored record of any kind. `id` is the store's own number, and is never reused."""

    id: int
    kind: Kind
    conversation: int
    place: Place
    time: datetime
    text: str
    author: str = ""
    author_name: str = ""
    # The rest is set for messages only.
    message_id: str = ""
    role: Role = Role.PERSON
    reply_to: str | None = None
    addressed: bool = False
    by_admin: bool = False

    @property
    def rank(self) -> Rank:
        """The least rank that a message's author had when they wrote it."""
        return Rank.APPOINTED if self.by_admin else Rank.MEMBER

    @property
    def by_agent(self) -> bool:
        return self.message_id.startswith(AGENT_PREFIX)


@dataclass(frozen=True)
class Audience:
    """What a platform proves readable right now: channels with their public threads, and private threads."""

    channels: frozenset[str] = frozenset()
    private_threads: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Viewer:
    """Who asks, and where the answer will be seen."""

    place: Place
    user: str
    # Only `user` will see the answer. In their own DM that holds anyway.
    alone: bool = False
    # None where no platform can be asked, so that stored visibility decides.
    audience: Audience | None = None
    # In the place's workspace.
    rank: Rank = Rank.MEMBER
    # What `user` goes by, which is noted with what they write.
    name: str = field(default="", compare=False)
    # Their roles or user groups.
    groups: frozenset[str] = field(default=frozenset(), compare=False)
    # Even in their own DM, nothing that they stated in another workspace is shown.
    one_workspace: bool = False
    # A program acts for `user`, and what it writes is marked so.
    agent: bool = field(default=False, compare=False)

    @classmethod
    def operator(cls, place: Place) -> "Viewer":
        """Return the viewer as whom the command line and the files act."""
        return cls(place, OPERATOR, rank=Rank.ADMIN)

    @property
    def is_admin(self) -> bool:
        """They are an admin of the workspace, appointed or not."""
        return self.rank > Rank.MEMBER

    @property
    def is_admin_here(self) -> bool:
        """They are an admin over this conversation, as everyone is over their own DM."""
        return self.is_admin or self.place.visibility is Visibility.DM

    @property
    def runs_a_community(self) -> bool:
        """They are one of a community's own admins. Anyone can open a DM, and be the admin of that."""
        return self.rank is Rank.ADMIN and not self.place.is_own_workspace

    def is_admin_of(self, place: Place) -> bool:
        """Tell whether their rank holds in a place. A DM shows what they stated in other workspaces too."""
        return self.is_admin and place.workspace == self.place.workspace

    def as_member(self) -> "Viewer":
        """Return the viewer without their rank, so that what an admin states has only a trusted member's weight."""
        return replace(self, rank=Rank.MEMBER, groups=self.groups | {ADMINS} if self.is_admin else self.groups)

    def as_admin(self, needed: Rank = Rank.APPOINTED) -> "Viewer":
        """Return the viewer for an admin's work, or raise. Without the rank, one may do it on one's own DM alone."""
        if self.rank < needed and self.place.visibility is Visibility.DM:
            return replace(self, alone=True, audience=Audience())
        self.rank.require(needed)
        return self


@dataclass(frozen=True)
class Question:
    """What to recall for."""

    text: str
    # Aware, in the asker's time zone, which is what "last Tuesday" is read in.
    time: datetime
    max_chars: int = 4000
    # Ids of the people mentioned.
    mentions: tuple[str, ...] = ()
    # The conversation's latest turns before the question, oldest first, for follow-ups.
    previous: tuple[Entry, ...] = ()
    # Records that the prompt holds already, and that need no recalling.
    present: frozenset[int] = frozenset()
    # Others in the conversation whose facts may be wanted, latest first.
    speakers: tuple[str, ...] = ()
    # Who asks: the "I" of the question.
    user: str = ""
    # The id and name of each person in the rest of the prompt, from whom their namesakes are told apart.
    names: tuple[tuple[str, str], ...] = ()
    # The messages in which it is asked, if they are stored. Recall is the same as if they were not.
    own: frozenset[int] = frozenset()
