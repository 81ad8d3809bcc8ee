"""Replay a simulated year of one busy channel, then let the bot dream until it has nothing left to do.

    python -m benchmarks.year DATA [--embedded]

DATA holds the folders locomo-server and irc-rust. The channel has locomo-server's messages of its last year, whose
questions measure recall, among irc-rust's, repeated. Members state facts, and talk to the bot every day. The model is
the scripted stand-in, which summarises by quoting. With --embedded, the real embedded model answers the last question.
"""

import argparse
import asyncio
import itertools
import random
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks import recall_sets
from bot.app import Bot
from bot.chat import context
from bot.chat.budget import FULL
from bot.chat.request import Request
from bot.protocol.events import Person
from memory import ChatModel, Memory, Message, ModelSettings, Viewer, open_model
from memory.llm.model import count_tokens
from memory.records.rights import Rank
from tests.standins.model import ModelServer, prompt_text, schema_name
from tests.standins.parrot import parrot
from tests.standins.platform import ANA, Chat, MemoryPlatform, place
from tests.support import serving

DAYS = 365
BACKGROUND_PER_DAY = 70
CONTEXT_TOKENS = 8192
CHANNEL = place("general", workspace="server")
MEMBERS = [ANA, *(Person(f"u-{name}", name) for name in ("Ilse", "Tomasz", "Wren", "Kofi"))]
TOLD, ASKED, ANSWER = "My first bicycle is a Bianchi.", "What was my first bicycle?", "Bianchi"
TOPICS = "tea film novel walk song dish game bird town font shell chair pen river tree cheese lamp coat".split()  # noqa: SIM905


class Calendar:
    """A clock that stands still until it is set."""

    def __init__(self, now: datetime) -> None:
        self.now = now

    def __call__(self) -> datetime:
        self.now += timedelta(milliseconds=1)
        return self.now


def talk_by_day(data: Path) -> tuple[datetime, dict[int, list[Message]]]:
    labelled = recall_sets.messages(data / "locomo-server")
    start = (max(message.time for message in labelled) - timedelta(days=DAYS - 1)).replace(hour=0, minute=0, second=0)
    days = defaultdict(list)
    for message in labelled:
        days[(message.time - start).days].append(replace(message, place=CHANNEL))
    background = itertools.cycle(recall_sets.messages(data / "irc-rust"))
    for day, number in itertools.product(range(DAYS), range(BACKGROUND_PER_DAY)):
        time = start + timedelta(days=day, hours=1 + 3 * (number // 35), seconds=20 * number)
        days[day].append(replace(next(background), place=CHANNEL, id=f"{day}/{number}", time=time))
    return start, {day: sorted(days[day], key=lambda message: message.time) for day in range(DAYS)}


async def replay(memory: Memory, chat: Chat, clock: Calendar, days: dict[int, list[Message]]) -> None:
    start, chance = clock.now, random.Random(1)
    for day, said in days.items():
        await memory.messages.add(said, live=True)
        clock.now = start + timedelta(days=day, hours=23, minutes=30)
        topic = f"{chance.choice(['best', 'newest', 'spare'])} {chance.choice(TOPICS)}"
        member, text = (ANA, TOLD) if day == 2 else (chance.choice(MEMBERS), f"My {topic} is Number {day}.")
        await chat.say(member, text, CHANNEL)
        clock.now += timedelta(minutes=20)
        while await memory.writer.consolidate_due():
            pass
        await memory.index.catch_up()


async def evidence_recall(memory: Memory, cases: list[recall_sets.Case]) -> list[float]:
    await memory.index.catch_up()
    return [case.recall_in((await memory.recall(case.viewer, case.question)).context) for case in cases]


async def profile_sizes(memory: Memory) -> tuple[int, int]:
    """Return the tokens of all members' profiles in one prompt, and the most facts that one of them has."""
    request = Request(Viewer(CHANNEL, ANA.id), ANA, await memory.workspaces.policy(CHANNEL.workspace), [])
    lines, _ = await context.profiles(memory, request, [one.id for one in MEMBERS], (), FULL.profiles)
    return sum(map(count_tokens, lines)), max([len(await memory.facts(request.viewer, one.id)) for one in MEMBERS])


async def ask(memory: Memory, model: ChatModel, clock: Calendar, channel: str) -> str:
    """Have a model reply. The writer keeps the one that the memory was opened with."""
    memory.model, platform = model, MemoryPlatform()
    async with serving(Bot(memory, platform, burst_seconds=0)) as bot:
        await Chat(bot, platform, clock).say(ANA, ASKED, replace(CHANNEL, channel=channel))
    return platform.posts[-1].text


async def main(data: Path, *, embedded: bool) -> None:
    start, days = talk_by_day(data)
    stored = {recall_sets.squeezed(message.text) for said in days.values() for message in said}
    cases = [case for case in recall_sets.cases(data / "locomo-server") if stored.issuperset(case.evidence)]
    clock, platform, calls, prompts = Calendar(start), MemoryPlatform(), Counter(), []

    def script(body: dict) -> object:
        server.requests.clear()
        calls[schema_name(body) or "reply"] += 1
        if schema_name(body):
            return parrot(body)
        prompts.append(prompt_text(body))
        return "OK."

    with TemporaryDirectory() as folder:
        async with (
            ModelServer(script) as server,
            open_model(ModelSettings(base_url=server.url, context_tokens=CONTEXT_TOKENS)) as model,
            Memory.open(folder, model=model, clock=clock) as memory,
        ):
            async with serving(Bot(memory, platform, burst_seconds=0)) as bot:
                await replay(memory, Chat(bot, platform, clock), clock, days)
            print(f"{sum(map(len, days.values())):,} overheard messages; calls: {dict(calls)}", flush=True)
            for name, part in (("first month", prompts[:30]), ("last month", prompts[-30:]), ("year", prompts)):
                print(f"Largest prompt, {name}: {max(map(count_tokens, part)):,} of {CONTEXT_TOKENS:,} tokens")
            tokens, most = await profile_sizes(memory)
            print(f"Profiles: {tokens} of {FULL.profiles} tokens, with up to {most} facts to a member")
            before, runs, actions = await evidence_recall(memory, cases), [], Counter()
            while dream := await memory.dreamer.dream(CHANNEL.workspace):
                runs.append(dream.calls)
                actions.update(
                    step.action.value
                    for step in await memory.review.dream_steps(Viewer(CHANNEL, ANA.id, rank=Rank.ADMIN), dream)
                )
            print(f"Dreams: {len(runs)} runs, {sum(runs)} calls, at most {max(runs)} in one; {dict(actions)}")
            after = await evidence_recall(memory, cases)
            print(f"Evidence recall, {len(cases):,} questions: {mean(before):.2%} before, {mean(after):.2%} after")
            changes = Counter((new > old) - (new < old) for old, new in zip(before, after, strict=True))
            print(f"Questions better after dreaming: {changes[1]}; worse: {changes[-1]}")
            await ask(memory, memory.model, clock, "random")
            print(f"The first week's fact is in the prompt: {ANSWER in prompts[-1]}")
            if embedded:
                async with open_model(ModelSettings()) as real:
                    print(f"The embedded model answers: {await ask(memory, real, clock, 'help')}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--embedded", action="store_true")
    arguments = parser.parse_args()
    asyncio.run(main(arguments.data, embedded=arguments.embedded))
