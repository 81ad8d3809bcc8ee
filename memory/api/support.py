"""The questions of support channels: which went unanswered, and what solved them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta, tzinfo

from memory.api.base import Operations
from memory.errors import MnemobotError, NotEntitledError
from memory.recall import trust
from memory.records.answers import QuestionState, SupportDay, Unanswered
from memory.records.audience import Scope
from memory.records.entries import Entry, Place, Viewer
from memory.records.policy import Mode
from memory.records.trust import is_doubted
from memory.store import endorsements, facts, messages, places, questions, records
from memory.store.database import Db
from memory.text.terms import words

MOST_DAYS = 366


class Support(Operations):
    """The asker or an admin marks a solution. Admins see the questions that they can read."""

    async def note(self, place: Place, message_id: str) -> bool:
        """Note that a stored message may open a question. False if that was noted before."""
        return await self._db.write(questions.add, place, message_id)

    async def unread(self, platform: str) -> list[Entry]:
        """Load the messages that were noted, and that a restart kept from being read."""
        return await self._db.read(questions.unread, platform)

    async def unread_in(self, place: Place) -> list[Entry]:
        """Load the messages of a conversation that were noted, and have not been read yet, oldest first."""
        return await self._db.quick_read(questions.unread_in, place)

    async def settle(self, place: Place, message_id: str, state: QuestionState | None) -> bool:
        """Give a noted message its state, or None if it asks nothing. Only the first to do so is told True."""
        return await self._db.write(questions.settle, place, message_id, state)

    async def unanswer(self, place: Place, message_id: str) -> None:
        """Note that a question's answer could not be posted."""
        await self._db.record(lambda: self._db.write(questions.unanswer, place, message_id))

    async def solutions(self, viewer: Viewer, ids: Sequence[int]) -> dict[int, Entry]:
        """Load the readable solutions of the questions among some records, less those that recall leaves out."""
        return await self._read(viewer, _sound_solutions, ids) if ids else {}

    async def any_solution(self, ids: Collection[int]) -> bool:
        """Tell whether any of some records, which a viewer's own read has given, is marked as a solution."""
        return await self._db.read(questions.any_solution, ids)

    async def mark_solution(self, viewer: Viewer, message_id: str, *, on: bool = True) -> Entry:
        """Make a message in the viewer's place the one solution of its question, or end that. Return the question."""

        def mark(db: Db) -> Entry:
            scope = places.scope(db, viewer)
            question, answer = _question_and_answer(db, scope, viewer, message_id)
            if not on and questions.solutions(db, scope, [question.id]).get(question.id) != answer:
                raise MnemobotError("That message is not marked as the solution.")
            questions.solve(db, question.id, answer.id if on else None)
            return question

        question = await self._db.write(mark)
        await self._audit(viewer, "marked a solution" if on else "unmarked a solution", place=question.place)
        return question

    async def unanswered(
        self, viewer: Viewer, *, limit: int, offset: int = 0, channel: str | None = None
    ) -> Unanswered:
        """Load a page of the questions that the bot left alone and that have no solution, newest first."""
        return await self._read(viewer.as_admin(), questions.unanswered, channel, limit=limit, offset=offset)

    async def by_day(self, viewer: Viewer, days: int = 30, zone: tzinfo = UTC) -> list[SupportDay]:
        """Count what became of the questions of each of the last days, oldest first, for a chart."""
        today = self._clock().astimezone(zone).date()
        dates = [today - timedelta(ago) for ago in reversed(range(min(max(days, 1), MOST_DAYS)))]
        counts = {day: SupportDay(day) for day in dates}
        start = datetime.combine(dates[0], time(), zone)
        for asked, state, solved in await self._read(viewer.as_admin(), questions.since, start):
            # A platform's clock may be ahead of ours.
            day = counts[min(asked.astimezone(zone).date(), today)]
            day.solved += solved
            day.answered += not solved and state is QuestionState.ANSWERED
            day.unanswered += not solved and state is QuestionState.UNANSWERED
        return list(counts.values())

    async def dismiss(self, viewer: Viewer, question: int) -> None:
        """Take a question off the list of unanswered ones."""

        def dismiss(db: Db) -> Entry:
            found = records.get(db, [question], places.scope(db, viewer.as_admin()))
            if not (found and viewer.is_admin_of(found[0].place) and questions.dismiss(db, question)):
                raise MnemobotError("That question is no longer listed: /memory-admin unanswered shows those that are.")
            return found[0]

        await self._audit(viewer, "dismissed a question", place=(await self._db.write(dismiss)).place)


def _sound_solutions(db: Db, scope: Scope, ids: Sequence[int]) -> dict[int, Entry]:
    if not (solved := questions.solutions(db, scope, ids)):
        return {}
    marks = endorsements.marks_of(db, scope.workspace, [*ids, *(each.id for each in solved.values())])
    # A solution leaves it to its question to say what an address is for.
    asked = {each.id: " ".join(words(each.text)) for each in records.get(db, solved)}
    whole = [replace(answer, text=f"{asked[question]}\n{answer.text}") for question, answer in solved.items()]
    unproven = trust.contradicting(whole, facts.get(db, ids, scope), marks)
    return {
        question: answer
        for question, answer in solved.items()
        if answer.id not in unproven and not is_doubted(marks, answer.id)
    }


def _question_and_answer(db: Db, scope: Scope, viewer: Viewer, message_id: str) -> tuple[Entry, Entry]:
    place = viewer.place
    if places.policy(db, place.workspace).mode_of(place, Mode.ADDRESSED) is not Mode.SUPPORT:
        raise MnemobotError("Solutions are marked in support channels: an admin sets one with /memory-admin channel.")
    stored = messages.find(db, place.workspace, place.channel, [message_id])
    answer = next((each for each in records.get(db, (each.id for each in stored), scope) if each.text), None)
    if answer is None:
        raise MnemobotError("I do not have that message: it was erased, or its author has opted out.")
    question = questions.answered_by(db, answer, viewer.user)
    if question is None or question.id == answer.id or not records.get(db, [question.id], scope):
        raise MnemobotError(
            "I cannot tell which question that answers: pick a reply to it, or a message in its thread."
        )
    if question.author != viewer.user and not viewer.is_admin_of(question.place):
        raise NotEntitledError("Only the person who asked, or an admin, can mark the solution.")
    return question, answer
