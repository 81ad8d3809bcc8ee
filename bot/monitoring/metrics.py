"""The bot's figures, in Prometheus's format. No label names a person, a channel or a workspace."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, SummaryMetricFamily

from bot.app import Bot
from memory import Memory
from memory.budgets import Limit

TICK_SECONDS = 0.05
_Kind = type[CounterMetricFamily | GaugeMetricFamily]
_LAG_BUCKETS = (0.005, 0.025, 0.1, 0.5, 3)


@dataclass(frozen=True)
class _Gathered:
    """Figures that were read beforehand, since a collector cannot await the store."""

    metrics: Sequence[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


class Metrics:
    """Reads the counts that the bots and the store keep anyway."""

    def __init__(self, memory: Memory, bots: Sequence[Bot]) -> None:
        self._memory, self._bots = memory, bots
        self._process = CollectorRegistry()
        ProcessCollector(registry=self._process)
        self._lag = Histogram(
            "mnemobot_loop_lag_seconds", "How late the event loop ran.", buckets=_LAG_BUCKETS, registry=self._process
        )

    async def watch_loop(self) -> None:
        """Time the event loop until cancelled."""
        now = asyncio.get_running_loop().time
        while True:
            due = now() + TICK_SECONDS
            await asyncio.sleep(TICK_SECONDS)
            self._lag.observe(max(now() - due, 0))

    async def text(self) -> bytes:
        """Return every metric as it is now."""
        return generate_latest(_Gathered([*self._of_bots(), *await self._of_store(), *self._process.collect()]))

    def _of_bots(self) -> Iterator[Metric]:
        bots = {bot.platform.name: bot for bot in self._bots}
        figures: tuple[tuple[_Kind, str, str, Callable[[Bot], float]], ...] = (
            (GaugeMetricFamily, "online", "1 while connected.", lambda bot: bot.platform.is_online),
            (GaugeMetricFamily, "turns", "Turns that run or wait.", lambda bot: bot.queue.turns),
            (CounterMetricFamily, "deliveries", "Messages delivered, repeats too.", lambda bot: bot.deliveries),
            (CounterMetricFamily, "apologies", "Turns that the model failed.", lambda bot: bot.turns.failed),
            (
                CounterMetricFamily,
                "turned_away",
                "Questions that met a full queue.",
                lambda bot: bot.queue.turned_away,
            ),
        )
        for kind, name, about, read in figures:
            yield _family(kind, name, about, "platform", {platform: read(bot) for platform, bot in bots.items()})
        seconds = SummaryMetricFamily("mnemobot_turn_seconds", "From the queue to a turn's end.", labels=["platform"])
        for platform, bot in bots.items():
            seconds.add_metric([platform], bot.queue.taken, bot.queue.seconds)
        yield seconds

    async def _of_store(self) -> list[Metric]:
        overview, budgets = self._memory.overview, self._memory.budgets
        spent, backlog = await overview.spent(), await overview.backlog()
        tokens = CounterMetricFamily("mnemobot_tokens", "Tokens in the store's life.", labels=["purpose", "part"])
        for each in spent:
            tokens.add_metric([each.purpose, "prompt"], each.prompt_tokens)
            tokens.add_metric([each.purpose, "completion"], each.completion_tokens)
        calls = {each.purpose: each.calls for each in spent}
        pending = {state: getattr(backlog, state) for state in ("open", "waiting", "held", "failing")}
        refusals = {limit.value: budgets.refusals[limit] for limit in Limit}
        size = await overview.size()
        return [
            tokens,
            _family(CounterMetricFamily, "model_calls", "Model calls in the store's life.", "purpose", calls),
            _family(CounterMetricFamily, "refusals", "Model calls that a limit stopped.", "limit", refusals),
            _family(GaugeMetricFamily, "episodes", "Episodes not yet distilled.", "state", pending),
            GaugeMetricFamily("mnemobot_deferred_workspaces", "Those out of budget.", len(await budgets.deferred())),
            GaugeMetricFamily("mnemobot_store_bytes", "The size of the store.", size),
        ]


def _family(kind: _Kind, name: str, about: str, label: str, values: Mapping[str, float]) -> Metric:
    family = kind(f"mnemobot_{name}", about, labels=[label])
    for labelled, value in values.items():
        family.add_metric([labelled], value)
    return family
