"""Memos, as people and the model view and edit them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import timedelta, tzinfo

from memory.api.upkeep import Upkeep
from memory.clock import Clock
from memory.index.index import Index
from memory.recall.lessons import returning
from memory.records import results
from memory.records.entries import Entry, Kind, Viewer
from memory.records.facts import About, Change, Outcome, Subject, Trigger, Verdict, holding
from memory.records.memos import COMMITMENTS, Memo, MemoRequest, Refusal, standing
from memory.store import audit, erasure, facts, memos, places, verdicts
from memory.store.database import Database, Db
from memory.text.secrets import storable
from memory.text.times import zone_named
from memory.write import memo_gate
from memory.write.proposals import GateContext, Withheld
from memory.write.reader import Screen

# A model takes a while to read "in ten seconds".
_JUST_PAST = timedelta(seconds=30)


class Memos:
    """Blocks, instructions, lessons and commitments, seen through a viewer and so under the audience rule.

    A write takes the viewer that everyone in the place shares, since that is who will see its effects.
    """

    def __init__(self, db: Database, index: Index, upkeep: Upkeep, screen: Screen, clock: Clock) -> None:
        self._screen = screen
        self._db = db
        self._index = index
        self._upkeep = upkeep
        self._clock = clock

    async def standing(self, viewer: Viewer, kinds: Collection[Kind]) -> list[Memo]:
        """List the memos in force for a viewer, their channel and their workspace, oldest first."""
        return standing(await self._applying(viewer, kinds), self._clock())

    async def block(self, viewer: Viewer, about: About) -> Memo | None:
        """Return the workspace's persona or the channel's charter."""
        return next((memo for memo in await self.standing(viewer, [Kind.BLOCK]) if memo.about is about), None)

    async def versions(self, viewer: Viewer, about: About) -> list[Memo]:
        """List the readable versions of a block, oldest first, with those that were undone."""
        return [memo for memo in await self._applying(viewer, [Kind.BLOCK]) if memo.about is about]

    async def lessons(self, standing: Sequence[Memo], question: str) -> list[Memo]:
        """Pick the lessons whose situation a question brings back."""
        return await returning(self._db, self._index, standing, question)

    async def commitments(self, viewer: Viewer) -> list[Memo]:
        """List a person's reminders and promises, soonest first. A reminder that has `ended` was never posted."""
        found = await self._applying(viewer, COMMITMENTS)
        listed = [*standing(found, self._clock()), *(memo for memo in found if memo.ended)]
        return sorted(listed, key=lambda memo: memo.due or memo.entry.time)

    async def all_blocks(self, workspace: str) -> list[Memo]:
        """List the newest persona and each channel's charter whatever their audience, for the operator.

        To write one back, `set` it as an admin from a viewer in its `entry.place`.
        """
        found = await self._db.read(memos.everywhere, workspace, [Kind.BLOCK])
        newest = {
            memo.entry.place.channel if memo.about is About.CHANNEL else "": memo for memo in found if not memo.ended
        }
        return [memo for memo in newest.values() if memo.entry.text]

    async def zone(self, viewer: Viewer) -> tzinfo | None:
        """Return the time zone that a person has stated, if that may be known where they are."""
        subject = Subject(About.PERSON, viewer.user)
        versions = await self._db.read(
            lambda db: facts.of_subjects(db, places.scope(db, viewer), [subject], "timezone")
        )
        held = [fact for fact in holding(versions, now=self._clock()) if not fact.claim.is_report]
        return zone_named(held[-1].claim.value) if held else None

    async def set(self, viewer: Viewer, wanted: MemoRequest, *, name: str = "", by_admin: bool = False) -> Verdict:
        """Store a memo that the viewer, who goes by `name`, typed in a command or a file."""
        now = self._clock()
        typed = replace(wanted, text=storable(wanted.text))
        claim = memo_gate.claim_of(typed, viewer.place, viewer.user, now, by_admin=by_admin)
        verdict = memo_gate.judge_typed(claim, viewer.place)
        # Words that an edit takes out of a block were screened when they came.
        if verdict.outcome is Outcome.ACCEPTED and wanted.change is not Change.RETRACT:
            screening = await self._screen(viewer, claim.key, claim.value)
            verdict = memo_gate.judge_typed(replace(claim, topic=screening.topic), viewer.place, screening.found)
        return await self._db.write(verdicts.commit_typed, viewer, storable(name), verdict, now)

    async def hear(
        self,
        viewer: Viewer,
        wanted: MemoRequest,
        quote: str,
        scene: GateContext,
        trigger: Trigger,
        *,
        moves: Memo | None = None,
        situation: Entry | None = None,
    ) -> Verdict:
        """Store a memo that a quote from a scene's new messages asks for."""
        said = [message for message in scene.messages if message.id not in scene.old]
        heard = replace(wanted, text=storable(wanted.text))
        # Its words would be stored with the lesson.
        if situation and (await self._screen(viewer, "question", situation.text)).found:
            situation = None
        verdict = memo_gate.judge_heard(heard, quote, said, scene, moves=moves, situation=situation)
        # An edited message is read again, perhaps after its reminder was posted.
        if verdict.kept and wanted.due and wanted.due + _JUST_PAST <= self._clock():
            verdict = replace(verdict, outcome=Outcome.REJECTED, reason=Refusal.PAST)
        return await self._commit(viewer, verdict, trigger, [*filter(None, [situation]), *scene.messages])

    async def read(
        self, viewer: Viewer, wanted: MemoRequest, message: Entry, situation: Entry | None = None
    ) -> Verdict:
        """Store a memo that a rule found in a message, whose words it keeps."""
        screening = await self._screen(viewer, wanted.label, wanted.text)
        scene = GateContext([message], withheld=[Withheld(wanted.text, reason) for reason in screening.found])
        return await self.hear(viewer, wanted, message.text, scene, Trigger.SIGNAL, situation=situation)

    async def note_rank(self, message: Entry, *, by_admin: bool) -> None:
        """Note the rank that a message's author has now. An edit's words are new, so that is the one that counts."""
        await self._db.write(memos.note_rank, message.id, by_admin=by_admin)

    async def end(self, viewer: Viewer, memo: Memo, *, by_admin: bool, said: Sequence[Entry] = ()) -> Verdict:
        """Undo a block's version, or drop any other memo for good, on a command or on what the viewer `said`."""
        now = self._clock()
        wanted = MemoRequest(memo.entry.kind, memo.about, "", Change.RETRACT)
        claim = memo_gate.claim_of(wanted, viewer.place, viewer.user, now, by_admin=by_admin)
        verdict = memo_gate.judge_ending(memo, claim, viewer.place)
        if not verdict.kept:
            return await self._commit(viewer, verdict, Trigger.TOOL if said else Trigger.COMMAND, said)
        await self._db.write(self._end, viewer, memo)
        await self._upkeep.empty_log()
        return verdict

    async def mark_read(self, messages: Sequence[Entry]) -> None:
        """Note that messages were nothing but memos, so that no fact is made of them."""
        await self._db.write(memos.mark_read, [message.id for message in messages])

    async def due(self, platform: str) -> list[Memo]:
        """List the reminders that a platform should post now."""
        return await self._db.read(memos.due, platform, self._clock())

    async def take(self, reminder: Memo) -> Entry | None:
        """Claim a reminder for posting, and return it as it stands now. Only one claim succeeds."""
        return await self._db.write(memos.take, reminder.entry.id, self._clock())

    async def settle(self, reminder: Memo, *, posted: bool) -> None:
        """Note that a reminder was posted, or have it tried again later."""
        if posted:
            await self._db.write(memos.drop, [reminder.entry.id], self._clock())
        else:
            await self._db.write(memos.put_back, reminder.entry.id, self._clock())

    async def _applying(self, viewer: Viewer, kinds: Collection[Kind]) -> list[Memo]:
        return await self._db.read(lambda db: memos.applying(db, places.scope(db, viewer), viewer, kinds))

    async def _commit(self, viewer: Viewer, verdict: Verdict, trigger: Trigger, read: Sequence[Entry]) -> Verdict:
        done = await self._db.write(verdicts.commit, viewer, [verdict], trigger, self._clock(), read)
        return done[0] if done else replace(verdict, outcome=Outcome.REJECTED, reason="the message has changed")

    def _end(self, db: Db, viewer: Viewer, memo: Memo) -> None:
        now, kind = self._clock(), memo.entry.kind
        if kind is Kind.BLOCK:
            memos.end(db, memo.entry.id, now)
        else:
            # What it had replaced must not come back into force.
            others = memos.applying(db, places.scope(db, viewer), viewer, [kind]) if memo.topic else []
            replaced = [each.entry.id for each in others if (each.about, each.topic) == (memo.about, memo.topic)]
            memos.drop(db, {memo.entry.id, *replaced}, now)
            erasure.owe_sweep(db, now)
        if memo.about is not About.PERSON:
            action = "undo" if kind is Kind.BLOCK else "drop"
            audit.add(db, viewer.place, results.Action(now, viewer.user, action, detail=memo.label))
