"""The log: every stored message, and each conversation's window onto it."""

import hashlib
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from memory.clock import Clock
from memory.errors import NotEntitledError
from memory.pace import DISTILLING
from memory.records.entries import AGENT_PREFIX, Entry, Message, Place, Role, Viewer
from memory.records.results import Added
from memory.records.trust import TrustMarks
from memory.store import (
    endorsements,
    episodes,
    marks,
    memos,
    messages,
    people,
    places,
    records,
    replies,
    sessions,
    tombstones,
)
from memory.store.backup import restore
from memory.store.database import Database, Db, read_by, write_by
from memory.store.groups import Groups
from memory.text.secrets import prepared

_CLOCK_CHECK_SECONDS = 60


class Messages:
    """Stores messages, and keeps track of which still wait for an answer."""

    active = read_by(messages.active)
    latest_ids = read_by(messages.latest_ids)
    last_before = read_by(messages.last_before)
    session = read_by(sessions.load)
    window_start = read_by(sessions.window_start)
    set_partner = write_by(sessions.set_partner)
    unanswered = read_by(replies.due)
    mark_answered = write_by(replies.settle)
    # Marks a message as pinned or as a solution, or unmarks it. It checks no rights.
    endorse = write_by(endorsements.put_on_message)
    restored_at = read_by(restore.restored_at)

    def __init__(self, db: Database, clock: Clock, quiet_seconds: float) -> None:
        self._db = db
        self._clock = clock
        # Background work gives way to what is done within it.
        self.replying = db.pace.reply
        self._quiet_seconds = quiet_seconds
        self._adding_live = Groups(partial(self._add_each, live=True))
        self._clock_checked = 0.0

    async def add_own(self, viewer: Viewer, text: str, reference: str = "") -> Entry:
        """Store, in the viewer's place, what they sent from outside the chat. It checks no rights."""
        own = hashlib.sha256(f"{viewer.user}\0{reference or uuid.uuid4()}".encode(errors="replace")).hexdigest()[:32]
        # No platform dated it, so it must not vouch for this machine's clock.
        place, id_ = replace(viewer.place, platform=""), f"{AGENT_PREFIX if viewer.agent else 'web:'}{own}"
        message = Message(place, id_, viewer.user, self._clock(), text, viewer.name, by_admin=viewer.is_admin)
        await self.add([replace(message, groups=viewer.groups)], live=True)
        if (stored := await self.find(place, id_)) is None:
            raise NotEntitledError("Not stored: you have opted out, or that message was erased earlier.")
        return stored

    async def add(self, batch: Iterable[Message], *, live: bool) -> Added:
        """Commit the messages that are new. Those that are not `live` are distilled only on request."""
        said = list(batch)
        if not live:
            return (await self._add_each([said], live=False))[0]
        await self._check_clock(said)
        return await self._adding_live.run(said)

    async def _add_each(self, batches: Sequence[list[Message]], *, live: bool) -> list[Added]:
        def add(db: Db) -> list[Added]:
            masked = [[prepared(message) for message in batch] for batch in batches]
            return messages.add_each(db, masked, self._quiet_seconds, live=live)

        return await self._db.append({message.place.workspace for batch in batches for message in batch}, add)

    async def give_way(self) -> None:
        """Wait while someone waits for a reply and the process is short of time."""
        await self._db.pace.give_way(DISTILLING)

    async def _check_clock(self, said: Sequence[Message]) -> None:
        """An erasure bars what is older, so one made while the clock ran ahead would bar all until that date."""
        now = self._clock()
        if abs(now.timestamp() - self._clock_checked) < _CLOCK_CHECK_SECONDS:
            return
        # A platform dates its messages itself. The terminal's would agree with any clock, also one that runs behind.
        times = [each.time for each in said if each.role is Role.PERSON and each.place.platform not in ("", "terminal")]
        if times and abs((now - max(times)).total_seconds()) < tombstones.CLOCKS_AGREE_SECONDS:
            self._clock_checked = now.timestamp()
            await self._db.write(tombstones.bring_back, max(times))

    async def add_reply(
        self, parts: Sequence[Message], answers: Sequence[Entry], prompt: Sequence[Entry], cited: Sequence[int] = ()
    ) -> None:
        """Commit the bot's reply, linked to what it answers, all that its prompt held, and what it used."""
        said = [prepared(part) for part in parts]
        to = {part.place.workspace for part in said}
        await self._db.record(
            lambda: self._db.append(to, replies.add, said, answers, prompt, self._quiet_seconds, cited)
        )

    async def get(self, ids: Iterable[int]) -> list[Entry]:
        """Load records by ids that a viewer's own read has given. Their audience is not checked again."""
        return await self._db.read(records.get, list(ids))

    async def writers(self, summaries: Sequence[Entry]) -> dict[int, dict[str, str]]:
        """Return, for each journal entry, the id and name of each who wrote its messages."""
        return await self._db.read(people.behind, summaries) if summaries else {}

    async def trust_marks(self, workspace: str, entries: Sequence[Entry]) -> TrustMarks:
        """Tell which of some records, that a viewer's own read has given, count for more or for less."""
        ids = [entry.id for entry in entries]
        return await self._db.quick_read(lambda db: endorsements.marks_of(db, places.workspace_id(db, workspace), ids))

    async def unanswered_in(self, place: Place) -> list[Entry]:
        """Load the messages of a conversation that still wait for an answer, oldest first."""
        return await self._db.quick_read(replies.due_in, place)

    async def previews(self, asked: Sequence[Entry]) -> list[str]:
        """List the posts in which an answer to some messages was begun."""
        return await self._db.quick_read(replies.previews, asked)

    async def note_preview(self, asked: Sequence[Entry], posts: Sequence[str]) -> None:
        """Note those posts or, given none, that the answer is whole."""
        await self._db.append({entry.place.workspace for entry in asked}, replies.note_preview, asked, posts)

    async def find(self, place: Place, message_id: str) -> Entry | None:
        """Load a message of a channel or of one of its threads."""
        found = await self._db.quick_read(messages.find, place.workspace, place.channel, [message_id])
        return found[0] if found else None

    async def as_entries(self, batch: Sequence[Message]) -> list[Entry]:
        """Give messages as a prompt may hold them, storing none: as stored if they are, and never if erased."""
        return await self._db.read(messages.as_entries, [prepared(message) for message in batch]) if batch else []

    async def scroll(self, place: Place, start: datetime) -> None:
        """Let a conversation's messages before a time out of its window."""
        await self._db.write(sessions.scroll, place, start, self._clock())

    async def hasten(self, conversation: int, before: datetime) -> None:
        """Have a conversation's messages before a time distilled next, without waiting for it to go quiet."""
        await self._db.write(episodes.hasten, conversation, before, self._clock())

    async def start_afresh(self, place: Place) -> None:
        """Empty a conversation's window. Long-term memory stays."""
        await self._db.write(sessions.scroll, place, self._clock(), self._clock(), fresh=True)

    async def partner(self, place: Place) -> str:
        """Return the person whose follow-ups in a thread need no mention, or ''."""
        return await self._db.quick_read(sessions.partner, place)

    async def address(self, message: Entry) -> bool:
        """Note that an edit has addressed a message to the bot, and tell whether it now waits for an answer."""
        return await self._db.write(sessions.address, message.id)

    async def note_rank(self, author: Viewer, message: Entry) -> Entry:
        """Give a message the rank that its author has now. An edit's words are new, so that is the one that counts."""
        await self._db.write(memos.note_rank, message.id, by_admin=author.is_admin)
        return replace(message, by_admin=author.is_admin)

    async def gaps(self, platform: str) -> str | None:
        """Return what a platform's bot has noted of the history that it has still to read."""
        noted: str | None = await self._db.read(marks.mark, f"gaps {platform}")
        return noted

    async def change_gaps(self, platform: str, change: Callable[[str | None], str]) -> None:
        """Change that note, in which other processes keep theirs too."""
        name = f"gaps {platform}"
        await self._db.write(lambda db: marks.set_mark(db, name, change(marks.mark(db, name))))

    @property
    def failed_writes(self) -> int:
        """How many writes of any kind the store has failed since it was opened."""
        return self._db.failed_writes

    async def require_space(self) -> None:
        """Raise StoreError while the store cannot be written."""
        await self._db.require_space()
