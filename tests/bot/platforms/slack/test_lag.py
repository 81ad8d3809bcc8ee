"""A stop or a kill while the channels are not equally far along. Slack's retries are over before the bot is back."""

from memory import Place
from tests.bot.platforms.slack.running import running
from tests.standins.slack import TEAM


async def test_message_that_another_channel_overtook_is_caught_up_on(slack, acme, memory, slow_store):
    async with running(slack, memory):
        slack.emit_message(acme.general, behind := slack.store(acme.general, {"user": acme.ana, "text": "slow"}))
        await slow_store.reached.wait()
        await slack.say(acme.random, acme.ana, "ahead")
    slow_store.release.set()
    async with running(slack, memory):
        assert await memory.messages.find(Place(TEAM, acme.general), behind["ts"])


async def test_new_message_does_not_hide_the_gap_before_its_connection(slack, acme, memory):
    async with running(slack, memory):
        missed = slack.store(acme.general, {"user": acme.ana, "text": "while the socket was down"})
        slack.failing["users.conversations"] = "internal_error"
        await slack.reconnect()
        await slack.say(acme.random, acme.ana, "after")
    slack.failing.clear()
    async with running(slack, memory):
        assert await memory.messages.find(Place(TEAM, acme.general), missed["ts"])
