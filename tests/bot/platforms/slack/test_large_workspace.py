"""What questions cost under Slack's rate limits, and who waits for whom."""

import asyncio

import pytest

from bot.platforms.slack import members, posting, workspace
from memory.records.entries import Place
from tests.bot.platforms.slack import large_workspace
from tests.bot.platforms.slack.test_audience import readable
from tests.bot.platforms.slack.test_run import started
from tests.standins.model import prompt_text
from tests.standins.slack import TEAM
from tests.standins.slack.limits import Tiers
from tests.support import until

# Far less than the minute for which a limit holds.
PROMPTLY_SECONDS = 25


async def test_warm_question_costs_at_most_five_calls_and_a_refresh_reads_no_idle_dm(slack, cli, model_server):
    world = large_workspace.populate(slack)
    cli.env |= slack.environment | {"MNEMOBOT_MEMBER_REPLIES_PER_MINUTE": "100"}
    slack.ack_seconds = 600

    async def extra_calls(places):
        """Ask everywhere at once, and count the calls beyond each reply's post and its two for the reaction."""
        start = len(slack.calls)
        asked = [(channel, await slack.mention(channel, world.asker, "Hi", thread=ts)) for channel, ts in places]
        for question in asked:
            await slack.wait_for_answer(*question)
        return len(slack.calls) - start - 3 * len(places)

    async def shown(channel):
        asked = len(model_server.requests)
        await slack.wait_for_answer(channel, await slack.mention(channel, world.asker, "What opens the safe?"))
        prompts = "".join(map(prompt_text, model_server.requests[asked:]))
        return {code for code in ("zq111", "zq222") if code in prompts}

    async with started(cli):
        await slack.wait_for(lambda: slack.count("chat.postMessage") == 500)
        places = large_workspace.places(slack, world).values()
        assert await extra_calls(places) <= 40
        await large_workspace.churn(slack, world)
        assert await extra_calls(places) <= 2
        async with slack.refreshing():
            pass
        await slack.say(world.department, world.asker, "The safe opens with zq111.")
        await slack.say(world.board, world.asker, "The safe opens with zq222.")
        assert (await shown(world.private), await shown(world.general)) == ({"zq111"}, set())
    assert slack.count("users.list") == large_workspace.USERS_LIST_PAGES
    assert slack.count("conversations.history") <= 5
    assert not slack.tiers.refused


async def test_no_message_or_reply_waits_for_limits_that_others_have_used_up(slack, acme, bot):
    await slack.wait_for_answer(acme.general, await slack.mention(acme.general, acme.bo, "hi"))
    slack.tiers = Tiers()
    slack.tiers.exhaust("users.info", "users.conversations", "users.list", "usergroups.list", "reactions.add")
    slack.tiers.exhaust("conversations.members", "conversations.info", "conversations.replies", "chat.update")
    slack.tiers.exhaust("chat.postMessage", channel=acme.random)
    async with asyncio.timeout(PROMPTLY_SECONDS):
        await slack.mention(acme.random, acme.ana, "This one has to wait")
        root = await slack.say(acme.general, slack.add_user("New"), "Hello <@UNOBODY>")
        await slack.mention(acme.general, acme.bo, "And this?", thread=root)
        reply = await slack.wait_for_post(acme.general, "OK.", thread=root)
    assert "could not read the earlier messages" in reply["text"]
    assert max(slack.tiers.refused.values()) <= 2


async def test_reaction_comes_off_later_and_no_more_go_on_meanwhile(slack, acme, core, platform):
    slack.tiers = Tiers(minute_seconds=3)
    slack.tiers.exhaust("reactions.remove")
    for text in ("one", "two"):
        await slack.mention(acme.general, acme.bo, text)
        async with platform.reply(core.got("receive")[-1]) as draft:
            await draft.finish("Hello.")
    assert (slack.count("chat.postMessage"), len(slack.reactions)) == (2, 1)
    await slack.wait_for(lambda: not slack.reactions)


async def test_streamed_reply_is_posted_afresh_when_edits_are_used_up(slack, acme, core, platform, monkeypatch):
    monkeypatch.setattr(posting, "EDIT_INTERVAL_SECONDS", 0.01)
    slack.tiers = Tiers()
    slack.tiers.exhaust("chat.update")
    await slack.dm(acme.bo, "hi")
    async with asyncio.timeout(PROMPTLY_SECONDS), platform.reply(core.got("receive")[0]) as draft:
        draft.update("Half")
        await slack.wait_for_post(slack.dm_of(acme.bo))
        await draft.finish("Half and half.")
    assert [post["text"] for post in slack.posts(slack.dm_of(acme.bo))] == ["Half and half."]


async def test_mentions_of_nobody_are_looked_up_once(slack, acme, platform):
    for _ in range(3):
        await slack.say(acme.general, acme.bo, "<@UNO1> <@UNO2>")
    assert sum(arguments.get("user", "").startswith("UNO") for _, arguments in slack.calls) == 2


@pytest.mark.parametrize("how", ["sent again", "overtaken"])
async def test_join_that_arrives_after_its_leave_opens_nothing(slack, acme, platform, how):
    joined = slack.invite(acme.leads, acme.bo)
    await joined
    assert acme.leads in await readable(platform, acme.general, acme.bo)
    await slack.remove(acme.leads, acme.bo)
    event = joined.payload["event"] | ({"event_ts": slack.new_ts()} if how == "sent again" else {})
    await slack.emit(event, attempt=int(how == "sent again"))
    assert acme.leads not in await readable(platform, acme.general, acme.bo)


async def test_profile_that_arrives_after_a_later_one_is_not_believed(slack, acme, platform):
    await (earlier := slack.change_user(acme.bo, tz="UTC"))
    await slack.change_user(acme.bo, is_restricted=True)
    await slack.emit(earlier.payload["event"])
    assert acme.random in await readable(platform, acme.general, acme.bo)
    await slack.remove(acme.random, acme.bo)
    assert acme.random not in await readable(platform, acme.general, acme.bo)


async def test_guest_who_joins_while_the_members_are_listed_counts(slack, acme, platform):
    slack.tiers, slack.page_items = Tiers(minute_seconds=1), 1
    slack.tiers.exhaust("conversations.members")
    listed = sorted(slack.conversations[acme.general].members)
    members_now = slack._conversations_members
    slack._conversations_members = lambda a: {"members": listed} if a["channel"] == acme.general else members_now(a)
    proof = asyncio.create_task(readable(platform, acme.general))
    await slack.wait_for(lambda: slack.tiers.refused["conversations.members"])
    await slack.invite(acme.general, acme.gus)
    assert await proof == {acme.general, acme.lobby}


async def test_invitation_to_share_is_noticed_within_a_minute(slack, acme, platform, cache_clock):
    assert acme.random in await readable(platform, acme.general)
    slack.conversations[acme.general].pending = True
    cache_clock.seconds += 61
    assert await readable(platform, acme.general) == {acme.general}


async def test_deactivated_member_withholds_nothing(slack, acme, platform):
    await slack.invite(pair := slack.add_channel("pair", acme.ana, acme.bo, kind="group"))
    assert acme.leads not in await readable(platform, pair)
    await slack.change_user(acme.bo, deleted=True)
    assert acme.leads in await readable(platform, pair)


async def test_lists_in_use_are_renewed_without_a_question(slack, acme, connect, cache_clock, monkeypatch):
    monkeypatch.setattr(workspace, "RENEW_SECONDS", 0.1)
    async with connect() as platform:
        assert acme.leads in await readable(platform, acme.general, acme.ana)
        slack.conversations[acme.leads].members.remove(acme.ana)

        async def is_withheld():
            return acme.leads not in await readable(platform, acme.general, acme.ana)

        await until(is_withheld)


async def test_rooms_past_a_questions_share_are_withheld_until_the_next(slack, acme, connect, monkeypatch):
    monkeypatch.setattr(members, "MOST_CHANNELS_ASKED", 6)
    team = [slack.add_user(f"User{n}") for n in range(20)]
    here, *others = [slack.add_channel(f"p{n}", *team, kind="group") for n in range(11)]
    async with connect() as platform:
        assert [len(await readable(platform, here) & set(others)) for _ in range(2)] == [6, 10]


async def test_channels_that_are_not_the_bots_cost_nothing(slack, acme, core, platform):
    elsewhere = slack.add_channel("elsewhere", acme.ana, bot=False)
    await slack.rename(elsewhere, "far-away")
    await slack.rename(acme.general, "town")
    assert (await platform.locate(Place(TEAM, acme.general))).name == "town"
    assert (slack.count("conversations.info"), slack.count("users.conversations")) == (1, 2)
