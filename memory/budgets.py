"""Counting what the model costs, and holding it to the operator's limits."""

import asyncio
import logging
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum

from memory.clock import Clock
from memory.errors import StoreError
from memory.llm.model import Job, ModelUnavailableError, Purpose, Usage
from memory.store import places, usage
from memory.store.database import Database

log = logging.getLogger(__name__)

MINUTE = timedelta(minutes=1)
DAY = timedelta(days=1)


@dataclass(frozen=True)
class Limits:
    """Token budgets for a day in UTC, and a member's pace. 0 is no limit."""

    daily_tokens: int = 0
    workspace_daily_tokens: int = 0
    member_daily_tokens: int = 0
    member_replies_per_minute: int = 0


class Limit(StrEnum):
    """Which limit was reached."""

    TOTAL = "total"
    WORKSPACE = "workspace"
    MEMBER = "member"
    RATE = "rate"

    @property
    def personal(self) -> bool:
        return self in (Limit.MEMBER, Limit.RATE)


_RENEWS = "It renews at midnight UTC, or the bot's operator can raise it."
_EXPLANATIONS = {
    Limit.TOTAL: f"Today's token budget is spent. {_RENEWS}",
    Limit.WORKSPACE: f"This workspace's token budget for today is spent. {_RENEWS}",
    Limit.MEMBER: f"Your token budget for today is spent. {_RENEWS}",
    Limit.RATE: "You are asking faster than I may answer. Try again in a minute.",
}


class LimitError(ModelUnavailableError):
    """A call was not made. The text suits a member too, and the limit lifts by `until`."""

    def __init__(self, limit: Limit, until: datetime) -> None:
        super().__init__(_EXPLANATIONS[limit])
        self.limit, self.until = limit, until


class Budgets:
    """Every call of the model passes here, before and after."""

    def __init__(self, db: Database, clock: Clock, limits: Limits) -> None:
        self._db = db
        self._processes = db.processes
        self._clock = clock
        self.limits = limits
        # Since this process started.
        self.refusals: Counter[Limit] = Counter()
        self._day = date.min
        self._turning = asyncio.Lock()
        # The day's counts are held here too, so that an erasure or a full disk renews nobody's budget.
        self._members: Counter[str] = Counter()
        self._workspaces: Counter[str] = Counter()
        self._asked: dict[str, list[datetime]] = {}

    async def check(self, job: Job) -> None:
        """Raise LimitError if a call may not be made now. A member's own limits hold back only their replies."""
        await self._turn_day()
        if limit := await self._reached(job):
            raise self._refusal(limit)

    async def allows(self, job: Job) -> bool:
        """Tell whether a call could be made now, without counting a refusal."""
        await self._turn_day()
        return await self._reached(job) is None

    async def admit(self, job: Job) -> None:
        """Let a call begin, or raise LimitError."""
        await self.check(job)
        if job.user and job.purpose is Purpose.REPLY:
            self._asked[job.user] = recent = [*self._recent(job.user), self._clock()]
            most = self.limits.member_replies_per_minute
            if most and not await self._processes.add(_calls(job), 1, MINUTE, unless=most + 1 - len(recent)):
                self._asked[job.user] = self._recent(job.user)[:-1]
                raise self._refusal(Limit.RATE)

    async def record(self, cost: Usage) -> None:
        """Count a call. An answer that is paid for is never lost for want of space to count it."""
        await self._turn_day()
        self._workspaces[cost.job.workspace] += cost.tokens
        self._members[cost.job.user] += cost.tokens
        try:
            with self._processes.unchecked():
                await self._db.append([cost.job.workspace], usage.add, cost, self._day)
            if cost.job.user and self.limits.member_daily_tokens:
                await self._processes.add(self._tokens(cost.job), cost.tokens, DAY)
        except StoreError as error:
            log.warning("A call's tokens are counted only until the bot stops: %s", error)

    async def deferred(self, share: float = 1) -> list[str]:
        """List the workspaces whose background work waits for a budget, of which it may use a `share`."""
        await self._turn_day()
        total, by_workspace = await self._today()
        if _over(total / share, self.limits.daily_tokens):
            return await self._db.read(places.workspaces)
        return [
            name for name, tokens in by_workspace.items() if _over(tokens / share, self.limits.workspace_daily_tokens)
        ]

    async def _turn_day(self) -> None:
        """Start from the stored counts, if the day is new to this process."""
        async with self._turning:
            today = self._clock().astimezone(UTC).date()
            if today <= self._day:
                return
            try:
                with self._processes.unchecked():
                    self._members = await self._db.write(usage.begin_day, today)
            except StoreError as error:
                log.warning("Members' budgets start afresh: %s", error)
                self._members = Counter()
            self._workspaces = await self._db.read(usage.by_workspace, today)
            self._asked.clear()
            self._day = today

    async def _reached(self, job: Job) -> Limit | None:
        limits, (total, by_workspace) = self.limits, await self._today()
        # A probe of the server belongs to no workspace, and the bot must be able to start on a spent budget.
        if job.workspace and _over(total, limits.daily_tokens):
            return Limit.TOTAL
        if job.workspace and _over(by_workspace[job.workspace], limits.workspace_daily_tokens):
            return Limit.WORKSPACE
        if not job.user or job.purpose is not Purpose.REPLY:
            return None
        most = limits.member_daily_tokens
        if most and max(self._members[job.user], await self._processes.total(self._tokens(job), own=True)) >= most:
            return Limit.MEMBER
        most = limits.member_replies_per_minute
        if most and await self._processes.total(_calls(job)) + len(self._recent(job.user)) >= most:
            return Limit.RATE
        return None

    def _refusal(self, limit: Limit) -> LimitError:
        self.refusals[limit] += 1
        midnight = datetime.combine(self._day + DAY, time(), UTC)
        return LimitError(limit, self._clock() + MINUTE if limit is Limit.RATE else midnight)

    def _tokens(self, job: Job) -> str:
        """Name a member's count in all processes, which an opt-out or an erasure does not renew either."""
        return f"tokens {self._day} {job.user}"

    async def _today(self) -> tuple[int, Counter[str]]:
        """Return today's tokens in all and by workspace, with those that other processes took."""
        if not (self.limits.daily_tokens or self.limits.workspace_daily_tokens):
            return 0, Counter()
        stored = await self._db.read(usage.by_workspace, self._day)
        return max(stored.total(), self._workspaces.total()), stored | self._workspaces

    def _recent(self, person: str) -> list[datetime]:
        return [asked for asked in self._asked.get(person, ()) if self._clock() - asked < MINUTE]


def _calls(job: Job) -> str:
    return f"calls {job.user}"


def _over(spent: float, limit: int) -> bool:
    return 0 < limit <= spent
