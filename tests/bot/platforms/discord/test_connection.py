"""Starting, downtime and dropped sockets."""

import socket

import pytest

from bot.platforms.discord.connection import invite_link
from memory import MnemobotError
from memory.records.entries import Audience, Place


@pytest.fixture
def closed_port():
    """A port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


async def failure(bot, **settings):
    with pytest.raises(MnemobotError) as raised:
        await bot.start(**settings)
    assert "\n" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize("token", ["wrong", "wröng"])
async def test_wrong_token_is_one_line_with_the_cure(offline, token):
    assert "Reset Token" in await failure(offline, token=token)


@pytest.mark.parametrize(("code", "cure"), [(4004, "Reset Token"), (4014, "Message Content intent"), (4013, "4013")])
async def test_refusal_at_the_gateway_is_one_line_and_is_not_retried(offline, discord, code, cure):
    discord.gateway.close_code = code
    assert cure in await failure(offline)


async def test_wrong_address_names_its_setting(offline, discord, closed_port):
    assert "MNEMOBOT_DISCORD_API_URL" in await failure(offline, api_url=f"http://127.0.0.1:{closed_port}")
    assert "/api/v10" in await failure(offline, api_url=discord.api_url.removesuffix("/api/v10"))
    assert "MNEMOBOT_DISCORD_GATEWAY_URL" in await failure(offline, gateway_url=f"ws://127.0.0.1:{closed_port}")


async def test_restart_loop_stops_before_discord_resets_the_token(offline, discord):
    discord.rest.identifies_left = 20
    assert "2.0 hours" in await failure(offline)
    assert discord.gateway.identifies == 0


async def test_gateway_address_comes_from_the_api_unless_it_is_set(offline, discord, ana):
    await offline.start(gateway_url=None)
    await offline.ask(ana, discord.general, "hello")
    assert discord.posts(discord.general)


async def test_bot_in_no_server_logs_its_invite_link(offline, discord, caplog):
    discord.remove_bot(discord.guild)
    await offline.start()
    assert invite_link(discord.application_id) in caplog.text


async def test_commands_are_registered_only_when_they_differ(live, discord):
    await live.restart()
    assert discord.rest.count("PUT", "/commands") == 1
    discord.commands[0]["options"].pop()
    await live.restart()
    assert discord.rest.count("PUT", "/commands") == 2


@pytest.mark.parametrize("content", [True, False])
async def test_mentions_during_downtime_are_answered_once(offline, discord, ana, content):
    discord.message_content = content
    await offline.start()
    dm, thread = discord.dm_channel(ana), discord.thread(discord.general)
    await offline.say(ana, dm, "before")
    await offline.stop()
    missed = [discord.mention(ana, channel, "anyone there?") for channel in (discord.general, thread, dm)]
    await offline.start()
    await offline.restart()
    assert [len(discord.posts(message.channel)) for message in missed] == [1, 1, 2]


async def test_old_mention_is_stored_and_not_answered(live, discord, ana, clock):
    await live.stop()
    missed = discord.mention(ana, discord.general, "anyone there?")
    clock.skip(hours=3)
    await live.start()
    assert await live.stored(missed)
    assert discord.posts(discord.general) == []


async def test_first_start_answers_nothing_from_before(offline, discord, ana):
    earlier = discord.mention(ana, discord.general, "hello")
    await offline.start()
    await offline.restart()
    assert await offline.stored(earlier) is None


async def test_catch_up_reads_every_page_where_it_listens_and_asks_nothing_of_quiet_channels(live, discord, ana):
    discord.say(ana, quiet := discord.channel("quiet"), "long ago")
    await live.set_mode(discord.general, "listen")
    await live.say(ana, discord.general, "before")
    await live.stop()
    missed = [discord.say(ana, discord.general, f"line {n}") for n in range(130)]
    await live.start()
    assert all([await live.stored(message) for message in missed])
    assert all(call.ids.get("channel_id") != quiet.id for call in discord.rest.calls)


@pytest.mark.parametrize("resumable", [True, False])
async def test_mention_while_the_socket_is_down_is_answered_once(live, discord, ana, resumable, monkeypatch):
    async def at_once(*_, **__):
        """discord.py waits five seconds before a new session."""

    monkeypatch.setattr(live.client, "before_identify_hook", at_once)
    await live.ask(ana, discord.general, "before")
    await discord.gateway.drop(resumable=resumable)
    discord.mention(ana, discord.general, "during")
    await discord.wait_until_connected()
    await live.settle()
    assert [post.reply_to.content.split()[-1] for post in discord.posts(discord.general)] == ["before", "during"]
    assert discord.gateway.identifies == (1 if resumable else 2)


async def test_no_audience_is_proved_while_changes_of_permission_cannot_arrive(live, discord):
    here = Place(discord.guild.id, discord.general.id)
    live.client.dispatch("disconnect")
    assert await live.platform.audience(here, None) == Audience()
    await discord.gateway.drop()
    await discord.wait_until_connected()
    await live.settle()
    assert (await live.platform.audience(here, None)).channels == {discord.general.id}


async def test_client_keeps_no_message_member_or_archived_thread(live, discord):
    thread = discord.thread(discord.general)
    for name in ("Ana", "Bo", "Cy"):
        user = discord.user(name)
        await live.ask(user, thread, f"hello {user}")
        await discord.slash(user, thread, "memory help")
    discord.update(thread, archived=True)
    await live.settle()
    [guild] = live.client.guilds
    assert [str(member.id) for member in guild.members] == [discord.bot.id]
    assert (list(live.client.cached_messages), list(guild.threads), live.client.persistent_views) == ([], [], [])
