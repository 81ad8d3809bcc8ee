import pytest

from bot.protocol.events import Person
from memory.records.entries import Place
from tests.bot.platforms.slack.audience_trial import trial
from tests.standins.slack import TEAM


async def readable(platform, channel, asker=None):
    return (await platform.audience(Place(TEAM, channel), asker and Person(asker, ""))).channels


@pytest.mark.usefixtures("slack")
async def test_random_workspaces_leak_nothing_and_withhold_nothing(model):
    totals = await trial(400, model)
    assert (totals["leaked"], totals["withheld"], totals["misjudged"]) == (0, 0, 0)
    assert min(totals["readable"], totals["unreadable"]) > 50
    assert min(totals["isolated"], totals["from a DM"]) > 10


async def test_channel_with_a_guest_reads_only_what_the_guest_can(slack, acme, platform):
    assert await readable(platform, acme.general) == {acme.general, acme.random, acme.lobby}
    assert await readable(platform, acme.lobby) == {acme.lobby}
    await slack.invite(acme.random, acme.gus)
    assert await readable(platform, acme.lobby) == {acme.lobby, acme.random}


async def test_dm_feeds_only_its_owners_private_answers(slack, acme, platform):
    await slack.dm(acme.ana, "a secret")
    dm = slack.dm_of(acme.ana)
    assert {dm, acme.leads} <= await readable(platform, acme.general, acme.ana)
    assert not {dm, acme.leads} & await readable(platform, acme.general, acme.bo)
    assert dm not in await readable(platform, acme.leads)


async def test_missed_change_is_noticed_when_the_cache_expires(slack, acme, platform, cache_clock):
    assert acme.random in await readable(platform, acme.general)
    slack.conversations[acme.general].members.add(acme.gus)
    cache_clock.seconds += 61
    assert acme.random not in await readable(platform, acme.general)


@pytest.mark.parametrize("method", ["users.info", "conversations.members", "users.conversations"])
async def test_failed_look_up_withholds_and_is_not_remembered(slack, acme, platform, cache_clock, method):
    aside = slack.add_channel("aside", acme.ana)
    cache_clock.seconds += 1000
    slack.failing[method] = "internal_error"
    assert aside not in await readable(platform, acme.general)
    slack.failing.clear()
    assert aside in await readable(platform, acme.general)


async def test_member_lists_stand_in_when_a_users_channels_cannot_be_listed(slack, acme, platform):
    await slack.invite(board := slack.add_channel("board", acme.ana, kind="group"))
    await readable(platform, acme.general)
    slack.failing["users.conversations"] = "internal_error"
    assert {board, acme.leads} <= await readable(platform, acme.general, acme.ana)


async def test_who_can_read_a_conversation(slack, acme, platform):
    async def readers(channel):
        people = (acme.ana, acme.bo, acme.gus, "UNOBODY")
        return [user for user in people if await platform.can_read(Place(TEAM, channel), user)]

    assert await readers(acme.general) == [acme.ana, acme.bo]
    assert await readers(acme.lobby) == [acme.ana, acme.bo, acme.gus]
    assert await readers(acme.leads) == [acme.ana]
    assert await readers("CNOWHERE") == []
    await slack.change_user(acme.ana, deleted=True)
    assert await readers(acme.leads) == []


async def test_large_workspace_is_proved_in_a_few_calls(slack, acme, connect):
    crowd = slack.add_channel("crowd", *(slack.add_user(f"User{n}") for n in range(1000)))
    private = {slack.add_channel(f"p{n}", acme.ana, kind="group") for n in range(100)}
    async with connect() as platform:
        slack.calls.clear()
        assert acme.general in await readable(platform, crowd)
        assert private <= await readable(platform, crowd, acme.ana)
        assert len(slack.calls) <= 15
        slack.calls.clear()
        await readable(platform, crowd)
        assert slack.calls == []
