"""Digests for channels: their schedules, and what each one says."""

import asyncio
import logging
from dataclasses import replace
from datetime import datetime, timedelta

from memory.api.base import Operations
from memory.errors import MnemobotError
from memory.llm.model import Job, ModelError, Purpose
from memory.recall.current_values import standing
from memory.records.audience import Scope
from memory.records.briefings import DigestPlan, Point, Section, id_of
from memory.records.entries import Kind, Place, Role, Viewer, Visibility
from memory.records.facts import Change, Fact
from memory.records.results import Cited
from memory.records.rights import Rank
from memory.store import decisions, digests, endorsements, facts, messages, places, receipts, records
from memory.store.database import Db
from memory.text.escaping import shorten
from memory.text.times.schedules import Schedule
from memory.write import briefing

log = logging.getLogger(__name__)

MAX_POINTS = 12
MAX_ATTEMPTS = 4
RETRY_AFTER = timedelta(minutes=15)
LONGEST_PERIOD = timedelta(days=31)
_MOST_ENTRIES = 100
_MOST_MESSAGES = 600


class Digests(Operations):
    """A digest is made when it is due, from what everyone in its channel can read then, and is not stored."""

    async def plans(self, viewer: Viewer) -> list[DigestPlan]:
        """List the schedules of the channels that an admin can read, the soonest first."""
        viewer.rank.require(Rank.APPOINTED)
        return await self._db.read(lambda db: digests.readable(db, places.settings_scope(db, viewer)))

    async def schedule(self, viewer: Viewer, place: Place, schedule: Schedule) -> datetime:
        """Give a channel that an admin can read its digests. Return when the first is due."""
        await self._require(viewer, place)
        (await self._db.read(places.policy, place.workspace)).require_on(place)
        now = self._clock()
        if schedule.is_hourly or not (due := schedule.after(now)):
            raise MnemobotError('A digest comes at most once a day: try "every day 9am" or "every Monday 9am".')
        period = (schedule.after(due) or due + LONGEST_PERIOD) - due
        await self._db.write(digests.schedule, place, schedule.stored, due, min(due - period, now))
        await self._audit(viewer, "scheduled a digest for", detail=f"channel:{place.channel}", place=place)
        return due

    async def stop(self, viewer: Viewer, channel: str) -> None:
        """End a channel's digests, as an admin."""
        plan = next((plan for plan in await self.plans(viewer) if plan.place.channel == channel), None)
        if plan is None:
            raise MnemobotError("That channel gets no digest: /memory-admin digest lists those that do.")
        await self._db.write(digests.remove, plan.conversation)
        await self._audit(viewer, "stopped the digest for", detail=f"channel:{channel}", place=plan.place)

    async def preview(self, viewer: Viewer, everyone: Viewer) -> tuple[datetime, list[Point]]:
        """Show an admin what `everyone` in a channel would get now, and since when. Raises ModelError."""
        await self._require(viewer, everyone.place)
        policy = await self._db.read(places.policy, viewer.place.workspace)
        if policy.isolates(everyone.place) and everyone.place.channel != viewer.place.channel:
            raise MnemobotError("That channel is isolated, so preview its digest there.")
        planned = (plan.since for plan in await self.plans(viewer) if plan.place == everyone.place)
        since = max(next(planned, self._clock() - timedelta(days=7)), self._clock() - LONGEST_PERIOD)
        return since, await self._points(everyone, since, viewer.user, plain=self._parts.model.small)

    async def due(self, platform: str) -> list[DigestPlan]:
        """List the plans whose digest a platform should post now."""
        earliest = self._clock() - LONGEST_PERIOD
        found = await self._db.read(digests.due, platform, self._clock())
        return [replace(plan, since=max(plan.since, earliest)) for plan in found]

    async def write(self, everyone: Viewer, plan: DigestPlan) -> list[Point] | None:
        """Write a digest. None if the model failed and will be asked again: the last try lists the facts without it."""
        plain = self._parts.model.small or plan.attempts >= MAX_ATTEMPTS - 1
        try:
            return await self._points(everyone, plan.since, "", plain=plain)
        except ModelError as error:
            log.warning("The digest for channel %s waits: %s", plan.place.channel, error)
            await self.put_back(plan, plan)
            return None

    async def take(self, plan: DigestPlan, until: datetime) -> DigestPlan | None:
        """Claim a digest that covers the time `until`. Return the plan as it now is, or None if it has changed."""
        taken = replace(plan, due=self._following(plan), since=until, attempts=0)
        return taken if await self._db.write(digests.advance, plan, taken) else None

    async def put_back(self, stored: DigestPlan, failed: DigestPlan) -> None:
        """Have a digest that failed tried again soon or, when it has been tried enough, covered by the next."""
        attempts = (failed.attempts + 1) % MAX_ATTEMPTS
        due = self._clock() + RETRY_AFTER if attempts else self._following(failed)
        await self._db.record(
            lambda: self._db.write(digests.advance, stored, replace(failed, due=due, attempts=attempts))
        )

    def _following(self, plan: DigestPlan) -> datetime:
        now = self._clock()
        return Schedule.read(plan.repeat).after(now) or now.replace(year=9000, day=1)

    async def _require(self, viewer: Viewer, place: Place) -> None:
        viewer.rank.require(Rank.APPOINTED)
        if place.visibility is Visibility.DM:
            raise MnemobotError("A digest is for a channel: name one, or use /memory catch-up for yourself.")
        if viewer.audience is None:
            readable = place.visibility in (Visibility.PUBLIC, None)
        else:
            readable = place.channel in viewer.audience.channels
        if place.workspace != viewer.place.workspace or not (readable or place.channel == viewer.place.channel):
            raise MnemobotError("Choose a channel that you and I can both read, or run this command in it.")

    async def _points(self, everyone: Viewer, since: datetime, user: str, *, plain: bool) -> list[Point]:
        model, workspace = self._parts.model, everyone.place.workspace
        everyone = replace(everyone, user="", alone=False)
        changed, journal, said = await self._read(everyone, self._news, since)
        if plain:
            return await self._listed(changed)

        def choose() -> list[Fact | Cited]:
            summed = [*briefing.fitting(changed, model, 0.25), *briefing.fitting(journal, model, 0.35)]
            return briefing.in_order(briefing.fitting([*summed, *said], model))

        if not (sources := await asyncio.to_thread(choose)):
            return []
        read = await self._db.read(records.get, list(map(id_of, sources)))
        job = Job(Purpose.DREAM, workspace, user, (await self._db.read(places.policy, workspace)).model)
        turns = briefing.digest_prompt(sources)
        draft = await model.ask(job, turns, briefing.DigestDraft, max_tokens=briefing.answer_tokens(model))
        points = await briefing.screened(model, job, briefing.points(draft.points, sources)[:MAX_POINTS])
        # Any point may have drawn on any line.
        erased = await self._db.read(records.changed, read)
        if erased or len(read) < len(sources):
            raise ModelError("Something was erased while the digest was written.")
        return points

    async def _listed(self, changed: list[Fact]) -> list[Point]:
        decided = await self._db.read(decisions.of, [fact.id for fact in changed])
        return [
            Point(
                shorten(briefing.stated(fact), briefing.MAX_POINT_CHARS),
                (fact,),
                Section.DECISION if decided.get(fact.id) else Section.CHANGE,
            )
            for fact in changed[:MAX_POINTS]
        ]

    def _news(self, db: Db, scope: Scope, since: datetime) -> tuple[list[Fact], list[Fact | Cited], list[Cited]]:
        """Load the shared facts that changed, the journal, and people's messages, each newest first."""
        versions = facts.shared(db, scope)
        held = {fact.id for fact in standing(versions, self._clock())}
        # A fact may be learned hours after it was said, but history that is read late is no news.
        recent = [fact for fact in versions if fact.learned >= since and fact.claim.time >= since - timedelta(days=1)]
        changed = [fact for fact in reversed(recent) if fact.id in held or fact.claim.change is Change.RETRACT]

        def newest(kind: Kind, limit: int) -> list[int]:
            return endorsements.undoubted(db, scope.workspace, messages.since(db, scope, kind, since, limit))

        journal = receipts.cite(db, scope, newest(Kind.JOURNAL, _MOST_ENTRIES))
        said = records.get(db, newest(Kind.MESSAGE, _MOST_MESSAGES), scope)
        return changed, journal, [Cited(entry, entry) for entry in reversed(said) if entry.role is Role.PERSON]
