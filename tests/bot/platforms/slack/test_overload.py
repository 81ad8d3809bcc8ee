"""Events that arrive faster than the store takes them."""

import pytest

from memory.records.entries import Place
from tests.standins.slack import TEAM
from tests.support import until


@pytest.fixture
def post(slack, acme):
    """Gives a function that posts a message without waiting for the bot, and returns its id and its envelope."""

    def send(channel, text, thread=None):
        message = slack.store(channel, {"user": acme.ana, "text": text, "thread_ts": thread})
        return message["ts"], slack.emit_message(channel, message)

    return send


@pytest.mark.parametrize("in_thread", [False, True])
async def test_flood_waits_in_the_history_unacknowledged_and_holds_up_no_other_channel(
    slack, acme, bot, post, slow_store, small_inbox, in_thread
):
    slack.page_items = 3
    root = await slack.say(acme.general, acme.ana, "root")
    thread, texts = root if in_thread else None, ["slow", *(f"line {n}" for n in range(20))]
    flood = [post(acme.general, text, thread) for text in texts]
    await slack.say(acme.random, acme.ana, "elsewhere")
    assert len(bot.platform._inbox.tasks) <= small_inbox.channel + 2
    assert not any(envelope.acknowledged.is_set() for _, envelope in flood)
    method = "conversations.replies" if in_thread else "conversations.history"
    slack.failing[method], calls = "internal_error", slack.count(method)
    slow_store.release.set()
    await slack.wait_for(lambda: slack.count(method) > calls)
    slack.failing.clear()
    await until(lambda: not bot.platform._inbox.tasks)
    await slack.say(acme.general, acme.ana, "after", thread=thread)
    await slack.send("events_api", flood[-1][1].payload, attempt=1)
    assert slow_store.texts == ["root", "elsewhere", *texts, "after"]


@pytest.mark.usefixtures("small_inbox")
async def test_deletes_and_edits_in_a_flood_outlast_second_deliveries(slack, acme, bot, memory, post, slow_store):
    flood = [post(acme.general, text) for text in ("slow", *(f"line {n}" for n in range(20)))]
    (deleted, first), (edited, second) = flood[10:12]
    changes = [slack.delete(acme.general, deleted), slack.edit(acme.general, edited, "changed")]
    for envelope in (first, second):
        slack.send("events_api", envelope.payload, attempt=1)
    await slack.say(acme.random, acme.ana, "elsewhere")
    slow_store.release.set()
    for envelope in changes:
        await envelope
    await until(lambda: not bot.platform._inbox.tasks)
    for envelope in (first, second):
        await slack.send("events_api", envelope.payload, attempt=2)
    assert await memory.messages.find(Place(TEAM, acme.general), deleted) is None
    assert (await memory.messages.find(Place(TEAM, acme.general), edited)).text == "changed"


async def test_what_no_history_has_waits_in_the_socket(slack, acme, bot, memory, post, slow_store, small_inbox):
    inbox = bot.platform._inbox
    said = [await slack.say(acme.general, acme.ana, f"line {n}") for n in range(50)]
    post(acme.general, "slow")
    await slow_store.reached.wait()
    deletes = []
    for ts in said:
        deletes.append(slack.delete(acme.general, ts))
        await until(lambda: len(inbox.tasks) >= min(len(deletes) + 1, small_inbox.events))
    # Each answered call has been through the event loop often enough for a frame to be read.
    for _ in range(5):
        await bot.platform.history(Place(TEAM, acme.random), after=None, limit=1)
    assert len(inbox.tasks) == small_inbox.events + 1
    slow_store.release.set()
    for envelope in deletes:
        await envelope
    assert not any([await memory.messages.find(Place(TEAM, acme.general), ts) for ts in said])
