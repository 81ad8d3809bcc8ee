"""One request for a reply, and what comes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.chat.attachments import Opened
from bot.chat.marks import Marks
from bot.protocol.events import Person
from memory import Memory
from memory.api.search import Snapshot
from memory.llm.model import Job, Purpose
from memory.records.answers import Source
from memory.records.entries import Entry, Kind, Question, Viewer
from memory.records.facts import Verdict
from memory.records.policy import Policy
from memory.records.results import Recalled
from memory.text.escaping import Labels


class Recalls:
    """One turn's recalls, which begin in the pause before it. Each serves its question again while it is valid."""

    def __init__(self) -> None:
        self._made: list[tuple[Question, Snapshot, Recalled]] = []

    async def of(self, memory: Memory, viewer: Viewer, question: Question) -> Recalled:
        """Return what bears on a question."""
        for asked, before, recalled in self._made:
            same = replace(asked, time=question.time) == question
            if same and await memory.search.still_valid(viewer, before, recalled):
                return recalled
        before = await memory.search.snapshot(viewer)
        recalled = await memory.recall(viewer, question)
        self._made.append((question, before, recalled))
        return recalled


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
    # A question in a support channel, which was not put to the bot.
    unprompted: bool = False
    marks: Marks = field(default_factory=Marks)
    # What the prompt and the tools' results call each person.
    labels: Labels = field(default_factory=Labels)
    # In a DM that belongs to no community: by name, the servers that may be asked about.
    servers: Mapping[str, Viewer] = field(default_factory=dict)
    # The name of the channel that the asker has open beside their DM.
    viewing: str = ""

    @property
    def text(self) -> str:
        return "\n".join(entry.text for entry in self.said)

    @property
    def stored(self) -> list[Entry]:
        return [entry for entry in self.said if entry.id]

    def job(self, purpose: Purpose) -> Job:
        """Describe a model call on this request's behalf."""
        return Job(purpose, self.viewer.place.workspace, self.person.id, self.policy.model)


@dataclass
class Answer:
    """A reply, and what happened while it was written."""

    text: str = ""
    # Every record that was in the prompt, as it was then.
    used: list[Entry] = field(default_factory=list)
    # Those that the text uses, and the links and notes by which code cites them in it.
    cited: list[Source] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    # What became of the writes, in English.
    receipts: list[str] = field(default_factory=list)
    # What the speaker must see exactly, whatever the model says of it: a reminder's time, or what a yes would change.
    marks: list[str] = field(default_factory=list)
    # What they are asked to confirm, in fixed English words.
    questions: list[str] = field(default_factory=list)
    # How many writes were not simply made.
    refusals: int = 0
    # The message has been acted on, so it needs no signal.
    acted: bool = False
    # The last call that would have written was faulty.
    faulty_call: bool = False
    # It said yes to what waited.
    confirmed: bool = False
    # It holds a server's memory in a DM, where no erasure or change of roles would reach it. So it is not stored.
    drew_on_a_server: bool = False

    @property
    def in_english(self) -> str:
        return "\n".join(dict.fromkeys(self.receipts))

    @property
    def lost_a_fact(self) -> bool:
        """Whether the signal should read the message after all, which it can without repeating a request."""
        return self.faulty_call and not self.marks and all(verdict.claim.kind is Kind.FACT for verdict in self.verdicts)

    def ask(self, question: str, mark: str) -> str:
        """Note that a change waits for a yes, and return the line that names it."""
        self.refusals += 1
        self.questions.append(question)
        self.tell(f"{question}\n{mark}", mark)
        return mark

    def tell(self, receipt: str, mark: str = "") -> str:
        """Note what became of a write, and return that."""
        self.receipts.append(receipt)
        self.marks += [mark] if mark else []
        return receipt
