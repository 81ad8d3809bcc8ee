"""What stands behind the bot's answers, and what is done when one is wrong."""

from collections.abc import Iterable
from dataclasses import replace

from memory.api.base import Operations
from memory.errors import MnemobotError
from memory.records.answers import Explanation, Source
from memory.records.audience import Scope
from memory.records.entries import Entry, Kind, Role, Viewer, Visibility
from memory.records.facts import About, Evidence, Outcome, Verdict
from memory.records.memos import MAX_CHARS, MemoRequest
from memory.store import citations, messages, people, places, proposals, records, verdicts
from memory.store.database import Db
from memory.text.secrets import storable
from memory.write import memo_gate

MARKED_WRONG = "a member marked my answer as wrong"
# A lesson holds the correction, and the start of the question.
MAX_CORRECTION_CHARS = MAX_CHARS["lesson"] - memo_gate.SITUATION_CHARS - 30
_DOUBTED = "What memory has on this gave a wrong answer, so say that it is in doubt"
_NO_REPLY = "I no longer have that answer: it was erased, or it is somewhere that you cannot read."


class Answers(Operations):
    """Anyone who can read a reply may see the readable memories behind it, and say that it is wrong."""

    async def sources(self, viewer: Viewer, ids: Iterable[int]) -> list[Source]:
        """Load the readable ones of some records, in the order given, each with the message to link to."""
        return await self._read(viewer, citations.sources, list(ids))

    async def newest(self, viewer: Viewer, *, limit: int, offset: int = 0) -> list[Entry]:
        """Load a page of the bot's readable replies, newest first."""
        return await self._read(viewer, citations.replies, limit=limit, offset=offset)

    async def explain(self, viewer: Viewer, reply: int) -> Explanation:
        """Say which memories a reply used, and which others it saw."""
        if found := await self._read(viewer, citations.explain, reply):
            return found
        raise MnemobotError(_NO_REPLY)

    async def reply_to(self, viewer: Viewer, message_id: str) -> Entry:
        """Load the last post of the bot's cited answer to a message in the viewer's place."""

        def load(db: Db, scope: Scope) -> list[Entry]:
            said = records.get(db, (each.id for each in messages.with_answers(db, viewer.place, message_id)), scope)
            replies = [each for each in said if each.role is Role.ASSISTANT and each.reply_to == message_id]
            return [each for each in replies if citations.used_by(db, each.id)] or replies

        if replies := await self._read(viewer, load):
            return replies[-1]
        raise MnemobotError(_NO_REPLY)

    async def mark_wrong(self, viewer: Viewer, reply: int, correction: str = "") -> Verdict:
        """Make a lesson of a wrong answer, with the audience of the place where it was given.

        An admin's correction, or one in a DM, holds at once. Anything else waits for review.
        """
        found, typed = await self.explain(viewer, reply), " ".join(storable(correction).split())
        if len(typed) > MAX_CORRECTION_CHARS:
            raise MnemobotError(f"A correction has at most {MAX_CORRECTION_CHARS} characters: shorten it.")
        place = found.reply.place
        (await self._db.quick_read(places.policy, place.workspace)).require_on(place)
        verdict = await self._lesson(viewer, found, typed)

        def commit(db: Db) -> Verdict:
            if records.changed(db, [found.reply, *filter(None, [found.question])]):
                raise MnemobotError(_NO_REPLY)
            waiting = [each for each in proposals.drawn_from(db, [reply]) if each.verdict.outcome is Outcome.WAITING]
            if verdict.outcome is Outcome.WAITING and any(
                not typed or each.verdict.claim.speaker == viewer.user for each in waiting
            ):
                raise MnemobotError("That answer already waits for an admin's review.")
            final = verdicts.commit_typed(db, replace(viewer, place=place), storable(viewer.name), verdict, now)
            if final.outcome is Outcome.WAITING:
                people.note_name(db, places.workspace_id(db, place.workspace), viewer.user, storable(viewer.name), now)
            return final

        now = self._clock()
        return await self._db.write(commit)

    async def _lesson(self, viewer: Viewer, found: Explanation, typed: str) -> Verdict:
        place, screen = found.reply.place, self._parts.screen
        in_dm = place.visibility is Visibility.DM
        text = typed or _DOUBTED
        faults = (await screen(viewer, "lesson", typed)).found if typed else ()
        # It rests on the reply, and so goes with it. A copy of the reply's words would outlive a forgotten value.
        evidence = [Evidence.of(found.reply)]
        asked = _start(found.question, memo_gate.SITUATION_CHARS) if found.question else ""
        if found.question and not (await screen(viewer, "question", asked)).found:
            text = f"{text} (after the question: {asked})"
            evidence.insert(0, Evidence.of(found.question, asked))
        wanted = MemoRequest(Kind.LESSON, About.PERSON if in_dm else About.WORKSPACE, text)
        # Judged as an admin's, since only an admin can let it through.
        claim = memo_gate.claim_of(wanted, place, viewer.user, self._clock(), by_admin=not in_dm)
        verdict = memo_gate.judge_typed(claim, place, faults)
        by_admin = viewer.is_admin_of(place)
        verdict = replace(verdict, claim=replace(verdict.claim, evidence=tuple(evidence), by_admin=by_admin))
        if verdict.kept and not in_dm and not (by_admin and typed):
            return replace(verdict, outcome=Outcome.WAITING, reason=MARKED_WRONG)
        return verdict


def _start(message: Entry, chars: int) -> str:
    return " ".join(message.text.split())[:chars]
