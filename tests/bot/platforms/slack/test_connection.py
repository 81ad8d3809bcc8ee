import pytest

from bot.platforms.slack import connection, sockets
from bot.platforms.slack.platform import SlackPlatform, check_app_token, check_bot_token
from memory.errors import MnemobotError
from memory.records.entries import Place
from tests.standins.slack import BOT_USER, TEAM, SlackServer


async def refusal(platform, core):
    with pytest.raises(MnemobotError) as caught:
        await platform.serve(core)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("bot_token", "app_token", "cause"),
    [
        ("", "{app}", "SLACK_BOT_TOKEN is not set"),
        ("{bot}", "", "SLACK_APP_TOKEN is not set"),
        ("{app}", "{bot}", "swapped"),
        ("{bot}", "{bot}", "SLACK_APP_TOKEN is not the right kind"),
        ("{bot}\nx", "{app}", "SLACK_BOT_TOKEN is not the right kind"),
        ("{bot}0", "{app}", "refused SLACK_BOT_TOKEN (invalid_auth)"),
        ("{bot}", "{app}0", "refused SLACK_APP_TOKEN (invalid_auth)"),
    ],
)
async def test_bad_token_is_named_but_not_shown(slack, core, bot_token, app_token, cause):
    tokens = [token.format(bot=slack.bot_token, app=slack.app_token) for token in (bot_token, app_token)]
    line = await refusal(SlackPlatform(*tokens, api_url=slack.api_url), core)
    assert cause in line
    assert slack.bot_token not in line
    assert slack.app_token not in line


async def test_unreachable_or_wrong_api_is_one_line(slack, core):
    async with SlackServer() as gone:
        pass
    for url in (gone.api_url, f"{slack.url}/not-the-api/", "not a url"):
        platform = SlackPlatform(slack.bot_token, slack.app_token, api_url=url)
        assert "could not be reached" in await refusal(platform, core)


async def test_missing_required_scope_is_named(slack, core):
    slack.scopes.remove("groups:read")
    assert "groups:read" in await refusal(SlackPlatform(slack.bot_token, slack.app_token, api_url=slack.api_url), core)


async def test_check_names_a_missing_optional_scope_without_connecting(slack):
    await check_app_token(slack.app_token, slack.api_url)
    assert await check_bot_token(slack.bot_token, slack.api_url.rstrip("/")) == []
    slack.scopes.remove("files:read")
    [warning] = await check_bot_token(slack.bot_token, slack.api_url)
    assert "files:read" in warning
    assert slack.connections == 0


async def test_bot_works_without_reactions_or_user_groups(slack, acme, core, connect):
    slack.scopes -= {"reactions:write", "usergroups:read"}
    async with connect() as platform:
        await slack.dm(acme.bo, "hi")
        await slack.dm(acme.bo, "again")
        message = core.got("receive")[0]
        async with platform.reply(message) as draft:
            await draft.finish("Hello.")
        await platform.acknowledge(message)
    assert [post["text"] for post in slack.posts(slack.dm_of(acme.bo))] == ["Hello."]
    assert slack.count("usergroups.list") == 1


async def test_connected_lists_every_conversation_in_sight(slack, acme, core, connect):
    slack.page_items = 2
    slack.add_channel("elsewhere", acme.ana, bot=False)
    channels = [acme.general, acme.random, acme.lobby, acme.leads, slack.dm_of(acme.bo)]
    async with connect() as platform:
        assert core.got("connected") == [([TEAM], [Place(TEAM, channel) for channel in channels])]
        assert platform.me.id == BOT_USER
    await slack.wait_for(lambda: not slack.is_connected)


async def test_reconnection_catches_up_and_trusts_nothing_cached(slack, acme, core, platform):
    await slack.dm(acme.ana, "before")
    slack.users[acme.ana]["is_admin"] = False
    await slack.reconnect()
    await slack.wait_for(lambda: len(core.got("connected")) == 2)
    await slack.dm(acme.ana, "after")
    assert [message.author.is_admin for message in core.got("receive")] == [True, False]


async def test_dropped_socket_comes_back_after_a_failed_attempt(slack, acme, core, connect, monkeypatch):
    monkeypatch.setattr(sockets, "CHECK_SECONDS", 0.3)
    async with connect():
        slack.refused_connections = 1
        await slack.drop_connection()
        await slack.wait_for(lambda: len(core.got("connected")) >= 2)
    assert slack.refused_connections == 0


async def test_failed_listing_is_tried_again_and_never_reported_as_empty(slack, acme, core, platform, monkeypatch):
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0.01)
    slack.failing["users.conversations"] = "internal_error"
    calls = slack.count("users.conversations")
    await slack.reconnect()
    await slack.wait_for(lambda: slack.count("users.conversations") > calls)
    slack.failing.clear()
    await slack.wait_for(lambda: len(core.got("connected")) == 2)
    assert len(core.got("connected")[1][1]) == 4
