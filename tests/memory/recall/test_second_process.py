import asyncio
import signal
from dataclasses import replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from memory import Audience, Message, Place, Question, Viewer, Visibility
from memory.recall.second_process import child, routing
from tests.support import opened_with, until

pytestmark = pytest.mark.sqlite

NOW = datetime(2025, 6, 1, tzinfo=UTC)
GENERAL, BOARD = Place("w", "general"), Place("w", "board", visibility=Visibility.PRIVATE)
LAUNCH, OFFER = "The launch moved to 3 March", "The launch budget is 40,000 euros"
ASKED = Question("What about the launch?", NOW.astimezone(ZoneInfo("Asia/Tokyo")))


async def ask(memory, place=GENERAL, question=ASKED):
    return await memory.recall(Viewer(place, "bo"), question)


async def be_busy(memory):
    await asyncio.gather(*(ask(memory) for _ in range(routing.BUSY_RECALLS)))


@pytest.fixture
async def served(memory, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    await memory.add([Message(GENERAL, "1", "ana", NOW, LAUNCH, "Ana"), Message(BOARD, "2", "cy", NOW, OFFER, "Cy")])
    async with memory.serving(second_process=True):
        yield memory


@pytest.fixture
async def here(served, monkeypatch):
    """Start the second process, and list the questions that the first recalls from then on."""
    await be_busy(served)
    await until(lambda: served.routing.child, 60)
    recall, asked = served.recaller.recall, []
    monkeypatch.setattr(served.recaller, "recall", lambda *given: asked.append(given[1].text) or recall(*given))
    return asked


async def test_a_bot_that_is_not_busy_has_no_second_process(served, monkeypatch):
    started = []
    monkeypatch.setattr(routing, "Child", lambda: started.append(1))
    for _ in range(5):
        await asyncio.gather(*(ask(served) for _ in range(routing.BUSY_RECALLS - 1)))
    assert not started


@opened_with(key="a long key for the store")
async def test_it_recalls_the_same_within_each_audience_and_sees_every_change(served, here):
    public, private = await ask(served), await ask(served, BOARD)
    assert (LAUNCH in public.context, OFFER in public.context, OFFER in private.context) == (True, False, True)
    proved = Viewer(GENERAL, "bo", audience=Audience(frozenset({"board"})))
    assert OFFER in (await served.recall(proved, ASKED)).context
    assert not here
    assert private == await served.recaller.recall(Viewer(BOARD, "bo"), replace(ASKED, user="bo"))
    await served.forget("w", "ana")
    await served.add([Message(GENERAL, "3", "dee", NOW, "The launch party is at the harbour", "Dee")])
    after = (await ask(served)).context
    assert ("harbour" in after, LAUNCH in after, len(here)) == (True, False, 1)


async def test_an_answer_that_nobody_waits_for_never_reaches_the_next_asker(served, here):
    process = served.routing.child.process
    process.send_signal(signal.SIGSTOP)
    private = asyncio.create_task(ask(served, BOARD))
    await asyncio.sleep(0.1)
    private.cancel()
    public = asyncio.create_task(ask(served))
    process.send_signal(signal.SIGCONT)
    context = (await public).context
    assert (LAUNCH in context, OFFER in context, here) == (True, False, [])


async def test_a_question_that_fails_there_is_tried_here_and_the_next_goes_there_again(served, here, caplog):
    with pytest.raises(TypeError):
        await ask(served, question=Question("When is the launch?", NOW, max_chars=None))
    assert LAUNCH in (await ask(served)).context
    assert here == ["When is the launch?"]
    assert caplog.messages == ["A recall failed in the second process (TypeError), so this one tries it."]


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
async def test_every_question_is_answered_when_it_dies_or_is_stuck(served, here, monkeypatch, caplog, fault):
    monkeypatch.setattr(child, "ANSWER_SECONDS", 0.2)
    process = served.routing.child.process
    process.send_signal(fault)
    found = [*await asyncio.gather(*(ask(served) for _ in range(3))), await ask(served)]
    assert [LAUNCH in each.context for each in found] == [True] * 4
    assert (len(here), process.returncode, caplog.text.count("has failed")) == (4, -signal.SIGKILL, 1)


async def test_it_ends_when_the_bot_is_no_longer_busy_and_starts_again(served, monkeypatch):
    monkeypatch.setattr(routing, "KEEP_SECONDS", 0.5)
    for _ in range(2):
        await be_busy(served)
        await until(lambda: served.routing.child, 60)
        process = served.routing.child.process
        await until(lambda process=process: process.returncode is not None)
        assert LAUNCH in (await ask(served)).context


async def test_small_talk_does_not_wait_for_it(served, here):
    served.routing.child.process.send_signal(signal.SIGSTOP)
    await ask(served, question=Question("Thanks!", NOW))
    assert (here, served.routing.child.process.poll()) == (["Thanks!"], None)


async def test_it_ends_with_a_bot_that_is_killed(served, here):
    process = served.routing.child.process
    process.stdin.close()
    assert await asyncio.to_thread(process.wait, 30) == 0
