"""What is said in one place reaches the prompts of another only if everyone there can read it."""

import pytest

from bot.platforms.discord.permissions import _Rule
from tests.bot.platforms.discord.audience_trial import trial
from tests.standins.discord import world

SECRET = "tourmaline"


@pytest.fixture
def tell(live, ana):
    async def say_secret(channel):
        await live.ask(ana, channel, f"The vault is behind the {SECRET} door")
        await live.memory.index.catch_up()

    return say_secret


@pytest.fixture
def known(live, discord, model_server, prompt):
    """Tells whether the secret is in the prompt of a public reply or, given a user, of a private one."""

    async def ask(channel, alone=None):
        model_server.requests.clear()
        if alone:
            await discord.slash(alone, channel, "memory ask", question="Where is the vault?")
        else:
            await live.ask(discord.user("Asker"), channel, "Where is the vault?")
        assert "Where is the vault?" in prompt()
        return SECRET in prompt()

    return ask


async def test_public_channel_feeds_others_and_threads_but_not_another_server(discord, tell, known):
    await tell(discord.thread(discord.general))
    assert await known(discord.channel("random"))
    assert await known(discord.channel("leads", only=[]))
    assert not await known(discord.channel("lobby", guild=discord.add_guild()))


async def test_dm_feeds_neither_a_channel_nor_another_dm(discord, ana, bo, tell, known):
    await tell(discord.dm_channel(ana))
    assert not await known(discord.general)
    assert not await known(discord.dm_channel(bo))


async def test_channels_gated_by_one_role_share_memory(discord, tell, known):
    member, guest = discord.role("member"), discord.role("guest")
    await tell(discord.channel("chat", only=[member]))
    assert await known(discord.channel("games", only=[member]))
    assert not await known(discord.channel("porch", only=[member, guest]))
    assert not await known(discord.general)


async def test_private_thread_feeds_only_itself_and_private_answers_to_its_members(discord, ana, bo, tell, known):
    await tell(thread := discord.thread(discord.general, members=[ana]))
    assert await known(thread)
    assert not await known(discord.general)
    assert not await known(discord.thread(discord.general, members=[ana]))
    assert await known(discord.general, alone=ana)
    assert not await known(discord.general, alone=bo)


async def test_being_an_admin_does_not_widen_what_one_reads(discord, ana, tell, known):
    await tell(discord.channel("leads", only=[ana]))
    assert await known(discord.general, alone=ana)
    assert not await known(discord.general, alone=discord.user("Ada", admin=True))


@pytest.mark.parametrize("while_down", [False, True])
async def test_channel_made_private_stops_feeding_others(live, discord, ana, tell, known, while_down):
    await tell(plans := discord.channel("plans"))
    assert await known(discord.channel("before"))
    if while_down:
        await live.stop()
    discord.restrict(plans, [ana])
    if while_down:
        await live.start()
    assert not await known(discord.channel("after"))


@pytest.mark.parametrize("obfuscates", [True, False])
async def test_channel_that_the_bot_no_longer_sees_is_withheld_until_it_does(discord, tell, known, obfuscates):
    discord.guild.obfuscates = obfuscates
    await tell(plans := discord.channel("plans"))
    discord.update(plans, overwrites={discord.bot: (0, world.VIEW)})
    assert not await known(discord.channel("hidden"))
    discord.update(plans, overwrites={})
    assert await known(discord.channel("shown"))


async def test_nothing_leaks_and_nothing_readable_is_withheld_on_random_servers(live):
    totals = await trial(live, queries=200)
    assert (totals["leaked"], totals["withheld"]) == (0, 0)
    assert min(totals["readable"], totals["unreadable"]) > 400
    assert totals["readable from a DM"] > 50


async def test_trial_notices_a_proof_that_is_wrong(live, monkeypatch):
    monkeypatch.setattr(_Rule, "implies", lambda *_: True)
    assert (await trial(live, queries=40))["leaked"]


async def test_member_is_proved_to_read_only_what_they_can(live, discord, ana):
    crew = discord.role("crew")
    cy = discord.user("Cy", crew)
    channels = {
        discord.general: [True, True],
        discord.channel("crew", only=[crew]): [False, True],
        discord.thread(discord.general, members=[ana]): [True, False],
        discord.thread(discord.general, members=[cy], archived=True): [False, True],
        discord.channel("late", nsfw=True): [False, False],
    }
    for channel, expected in channels.items():
        place = (await live.stored(await live.ask(discord.owner, channel, "hello"))).place
        assert [await live.platform.can_read(place, user.id) for user in (ana, cy)] == expected
        assert not await live.platform.can_read(place, world.snowflake())
