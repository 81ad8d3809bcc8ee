"""What is stored and what waits, and distilling it now."""

import asyncio
from contextlib import suppress

from bot.commands.base.call import Call
from bot.protocol.views import Row, View
from bot.wording import count
from memory.llm.client import ModelClient
from memory.records.entries import Kind
from memory.records.storage import Backlog

# Discord drops an answer that takes a quarter of an hour.
_CONSOLIDATE_SECONDS = 600
_RECENT_DAYS = 30
_NAMES = {Kind.MESSAGE: "Messages", Kind.FACT: "Versions of facts", Kind.JOURNAL: "Journal entries"}


async def stats(call: Call) -> View:
    """Count what the caller can read."""
    stored = await call.memory.stats.counts(call.viewer)
    counts = {name: stored.records.get(kind, 0) for kind, name in _NAMES.items()}
    counts |= {"People": stored.people, "Channels": len(call.channels), "Writes to review": stored.waiting_writes}
    shown = [Row(f"{number:,}", name) for name, number in counts.items()]
    backlog = stored.backlog
    pending = f"{backlog.open:,} still going, {backlog.waiting:,} due, {backlog.held:,} imported"
    shown.append(Row(pending, "Conversations to distil"))
    if backlog.failing:
        # The error may name the operator's server.
        shown.append(Row(f"{backlog.failing:,}", "Failing", backlog.last_error if call.person.is_admin else ""))
    if not call.confined:
        shown += [*await _learned(call), *await _tokens(call)]
    return View("In the channels that you can read", tuple(shown))


async def _learned(call: Call) -> list[Row]:
    """Show what is known of the models that serve this workspace, and of none that another has chosen."""
    model = call.memory.model
    if not isinstance(model, ModelClient):
        return []
    # Until a server has named its one model, `name` is empty.
    used = {*model.configured(), (await call.memory.workspaces.policy(call.place.workspace)).model}
    return [
        Row(", ".join(lessons), f"Learned about the model {name}", "The bot adapts, and tests this again by itself.")
        for name, lessons in model.learned().items()
        if name in used or not model.name
    ]


async def _tokens(call: Call) -> list[Row]:
    """A cost reveals no content, so it is given for the whole workspace."""
    meter, workspace = call.memory.budgets, call.place.workspace
    today, month = [await meter.spent(workspace, days) for days in (1, _RECENT_DAYS)]
    budget = meter.limits.workspace_daily_tokens
    return [
        Row(
            f"{sum(each.tokens for each in spent):,}{f' of {limit:,}' if limit else ''}",
            f"The whole workspace's tokens {when}",
            ", ".join(f"{each.purpose} {each.tokens:,}" for each in spent),
        )
        for when, spent, limit in (("today (UTC)", today, budget), (f"in {_RECENT_DAYS} days", month, 0))
    ]


async def consolidate(call: Call) -> View:
    """Distil the workspace's pending episodes, and report on those that the caller can read."""
    before = await call.memory.stats.counts(call.viewer)
    with suppress(TimeoutError), call.using_the_model():
        async with asyncio.timeout(_CONSOLIDATE_SECONDS):
            await call.memory.writer.consolidate(call.place.workspace)
    await call.audit("had everything distilled", wide=True)
    after = await call.memory.stats.counts(call.viewer)
    facts, entries = (max(after.records.get(k, 0) - before.records.get(k, 0), 0) for k in (Kind.FACT, Kind.JOURNAL))
    left = _pending(after.backlog)
    done = count(max(_pending(before.backlog) - left, 0), "conversation")
    made = f"{count(entries, 'journal entry', 'journal entries')} and {count(facts, 'fact')}"
    rest = f"\n{left:,} still pending: run this again, or see /{call.command.group} stats." if left else ""
    return View(f"In the channels that you can read, I distilled {done} into {made}.{rest}")


def _pending(backlog: Backlog) -> int:
    return backlog.open + backlog.waiting + backlog.held
