"""Memos, as people and the model view and edit them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo

from memory.api.base import Operations
from memory.errors import MnemobotError
from memory.recall.recaller import returning
from memory.records.entries import Entry, Kind, Viewer
from memory.records.facts import About, Change, Outcome, Subject, Trigger, Verdict, holding
from memory.records.memos import COMMITMENTS, MAX_REPEATING, Memo, MemoRequest, Refusal, standing
from memory.records.results import Action
from memory.store import audit, erasure, facts, memos, places, verdicts
from memory.store.database import Db
from memory.text.secrets import storable
from memory.text.times.schedules import Schedule
from memory.text.times.zones import zone_named
from memory.write import memo_gate


class Memos(Operations):
    """Blocks, instructions, lessons and commitments, seen through a viewer and so under the audience rule.

    A write takes the viewer that everyone in the place shares, since that is who will see its effects.
    """

    async def standing(self, viewer: Viewer, kinds: Collection[Kind]) -> list[Memo]:
        """List the memos in force for a viewer, their channel and their workspace, oldest first."""
        return standing(await self._applying(viewer, kinds), self._clock())

    async def block(self, viewer: Viewer, about: About) -> Memo | None:
        """Return the workspace's persona or the channel's charter."""
        return next((memo for memo in await self.standing(viewer, [Kind.BLOCK]) if memo.about is about), None)

    async def versions(self, viewer: Viewer, about: About) -> list[Memo]:
        """List the readable versions of a block, oldest first, with those that were undone."""
        return [memo for memo in await self._applying(viewer, [Kind.BLOCK]) if memo.about is about]

    async def last_change(self, viewer: Viewer, about: About) -> Memo | None:
        """Return the version of a block that an undo would end."""
        return next((memo for memo in reversed(await self.versions(viewer, about)) if not memo.ended), None)

    async def numbered(self, viewer: Viewer, number: int) -> Memo | None:
        """Find the instruction, lesson, reminder or promise of a number, if it is in force for the viewer."""
        held = await self.standing(viewer, [Kind.INSTRUCTION, Kind.LESSON, *COMMITMENTS]) if number else []
        return next((memo for memo in held if memo.entry.id == number), None)

    async def holds_everywhere(self, viewer: Viewer, kind: Kind) -> bool:
        """Tell whether the workspace's newest memo of a kind reaches even the channels that cannot read its place."""
        held = [memo for memo in await self.standing(viewer, [kind]) if memo.about is About.WORKSPACE]
        return not held or held[-1].published

    async def lessons(self, standing: Sequence[Memo], question: str) -> list[Memo]:
        """Pick the lessons whose situation a question brings back."""
        return await returning(self._db, self._parts.index, standing, question)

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
        versions = await self._read(viewer, facts.of_subjects, [subject], "timezone")
        held = [fact for fact in holding(versions, now=self._clock()) if not fact.claim.is_report]
        return zone_named(held[-1].claim.value) if held else None

    async def set(self, viewer: Viewer, wanted: MemoRequest) -> Verdict:
        """Store a memo that the viewer typed in a command or a file."""
        place = viewer.place
        if wanted.kind is Kind.REMINDER and (await self._db.quick_read(places.policy, place.workspace)).is_off(place):
            raise MnemobotError(
                "I am switched off in this channel, so I could not post it: ask in another, or in a DM."
            )
        now = self._clock()
        typed = replace(wanted, text=storable(wanted.text))
        claim = memo_gate.claim_of(typed, viewer.place, viewer.user, now, by_admin=viewer.is_admin)
        verdict = memo_gate.judge_typed(claim, viewer.place)
        # Words that an edit takes out of a block were screened when they came.
        if verdict.outcome is Outcome.ACCEPTED and wanted.change is not Change.RETRACT:
            screening = await self._parts.screen(viewer, claim.key, claim.value)
            verdict = memo_gate.judge_typed(replace(claim, topic=screening.topic), viewer.place, screening.found)
        return await self._db.write(verdicts.commit_typed, viewer, storable(viewer.name), verdict, now)

    async def end(self, viewer: Viewer, memo: Memo, said: Sequence[Entry] = ()) -> Verdict:
        """Undo a block's version, or drop any other memo for good, on a command or on what the viewer `said`."""
        now = self._clock()
        wanted = MemoRequest(memo.entry.kind, memo.about, "", Change.RETRACT)
        claim = memo_gate.claim_of(wanted, viewer.place, viewer.user, now, by_admin=viewer.is_admin)
        verdict = memo_gate.judge_ending(memo, claim, viewer.place)
        if not verdict.kept:
            return await self._commit_verdict(viewer, verdict, Trigger.TOOL if said else Trigger.COMMAND, said)
        await self._db.write(self._end, viewer, memo)
        await self._parts.upkeep.empty_log()
        return verdict

    async def move(self, viewer: Viewer, number: int, when: datetime | Schedule, *, once: bool = False) -> Memo:
        """Give the viewer's own reminder a new time or schedule. Unless `once`, one that repeats goes on from there."""
        memo, now = await self._reminder(viewer, number), self._clock()
        if isinstance(when, datetime) and memo.repeat and not once:
            when = Schedule.read(memo.repeat).moved(when, now)
        if isinstance(when, datetime):
            return await self._move(viewer, replace(memo, due=when, repeat=""))
        return await self._move(viewer, replace(memo, due=when.after(now), repeat=when.stored))

    async def skip(self, viewer: Viewer, number: int) -> Memo:
        """Leave out the next time of the viewer's own repeating reminder."""
        memo, now = await self._reminder(viewer, number), self._clock()
        following = Schedule.read(memo.repeat).after(max(memo.due or now, now)) if memo.repeat else None
        if following is None:
            raise MnemobotError("That reminder has no later time to skip to: move it or cancel it.")
        return await self._move(viewer, replace(memo, due=following))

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
            await self._db.record(lambda: self._db.write(memos.posted, reminder.entry.id, self._clock()))
        else:
            await self._db.record(lambda: self._db.write(memos.put_back, reminder, self._clock()))

    async def _reminder(self, viewer: Viewer, number: int) -> Memo:
        for memo in await self._applying(viewer, [Kind.REMINDER]):
            if memo.entry.id == number:
                return memo
        raise MnemobotError("You have no reminder with that number: /memory reminders lists them.")

    async def _move(self, viewer: Viewer, memo: Memo) -> Memo:
        entry, now = memo.entry, self._clock()
        wanted = MemoRequest(Kind.REMINDER, About.PERSON, entry.text, due=memo.due, repeat=memo.repeat)
        fault = memo_gate.untimely(
            memo_gate.claim_of(wanted, entry.place, viewer.user, now, by_admin=False), entry.place
        )
        others = [each for each in await self.standing(viewer, [Kind.REMINDER]) if each.entry.id != entry.id]
        repeating = sum(bool(each.repeat) for each in others if each.entry.place.channel == entry.place.channel)
        if fault := fault or (Refusal.FULL if memo.repeat and repeating >= MAX_REPEATING else ""):
            raise MnemobotError(f"Not moved: {fault}.")
        await self._db.write(memos.move, entry.id, memo.due or now, memo.repeat)
        return replace(memo, ended=False)

    async def _applying(self, viewer: Viewer, kinds: Collection[Kind]) -> list[Memo]:
        return await self._read(viewer, memos.applying, viewer, kinds)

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
            audit.add(db, viewer.place, Action(now, viewer.user, action, detail=memo.label))
