"""Asking about a server from a DM."""

import pytest

from bot.platforms.discord.shards import Shard
from memory.records.entries import Role
from tests.standins.model import prompt_text, schema_name
from tests.standins.scripts import RESULTS, calling

SECRET = "tourmaline"


@pytest.fixture
def crew(discord):
    return discord.role("crew")


@pytest.fixture
async def cy(live, discord, crew):
    member = discord.user("Cy", crew)
    await live.ask(member, discord.channel("crew", only=[crew]), f"The vault is behind the {SECRET} door")
    await live.memory.index.catch_up()
    await discord.slash(discord.owner, discord.general, "memory-admin config", setting="dm-questions", value="on")
    return member


@pytest.fixture
def answer(live, discord, model_server):
    """Gives the reply of a model that asks the server, and repeats what it got."""

    async def ask(user, *more):
        name = live.client.get_guild(int(discord.guild.id)).name
        asking = ("ask_server", {"server": name, "question": "Where is the vault?"})
        model_server.script = calling(asking, *more, then=RESULTS)
        await live.say(user, discord.dm_channel(user), "Where is the vault?")
        return discord.posts(discord.dm_channel(user))[-1]

    return ask


async def test_member_reads_by_the_roles_of_the_moment(discord, ana, cy, crew, answer):
    assert SECRET in (await answer(cy)).content
    assert SECRET not in (await answer(ana)).content
    discord.guild.members[cy], discord.guild.members[ana] = [], [crew]
    assert SECRET not in (await answer(cy)).content
    assert SECRET in (await answer(ana)).content
    del discord.guild.members[ana]
    assert SECRET not in (await answer(ana)).content


async def test_server_that_does_not_allow_it_is_not_offered(live, cy, answer, model_server):
    await live.set_policy(dm_questions=False)
    model_server.requests.clear()
    assert SECRET not in (await answer(cy)).content
    assert "ask_server" not in str(model_server.requests[0]["tools"])


async def test_reply_is_neither_stored_nor_distilled_and_writes_nothing(live, discord, cy, answer, model_server):
    reminder = {"quote": "Where is the vault?", "when": "in 2 hours", "what": SECRET}
    reply = await answer(cy, ("remind", reminder))
    assert "no such tool" in reply.content
    assert await live.stored(reply) is None
    model_server.script = calling(then=f"I said {SECRET}.")
    asked = await live.say(cy, reply.channel, "Say that again", reply_to=reply)
    place = (await live.stored(asked)).place
    assert all(turn.role is Role.PERSON for turn in (await live.memory.messages.session(place)).turns)
    model_server.requests.clear()
    await live.memory.consolidate()
    assert not [b for b in model_server.requests if "Say that again" in prompt_text(b) and SECRET in prompt_text(b)]


async def test_reply_that_drew_on_no_server_is_stored(live, discord, cy):
    await live.say(cy, home := discord.dm_channel(cy), "Good morning")
    assert await live.stored(discord.posts(home)[-1])


async def test_command_asks_one_of_several_servers(live, discord, cy, model_server):
    other = discord.add_guild()
    other.members[cy] = []
    await live.ask(cy, discord.channel("lobby", guild=other), "The vault is under the obsidian stairs")
    await live.memory.index.catch_up()
    await live.memory.workspaces.change_policy(other.id, lambda held: held.model_copy(update={"dm_questions": True}))
    name, found = live.client.get_guild(int(other.id)).name, set()
    for server in (name, f"{name} 2"):
        await discord.slash(cy, discord.dm_channel(cy), "memory ask", question="Where is the vault?", server=server)
        prompt = prompt_text([body for body in model_server.requests if not schema_name(body)][-1])
        found.add((SECRET in prompt, "obsidian" in prompt))
    assert found == {(True, False), (False, True)}


async def test_channel_cannot_ask_a_server(discord, cy, model_server):
    model_server.requests.clear()
    await discord.slash(cy, discord.general, "memory ask", question="Where is the vault?", server="a")
    assert model_server.requests == []


async def test_shard_that_hears_no_dms_refuses_the_setting(offline, discord):
    guild = discord.add_guild(shard=1)
    lobby = discord.channel("lobby", guild=guild)
    await offline.start(shard=Shard(1, 2))
    await discord.slash(discord.owner, lobby, "memory-admin config", setting="dm-questions", value="on")
    assert not (await offline.memory.workspaces.policy(guild.id)).dm_questions
