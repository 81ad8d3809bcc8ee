from bot.protocol.views import Button
from memory.records.entries import Place


async def test_press_on_a_post_in_a_thread_is_answered_privately_after_a_restart(discord, live, bo):
    thread = discord.thread(discord.general)
    await live.settle()
    place = Place(discord.general.guild.id, discord.general.id, thread.id)
    await live.bot.platform.post(place, "word " * 500, buttons=[Button("Help", "memory help")])
    first, last = thread.messages
    await live.stop()
    await live.start()
    answer = await discord.press_post(bo, last, "Help")
    assert answer.ephemeral
    assert "/memory" in answer.text
    assert last not in answer.messages
    assert not first.extra["components"]
