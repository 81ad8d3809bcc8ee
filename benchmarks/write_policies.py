"""What each way of triggering writes costs, and how long a message waits before a model has read it.

python -m benchmarks.write_policies FOLDER

FOLDER holds messages.jsonl.gz in the import format. It is replayed through the real store, timers and prompts on a
simulated clock. The model only counts: it answers at once and finds nothing, so answers' tokens are not included.
"""

import argparse
import asyncio
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

from benchmarks import recall_sets
from memory import Memory, Message
from memory.llm.model import Answer, Job, Purpose, Turn, count_tokens
from memory.store.database import Db
from memory.text.quotes import only_asks
from memory.write.schemas import Digest
from tests.standins.model import emptiest

# Nobody speaks to a bot in the recorded chat, so some policies pretend that this share of messages does.
ADDRESSED_SHARE = 0.05
SEED = 1
SUMMARY_WORDS = 60
MAX_DISTILLATIONS_PER_100 = 5


@dataclass(frozen=True)
class Policy:
    """Which triggers write, and for which model."""

    each_message: bool = False
    signal: bool = False
    quiet_period: bool = False
    small: bool = False


POLICIES = {
    "Every message": Policy(each_message=True),
    "Signal only": Policy(signal=True),
    "Quiet period only": Policy(quiet_period=True),
    "Both": Policy(signal=True, quiet_period=True),
    "Both, embedded model": Policy(signal=True, quiet_period=True, small=True),
}


class CountingModel:
    """Finds no fact, summarises by quoting, and counts what it was asked."""

    context_tokens = 32768

    def __init__(self, *, small: bool) -> None:
        self.small = small
        self.calls: Counter[Purpose] = Counter()
        self.tokens = 0

    async def ask(self, job: Job, turns: Sequence[Turn], answer: type[Answer], *, max_tokens: int) -> Answer:
        self.calls[job.purpose] += 1
        self.tokens += sum(count_tokens(turn.text) for turn in turns)
        given = emptiest(answer.model_json_schema())
        # An empty summary leaves no journal entry, and so nothing to dream about.
        if answer is Digest:
            given["summary"] = " ".join(turns[-1].text.split()[-SUMMARY_WORDS:])
        return answer.model_validate(given)


class Replay:
    """One policy's run through the chat."""

    def __init__(self, policy: Policy, start: datetime) -> None:
        self.model = CountingModel(small=policy.small)
        self._policy = policy
        self._now = start
        # By record: when each unread message was said, and how many minutes each read one waited.
        self._unread: dict[int, datetime] = {}
        self.waits: dict[int, float] = {}
        self.chosen: list[int] = []

    async def run(self, chat: Sequence[Message]) -> None:
        chance = random.Random(SEED)
        with TemporaryDirectory() as folder:
            async with Memory.open(folder, model=self.model, clock=lambda: self._now) as memory:
                for message in chat:
                    await self._wait_until(memory, message.time)
                    await self._hear(memory, message, chosen=chance.random() < ADDRESSED_SHARE)
                await self._wait_until(memory, self._now + timedelta(days=2))

    async def _hear(self, memory: Memory, message: Message, *, chosen: bool) -> None:
        addressed = chosen and self._policy.signal
        [record] = (await memory.messages.add([replace(message, addressed=addressed)], live=True)).stored
        self._unread[record] = message.time
        self.chosen += [record] * chosen
        if addressed:
            await memory.messages.mark_answered([record], signal=self._policy.small or not only_asks(message.text))
            await memory.writer.signal_due()
            self._mark_read([record])
        if self._policy.each_message:
            await memory.writer.consolidate()
            self._mark_read([record])

    async def _wait_until(self, memory: Memory, time: datetime) -> None:
        while self._policy.quiet_period and (due := await memory.db.read(_next_timer)) and due <= time:
            self._now = max(self._now, due + timedelta(milliseconds=1))
            await memory.writer.consolidate_due()
            self._mark_read(self._unread.keys() - await memory.db.read(_undistilled))
        self._now = max(self._now, time)
        if self._policy.quiet_period:
            await memory.dreamer.dream_due()

    def _mark_read(self, records: Sequence[int] | set[int]) -> None:
        for record in records:
            self.waits[record] = (self._now - self._unread.pop(record)).total_seconds() / 60


def _next_timer(db: Db) -> datetime | None:
    [due] = db.execute("SELECT min(due) FROM episodes WHERE state != 'done'").fetchone()
    return due and datetime.fromtimestamp(due, UTC)


def _undistilled(db: Db) -> set[int]:
    return {row[0] for row in db.execute("SELECT record_id FROM messages WHERE NOT mined")}


def _spread(waits: Sequence[float]) -> str:
    deciles = quantiles(waits, n=10)
    return f"{deciles[4]:.0f} / {deciles[8]:.0f}"


async def compare(chat: Sequence[Message]) -> float:
    """Print the table, and return the distillation calls per 100 messages of the chat as it was recorded."""
    print(f"{len(chat):,} messages. Calls and prompt tokens are per 100 messages; waits are median / 90th percentile.")
    print("| Policy | Distil | Signal | Check | Dream | Tokens | Read | Wait, min | Wait if addressed, min |")
    print("|---" * 9 + "|")
    hundreds, distillations = len(chat) / 100, {}
    for name, policy in POLICIES.items():
        replay = Replay(policy, chat[0].time)
        await replay.run(chat)
        calls, waits = replay.model.calls, replay.waits
        distillations[policy] = calls[Purpose.DISTIL] / hundreds
        purposes = (Purpose.DISTIL, Purpose.SIGNAL, Purpose.CHECK, Purpose.DREAM)
        cells = (
            name,
            *(f"{calls[purpose] / hundreds:.1f}" for purpose in purposes),
            f"{replay.model.tokens / hundreds:,.0f}",
            f"{len(waits) / len(chat):.0%}",
            _spread(list(waits.values())),
            _spread([waits[record] for record in replay.chosen]),
        )
        print(f"| {' | '.join(cells)} |", flush=True)
    return distillations[Policy(quiet_period=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    chat = sorted(recall_sets.messages(parser.parse_args().folder), key=lambda message: message.time)
    if (calls := asyncio.run(compare(chat))) > MAX_DISTILLATIONS_PER_100:
        raise SystemExit(f"{calls:.1f} distillations per 100 messages is more than {MAX_DISTILLATIONS_PER_100}.")


if __name__ == "__main__":
    main()
