"""Where and when a new server is greeted."""

from bot.chat.welcome import GREETING
from tests.standins.discord import world


async def test_server_joined_while_the_bot_was_down_is_greeted_once_where_newcomers_are(discord, offline):
    discord.guild.joined_at = world.now()
    discord.guild.system_channel = lobby = discord.channel("lobby")
    await offline.start()
    await offline.restart()
    assert ([post.content for post in discord.posts(lobby)], discord.posts(discord.general)) == ([GREETING], [])


async def test_greeting_passes_over_a_channel_where_the_bot_cannot_post(discord, offline):
    discord.guild.joined_at = world.now()
    discord.general.overwrites[discord.guild.everyone] = (0, world.SEND)
    chat = discord.channel("chat")
    await offline.start()
    assert [post.content for post in discord.posts(chat)] == [GREETING]


async def test_panel_names_no_channel_that_its_admin_cannot_read_and_leaves_it_be(discord, offline, memory):
    ada, secret = discord.user("Ada", admin=True), discord.channel("secret", only=[])
    hidden = discord.channel("hidden")
    await offline.start()
    discord.restrict(hidden, [ada], bot=False)
    await offline.set_mode(secret, "listen")
    form = await discord.press(await discord.slash(ada, discord.general, "memory-admin welcome"), "Set me up")
    assert form.fields["listen"] == [discord.general.id]
    done = await discord.submit(form, listen=[hidden], history=["none"])
    assert "secret" not in done.text
    assert "Give me View Channel" in done.text
    assert secret.id in (await memory.workspaces.policy(discord.guild.id)).modes
