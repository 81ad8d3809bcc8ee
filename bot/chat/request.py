"""One request for a reply, and what comes of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.chat.attachments import Opened
from bot.chat.recalls import Recalls
from bot.protocol.events import Person
from memory.facts import Verdict
from memory.policy import Policy
from memory.recall.labels import Labels
from memory.records import Entry, Viewer


@dataclass(frozen=True)
class Request:
    """What one person asks, in one message or a burst of them. An entry that is not stored has the id 0."""

    viewer: Viewer
    person: Person
    policy: Policy
    said: Sequence[Entry]
    mentions: tuple[str, ...] = ()
    quoted: Entry | None = None
    # The rest of a thread that the log does not hold.
    unlogged: Sequence[Entry] = ()
    files: Sequence[Opened] = ()
    recalls: Recalls = field(default_factory=Recalls)
    # In a thread: the message that began it, its title, and its forum's guidelines.
    head: Entry | None = None
    title: str = ""
    guidelines: str = ""
    # What the prompt and the tools' results call each person.
    labels: Labels = field(default_factory=Labels)

    @property
    def text(self) -> str:
        return "\n".join(entry.text for entry in self.said)

    @property
    def stored(self) -> list[Entry]:
        return [entry for entry in self.said if entry.id]


@dataclass
class Answer:
    """A reply, and what happened while it was written."""

    text: str = ""
    # Every record that was in the prompt, as it was then.
    used: list[Entry] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    # What code, not the model, tells the speaker of the writes.
    receipts: list[str] = field(default_factory=list)
    # The message has been acted on, so it needs no signal.
    acted: bool = False
