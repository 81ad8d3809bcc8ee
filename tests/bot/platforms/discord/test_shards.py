"""One bot as several processes."""

from contextlib import AsyncExitStack

from bot.cli import sharding
from bot.platforms.discord.platform import RECEIPT
from bot.settings import load
from tests.bot.platforms.discord.live import running
from tests.standins.chroma import ChromaServer
from tests.standins.parrot import parrot
from tests.support import files_holding, until

EDITORS = ("Kakoune", "Zebedit")


async def test_two_shards_ride_out_an_outage_and_forget_as_one(cli, discord, ana, bo, model_server, tmp_path, data_dir):
    model_server.script = parrot
    guilds = [discord.guild, discord.add_guild(shard=1)]

    async def tell(user, texts):
        said = [
            discord.mention(user, discord.channel("talk", guild=guild), text)
            for guild, text in zip(guilds, texts, strict=True)
        ]
        await discord.wait_for(lambda: all(RECEIPT in message.reactions for message in said))

    async def each_collection_holds(least):
        counts = (await chroma.counts()).values()
        return len(counts) == 2 and min(counts) >= least

    async with ChromaServer(tmp_path / "server") as chroma, AsyncExitStack() as shards:
        cli.env |= discord.env | {"MNEMOBOT_CHROMA_URL": chroma.url, "MNEMOBOT_QUIET_SECONDS": "1"}
        for shard in range(2):
            cli.env["MNEMOBOT_DISCORD_SHARD"] = f"{shard}/2"
            await shards.enter_async_context(running(cli, discord, shard))
        await tell(ana, [f"Remember that my favourite editor is {editor}" for editor in EDITORS])
        await until(lambda: each_collection_holds(1))

        await chroma.kill()
        await tell(bo, ["Remember that my home town is Tromsø"] * 2)
        for guild, own, other in zip(guilds, EDITORS, reversed(EDITORS), strict=True):
            discord.mention(ana, channel := discord.channel("random", guild=guild), "Which editor do I like best?")
            answer = (await discord.wait_for_post(channel)).content
            assert own in answer
            assert other not in answer
        await chroma.start()
        await until(lambda: each_collection_holds(2))

        preview = await discord.slash(ana, discord.dm_channel(ana), "memory forget-me")
        done = await discord.press(preview, next(iter(preview.buttons)))
        assert "You are forgotten anywhere" in done.text
        await until(lambda: not any(files_holding(data_dir, editor) for editor in EDITORS))
        assert len(files_holding(data_dir, "tromsø")) >= 2


async def test_dm_says_which_shard_it_could_not_reach(live, discord, ana, tmp_path):
    settings = load({"MNEMOBOT_DATA_DIR": str(tmp_path / "shards"), "MNEMOBOT_DISCORD_SHARD": "0/2"}, tmp_path / ".env")
    live.memory.erasure.other_shards = sharding.other_shards(settings)
    said = await live.say(ana, dm := discord.dm_channel(ana), "hello")
    assert "in each of them" in (await discord.slash(ana, dm, "memory export")).text
    preview = await discord.slash(ana, dm, "memory forget-me")
    for answer in (preview, await discord.press(preview, "Forget me"), await discord.slash(ana, dm, "memory opt-out")):
        assert "shard 1/2" in answer.text
        assert "You are forgotten anywhere" not in answer.text
    assert await live.stored(said) is None
    assert "shard" not in (await discord.slash(ana, discord.general, "memory forget-me", confirm="confirm")).text
