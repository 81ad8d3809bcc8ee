import asyncio

from bot.platforms.discord.client import EventOrder


async def test_slow_channel_holds_up_only_itself_and_what_concerns_the_whole_server():
    order, done, commit = EventOrder(), [], asyncio.Event()

    async def event(name, channel, workspace="server"):
        async with order.turn(workspace, channel):
            if name == "slow":
                await commit.wait()
            done.append(name)

    events = [("slow", 1), ("its deletion", 1), ("elsewhere", 2), ("removal", None), ("late", 3), ("other", 1, "dm")]
    tasks = [asyncio.create_task(event(*each)) for each in events]
    await tasks[-1]
    assert done == ["elsewhere", "other"]
    commit.set()
    await asyncio.gather(*tasks)
    assert done[2:] == ["slow", "its deletion", "removal", "late"]
