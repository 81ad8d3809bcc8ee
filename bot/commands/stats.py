"""What is stored and what waits, and consolidating it now."""

from bot.commands.base.call import Call
from bot.protocol.views import Row, View
from bot.wording import count
from memory.llm.model import Purpose
from memory.records.entries import Kind
from memory.records.storage import Backlog

# A platform may drop an answer that takes a quarter of an hour.
_CONSOLIDATE_SECONDS = 600
_RECENT_DAYS = 30
_NAMES = {Kind.MESSAGE: "Messages", Kind.FACT: "Versions of facts", Kind.JOURNAL: "Journal entries"}
_PURPOSES: dict[str, str] = {Purpose.SIGNAL: "noting facts", Purpose.DISTIL: "summarising"}


async def stats(call: Call) -> View:
    """Count what the caller can read."""
    stored = await call.memory.stats.counts(call.viewer)
    counts = {name: stored.records.get(kind, 0) for kind, name in _NAMES.items()}
    counts |= {"People": stored.people, "Channels": len(call.channels), "Writes to review": stored.waiting_writes}
    shown = [Row(f"{number:,}", name) for name, number in counts.items()]
    backlog = stored.backlog
    pending = f"{backlog.open:,} still going, {backlog.waiting:,} due, {backlog.held:,} imported"
    shown.append(Row(pending, "Conversations to summarise"))
    if backlog.failing:
        shown.append(Row(f"{backlog.failing:,}", "Failing", backlog.last_error))
    if call.viewer.is_admin:
        shown += [*await _quirks(call), *await _tokens(call)]
    return View("In the channels that you can read", tuple(shown))


async def _quirks(call: Call) -> list[Row]:
    return [
        Row(", ".join(quirks), f"Learned about the model {name}", "The bot adapts, and tests this again by itself.")
        for name, quirks in (await call.memory.stats.model_quirks(call.viewer)).items()
    ]


async def _tokens(call: Call) -> list[Row]:
    today, month = [await call.memory.stats.spent(call.viewer, days) for days in (1, _RECENT_DAYS)]
    budget = call.memory.budgets.limits.workspace_daily_tokens
    return [
        Row(
            f"{sum(each.tokens for each in spent):,}{f' of {limit:,}' if limit else ''}",
            f"The whole workspace's tokens {when}",
            ", ".join(f"{_PURPOSES.get(each.purpose, each.purpose)} {each.tokens:,}" for each in spent),
        )
        for when, spent, limit in (("today (UTC)", today, budget), (f"in {_RECENT_DAYS} days", month, 0))
    ]


async def consolidate(call: Call) -> View:
    """Consolidate the workspace's pending episodes, and report on those that the caller can read."""
    before = await call.memory.stats.counts(call.viewer)
    with call.using_the_model():
        await call.memory.journal.consolidate(call.viewer, _CONSOLIDATE_SECONDS)
    after = await call.memory.stats.counts(call.viewer)
    facts, entries = (max(after.records.get(k, 0) - before.records.get(k, 0), 0) for k in (Kind.FACT, Kind.JOURNAL))
    left = _pending(after.backlog)
    done = count(max(_pending(before.backlog) - left, 0), "conversation")
    made = f"{count(entries, 'journal entry', 'journal entries')} and {count(facts, 'fact')}"
    rest = f"\n{left:,} still pending: run this again, or see /{call.command.group} stats." if left else ""
    return View(f"In the channels that you can read, I turned {done} into {made}.{rest}")


def _pending(backlog: Backlog) -> int:
    return backlog.open + backlog.waiting + backlog.held
