import asyncio
import logging
from zoneinfo import ZoneInfo

import pytest

from bot.protocol.platform import PlatformError
from memory.records.entries import Place, Role, Visibility
from tests.standins.slack import BOT_USER, TEAM, SlackServer

pytestmark = pytest.mark.usefixtures("platform")


async def test_every_copy_of_a_mention_is_the_same_addressed_message(slack, acme, core):
    ts = await slack.mention(acme.general, acme.ana, f"ask <@{acme.bo}> in <#{acme.random}|> about R&amp;D")
    await slack.emit_message(acme.general, slack.conversations[acme.general].messages[ts], attempt=1)
    first, *copies = core.got("receive")
    assert copies == [first, first]
    assert (first.text, first.addressed, first.mentions) == ("ask @Bo in #random about R&D", True, (acme.bo,))
    assert (first.place, first.place.name, first.place.platform) == (Place(TEAM, acme.general), "general", "slack")
    assert (first.author.name, first.author.is_admin, first.author.timezone) == ("Ana", True, ZoneInfo("Europe/Lisbon"))


async def test_mention_inside_a_sentence_stays_as_a_name(slack, acme, core):
    await slack.say(acme.general, acme.bo, f"what does <@{BOT_USER}> think?")
    assert {(m.text, m.addressed) for m in core.got("receive")} == {("what does @mnemobot think?", True)}


async def test_private_channels_name_is_not_revealed_by_a_link(slack, acme, core):
    await slack.say(acme.general, acme.ana, f"see <#{acme.leads}|>")
    assert "leads" not in core.got("receive")[0].text


@pytest.mark.parametrize(
    ("options", "visibility"),
    [
        ({}, Visibility.PUBLIC),
        ({"kind": "group"}, Visibility.PRIVATE),
        ({"kind": "mpim"}, Visibility.PRIVATE),
        ({"shared": True}, Visibility.ISOLATED),
        ({"pending": True}, Visibility.ISOLATED),
    ],
)
async def test_overheard_message_has_its_channels_visibility(slack, acme, core, options, visibility):
    await slack.say(slack.add_channel("new", acme.bo, **options), acme.bo, "hi")
    [message] = core.got("receive")
    assert (message.place.visibility, message.addressed) == (visibility, False)


async def test_dm_is_addressed(slack, acme, core):
    await slack.dm(acme.bo, "hi")
    [message] = core.got("receive")
    assert (message.place.visibility, message.addressed) == (Visibility.DM, True)


async def test_replies_and_broadcasts_belong_to_the_thread_and_its_root_to_the_channel(slack, acme, core):
    root = await slack.say(acme.general, acme.ana, "root")
    await slack.say(acme.general, acme.bo, "reply", thread=root)
    await slack.say(acme.general, acme.bo, "loud", thread=root, subtype="thread_broadcast")
    await slack.edit(acme.general, root, "new root")
    assert [message.place.thread for message in core.got("receive") + core.got("edit")] == ["", root, root, ""]


async def test_notices_and_the_bots_own_posts_are_acknowledged_and_dropped(slack, acme, core, platform):
    [post] = await platform.post(Place(TEAM, acme.general), "mine")
    await slack.edit(acme.general, post.id, "still mine")
    await slack.say(acme.general, acme.bo, "has joined", subtype="channel_join")
    await slack.send("events_api", {"type": "app_rate_limited", "team_id": TEAM})
    await slack.send("interactive", {"type": "view_closed", "team": {"id": TEAM}, "view": {"callback_id": "x"}})
    assert [name for name, _ in core.calls] == ["connected"]


async def test_integration_is_never_addressed_and_its_aliases_stay_apart(slack, acme, core):
    for alias in ("Kit", "Lou"):
        await slack.say(acme.general, None, "hi", subtype="bot_message", bot_id="B7", username=alias)
    app = slack.add_user("CI", bot=True)
    await slack.mention(acme.general, app, "your turn", bot_id="B8")
    await slack.say(acme.general, acme.ana, "sent by an app in my name", bot_id="B9")
    messages = {m.id: m for m in core.got("receive")}.values()
    expected = [("B7:Kit", "B7"), ("B7:Lou", "B7"), (app, app), ("B9", "B9")]
    assert [(m.author.id, m.integration) for m in messages] == expected
    assert {(m.role, m.addressed) for m in messages} == {(Role.INTEGRATION, False)}


async def test_shared_file_is_downloaded_with_the_token(slack, acme, core):
    await slack.dm(acme.bo, "", files=[slack.add_file("notes.txt", b"hello")])
    [file] = core.got("receive")[0].attachments
    assert (file.name, file.media_type, file.size, await file.read()) == ("notes.txt", "text/plain", 5, b"hello")
    slack.scopes.remove("files:read")
    with pytest.raises(PlatformError, match="files:read"):
        await file.read()


async def test_file_on_another_server_is_not_fetched(slack, acme, core):
    async with SlackServer() as elsewhere:
        elsewhere.bot_token = slack.bot_token
        await slack.dm(acme.bo, "", files=[elsewhere.add_file("notes.txt", b"hello")])
        with pytest.raises(PlatformError, match="outside Slack"):
            await core.got("receive")[0].attachments[0].read()


async def test_new_words_are_an_edit_a_preview_a_refresh_and_a_pin_neither(slack, acme, core):
    ts = await slack.say(acme.general, acme.bo, "see <https://a.example>")
    await slack.change(acme.general, ts, pinned_to=[acme.general])
    await slack.change(acme.general, ts, attachments=[{"text": "a preview"}])
    await slack.change(acme.general, ts, attachments=[], text="never mind")
    assert [m.text for m in core.got("refresh")] == ["see https://a.example\n> [link preview]\n> a preview"]
    assert [(message.id, message.text) for message in core.got("edit")] == [(ts, "never mind")]


async def test_deletes_and_tombstones_erase_also_the_bots_posts(slack, acme, core, platform):
    root = await slack.say(acme.general, acme.bo, "root")
    [post] = await platform.post(Place(TEAM, acme.general, root), "mine")
    await slack.delete(acme.general, root)
    await slack.delete(acme.general, post.id)
    assert core.got("delete") == [(TEAM, acme.general, [root]), (TEAM, acme.general, [post.id])]
    assert core.got("edit") == []


async def test_message_is_acknowledged_only_once_committed_and_holds_up_only_its_channel(slack, acme, core):
    commit = asyncio.Event()

    async def receive(message):
        if message.text == "slow":
            await commit.wait()

    core.script["receive"] = receive
    slow = slack.emit_message(acme.general, slack.store(acme.general, {"user": acme.ana, "text": "slow"}))
    after = slack.emit_message(acme.general, slack.store(acme.general, {"user": acme.ana, "text": "after"}))
    await slack.say(acme.random, acme.ana, "elsewhere")
    assert not slow.acknowledged.is_set()
    commit.set()
    await slow
    await after
    assert [message.text for message in core.got("receive")] == ["elsewhere", "slow", "after"]


async def test_channels_events_keep_their_order_though_look_ups_differ(slack, acme, core):
    await slack.say(acme.general, acme.ana, "known already")
    authors = [acme.ana if n % 2 else slack.add_user(f"New{n}") for n in range(20)]
    sent = [slack.store(acme.general, {"user": user, "text": "hi"}) for user in authors]
    for envelope in [slack.emit_message(acme.general, message) for message in sent]:
        await envelope
    assert [message.id for message in core.got("receive")[1:]] == [message["ts"] for message in sent]


async def test_message_that_fails_to_commit_is_sent_again_and_never_logged(slack, acme, core, caplog):
    async def fail_once(_):
        del core.script["receive"]
        raise OSError("disk full")

    caplog.set_level(logging.DEBUG)
    core.script["receive"], slack.ack_seconds = fail_once, 0.2
    await slack.say(acme.general, acme.ana, "a quokka")
    assert core.got("receive")[0].text == "a quokka"
    assert "disk full" in caplog.text
    assert "quokka" not in caplog.text
    assert slack.bot_token not in caplog.text


async def test_message_is_kept_and_isolated_when_every_look_up_fails(slack, acme, core, cache_clock):
    cache_clock.seconds += 1000
    slack.failing = dict.fromkeys(["users.info", "users.conversations", "conversations.info"], "internal_error")
    await slack.say(acme.general, acme.ana, "hi")
    [message] = core.got("receive")
    assert (message.text, message.author.is_admin, message.place.visibility) == ("hi", False, Visibility.ISOLATED)


async def test_standing_follows_events_at_once(slack, acme, core):
    group = slack.add_group("mods", acme.ana)
    await slack.say(acme.general, acme.ana, f"<!subteam^{group}>")
    await slack.change_user(acme.ana, is_admin=False)
    await slack.set_group(group)
    await slack.say(acme.general, acme.ana, "after")
    before, after = core.got("receive")
    assert (before.text, before.author.is_admin, before.author.groups) == ("@mods", True, {group})
    assert (after.author.is_admin, after.author.groups) == (False, set())


async def test_another_organisations_admin_is_no_admin_here(slack, acme, core):
    visitor = slack.add_user("Vi", admin=True, team_id="T0999")
    await slack.say(slack.add_channel("connect", visitor, shared=True), visitor, "hi")
    assert not core.got("receive")[0].author.is_admin


async def test_only_the_bots_own_invitation_is_a_join(slack, acme, core):
    channel = slack.add_channel("new", acme.ana, bot=False)
    await slack.invite(channel)
    await slack.invite(channel, acme.bo)
    assert [(place.channel, place.visibility) for place in core.got("joined")] == [(channel, Visibility.PUBLIC)]


async def test_changes_to_a_channel_reach_the_bot(slack, acme, core):
    await slack.rename(slack.add_channel("not-ours", bot=False), "still-not-ours")
    await slack.rename(acme.general, "town")
    await slack.make_private(acme.general)
    await slack.share(acme.random)
    await slack.remove(acme.lobby)
    await slack.remove(acme.leads)
    assert [(place.channel, place.name, place.visibility) for place in core.got("place_changed")] == [
        (acme.general, "town", Visibility.PUBLIC),
        (acme.general, "town", Visibility.PRIVATE),
        (acme.random, "random", Visibility.ISOLATED),
        (acme.lobby, "", Visibility.ISOLATED),
        (acme.leads, "", Visibility.ISOLATED),
    ]


async def test_message_corrects_a_channel_whose_change_was_missed(slack, acme, core):
    slack.conversations[acme.general].kind = "group"
    await slack.say(acme.general, acme.ana, "now private")
    slack.conversations[acme.random].shared = True
    await slack.say(acme.random, acme.ana, "now shared")
    assert [m.place.visibility for m in core.got("receive")] == [Visibility.PRIVATE, Visibility.ISOLATED]


async def test_deleted_and_renumbered_channels_reach_the_bot(slack, acme, core):
    await slack.delete_channel(acme.general)
    await slack.delete_channel(acme.leads)
    await slack.renumber(acme.random, "C999")
    assert core.got("place_deleted") == [(TEAM, acme.general), (TEAM, acme.leads)]
    assert core.got("place_renumbered") == [(TEAM, acme.random, "C999")]


async def test_only_this_workspaces_uninstall_erases(slack, core, caplog):
    await slack.emit({"type": "tokens_revoked", "tokens": {"bot": [BOT_USER]}})
    await slack.emit({"type": "app_uninstalled"}, team="T0999")
    assert core.got("workspace_left") == []
    assert "SLACK_BOT_TOKEN was revoked" in caplog.text
    await slack.emit({"type": "app_uninstalled"})
    assert core.got("workspace_left") == [TEAM]
