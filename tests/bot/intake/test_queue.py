import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from bot.chat.turn import BUSY
from bot.intake import queue
from bot.intake.queue import TurnQueue
from bot.protocol.events import Incoming, Person
from memory.store import episodes
from tests.standins.model import default_script
from tests.standins.platform import ANA, GENERAL, RANDOM, place
from tests.support import until


class HeldTurns:
    """Each turn lasts until `release` lets one end."""

    def __init__(self):
        self.begun, self.turned_away = [], []
        self._permits = asyncio.Semaphore(0)

    async def take(self, burst, recalls):
        self.begun.append(burst[0].place.channel)
        await self._permits.acquire()

    async def turn_away(self, message):
        self.turned_away.append(message.place.channel)

    def release(self, turns):
        for _ in range(turns):
            self._permits.release()


def question(channel, number):
    """Each is by another person, in a thread of its own."""
    return Incoming(place(channel, thread=f"t{number}"), f"m{number}", Person(f"u{number}", ""), datetime.now(UTC), "?")


async def test_noisy_channel_takes_only_its_share_however_many_threads_it_has():
    turns = TurnQueue(held := HeldTurns(), 0)
    for number in range(500):
        turns.submit(question("noisy", number))
    turns.submit(question("quiet", 0))
    await until(lambda: "quiet" in held.begun)
    assert held.begun.count("noisy") == queue.MAX_RUNNING_IN_CHANNEL
    assert held.turned_away == ["noisy"] * (500 - queue.MAX_TURNS_IN_CHANNEL)
    held.release(500)
    await turns.idle()
    assert (turns.turns, turns.taken) == (0, queue.MAX_TURNS_IN_CHANNEL + 1)


async def test_full_queue_still_takes_a_quiet_channel_and_serves_it_within_one_round(monkeypatch):
    monkeypatch.setattr(queue, "MAX_RUNNING", 2)
    monkeypatch.setattr(queue, "MAX_TURNS", 40)
    turns = TurnQueue(held := HeldTurns(), 0)
    for number in range(100):
        turns.submit(question(f"noisy-{number % 2}", number))
    for number in range(2):
        turns.submit(question("quiet", number))
    await until(lambda: held.begun)
    assert (len(held.begun), turns.turns, held.turned_away.count("quiet")) == (2, 41, 1)
    held.release(100)
    await turns.idle()
    assert held.begun.index("quiet") <= 2 * queue.MAX_RUNNING_IN_CHANNEL


async def test_flooded_channel_is_told_once_and_all_its_messages_are_kept(chat, memory, model_server, monkeypatch):
    async def script(body):
        await answer.wait()
        return default_script(body)

    monkeypatch.setattr(queue, "MAX_TURNS_IN_CHANNEL", 2)
    answer, model_server.script = asyncio.Event(), script
    flood = [chat.message(Person(f"u{number}", "U"), "Why?") for number in range(8)]
    for message in flood:
        await chat.bot.receive(message)
    answer.set()
    await chat.bot.idle(writes=False)
    assert sorted(post.text for post in chat.platform.posts) == [BUSY, "OK.", "OK."]
    assert all([await memory.messages.find(GENERAL, message.id) for message in flood])
    assert await memory.messages.unanswered("test") == []


async def test_noisy_channels_backlog_does_not_hold_up_anothers_consolidation(chat, memory, clock):
    flood = [chat.message(ANA, "x" * 8000).stored() for _ in range(20)]
    await memory.messages.add([*flood, chat.message(ANA, "x" * 8000, RANDOM).stored()], live=True)
    *_, quiet = await memory.db.read(episodes.pending)
    assert quiet.id in await memory.db.read(episodes.due, clock() + timedelta(hours=1), 2)


@pytest.mark.parametrize("more", [0, 1])
async def test_recall_gets_a_head_start_unless_many_people_are_asking(more):
    prepared, asking = [], queue.MOST_PAUSING_TO_PREPARE + more
    held = HeldTurns()
    held.prepare = lambda burst, recalls: asyncio.sleep(0, prepared.append(burst))
    held.release(asking)
    turns = TurnQueue(held, queue.HEAD_START_SECONDS + 0.5)
    for number in range(asking):
        turns.submit(question(f"c{number}", number))
    await turns.idle()
    assert (len(prepared), turns.taken) == (0 if more else asking, asking)
