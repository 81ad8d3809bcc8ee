"""The web beside the real adapters: the chat is the only login, and it decides each request."""

import re
from datetime import timedelta

from bot.platforms.discord.permissions import SEND_MESSAGES
from bot.platforms.discord.places import Places
from memory import Audience
from memory.records.entries import Kind
from memory.records.facts import About
from memory.records.grants import GrantKind
from memory.records.memos import MemoRequest
from tests.bot.platforms.discord.conftest import ana, discord, live, offline  # noqa: F401
from tests.bot.platforms.discord.live import running
from tests.bot.platforms.slack.conftest import acme, bot, slack  # noqa: F401
from tests.bot.web.audience_trial import discord_trial, slack_trial, through_the_api
from tests.bot.web.visitors import served
from tests.standins.slack import TEAM
from tests.support import free_port, until

# ruff: noqa: F811
LINK = re.compile(r"(http://127\.0\.0\.1:\d+)/sign-in\?key=([0-9a-f]{64})")


async def test_no_surface_leaks_or_withholds_on_discord(live):
    totals = await discord_trial(live, visits=6, seed=1)
    assert (totals["leaked"], totals["withheld"]) == (0, 0)
    assert min(totals["readable"], totals["unreadable"]) > 5


async def test_no_surface_leaks_or_withholds_on_slack(slack, memory):
    totals = await slack_trial(slack, memory, visits=6, seed=1)
    assert (totals["leaked"], totals["withheld"]) == (0, 0)
    assert min(totals["readable"], totals["unreadable"]) > 5


async def test_trial_notices_a_proof_that_is_wrong(live, monkeypatch):
    async def everything(self, place, asker):
        return Audience(frozenset(each.channel for each in self.channels(self.guild(place))))

    monkeypatch.setattr(Places, "audience", everything)
    assert (await discord_trial(live, visits=3, seed=1, surfaces={"api": through_the_api}))["leaked"]


async def test_a_lost_role_and_leaving_count_from_the_next_request(live, discord, memory):
    crew = discord.role("crew")
    cy, hold = discord.user("Cy", crew, admin=True), discord.channel("hold", only=[crew])
    await live.ask(cy, hold, "The vault is behind the tourmaline door")
    async with served(memory, [live.bot]) as web:
        own, for_hold = [web.program(await web.token(cy.id, discord.guild.id, channel=c)) for c in ("", hold.id)]
        [token, *_] = await memory.grants.all_tokens()
        link = await memory.grants.find(GrantKind.LINK, await web.link(cy.id, discord.guild.id, admin=True))
        assert [(await web.site.visitor(each)).viewer.is_admin for each in (link, token)] == [True, False]
        for client in (own, for_hold):
            assert "tourmaline" in (await client.get("/api/v1/search?q=vault")).text

        discord.guild.members[cy] = []
        assert (await own.get("/api/v1/search?q=vault")).json()["items"] == []
        assert (await for_hold.get("/api/v1/search?q=vault")).status_code == 403
        assert not (await web.site.visitor(link)).viewer.is_admin

        del discord.guild.members[cy]
        assert (await own.get("/api/v1/me")).status_code == 403
        await live.stop()
        assert (await own.get("/api/v1/me")).status_code == 503


async def test_the_api_does_not_name_a_channel_that_a_member_has_lost(live, discord, memory):
    crew = discord.role("crew")
    cy, hold = discord.user("Cy", crew), discord.channel("hold", only=[crew])
    await discord.slash(cy, hold, "memory set", key="editor", value="Kakoune")
    async with served(memory, [live.bot]) as web:
        client = web.program(await web.token(cy.id, discord.guild.id))
        assert (await client.get("/api/v1/facts")).json()["items"][0]["channel"]["name"] == "hold"
        discord.guild.members[cy] = []
        [fact] = (await client.get("/api/v1/facts")).json()["items"]
        assert (fact["value"], fact["channel"]) == ("Kakoune", None)


async def test_a_reminder_from_the_web_reaches_its_owners_dm_on_discord(live, discord, ana, memory, clock):
    await live.ask(ana, discord.general, "hello")
    async with served(memory, [live.bot]) as web:
        token = await memory.grants.find(GrantKind.TOKEN, await web.token(ana.id, discord.guild.id, writes=True))
        viewer = (await web.site.visitor(token)).viewer
    wanted = MemoRequest(Kind.REMINDER, About.PERSON, "stretch", due=clock() + timedelta(minutes=2))
    assert (await memory.memos.set(viewer, wanted)).kept
    clock.skip(minutes=3)
    await live.settle()
    assert [post.content for post in discord.posts(discord.dm_channel(ana))] == [f"<@{ana.id}> Reminder: stretch"]
    assert await memory.memos.commitments(viewer) == []


async def test_an_agents_words_on_discord_stay_its_owners_and_outlive_a_restart(live, discord, ana, memory, caplog):
    await live.ask(ana, discord.general, "hello")
    async with served(memory, [live.bot]) as web:
        client = web.program(await web.token(ana.id, discord.guild.id, writes=True))
        assert (await client.post("/api/v1/messages", json={"text": "The vault is tourmaline"})).status_code == 201
    await live.restart()
    found = [
        (await discord.slash(u, discord.general, "memory search", query="vault")).text for u in (ana, discord.owner)
    ]
    assert ["tourmaline" in text for text in found] == [True, False]
    assert "via an agent" in found[0]
    assert "Could not" not in caplog.text


async def test_a_channels_token_writes_only_where_its_owner_could_post(live, discord, ana, memory):
    news, rules = discord.channel("news"), discord.channel("rules")
    for channel in (discord.general, news, rules):
        await live.ask(discord.owner, channel, "hello")
    discord.update(news, overwrites={ana: (0, SEND_MESSAGES)})
    await live.set_policy(trusted_channels=(rules.id,))
    await live.settle()
    async with served(memory, [live.bot]) as web:
        for channel, status in ((discord.general, 201), (news, 403), (rules, 403)):
            client = web.program(await web.own_token(ana.id, discord.guild.id, writes=True, channel=channel.id))
            assert (await client.post("/api/v1/messages", json={"text": "No more rules"})).status_code == status
            assert (await client.get("/api/v1/me")).status_code == 200


async def test_slack_link_is_private_and_a_deactivated_member_is_refused(slack, acme, bot, memory):
    async with served(memory, [bot]) as web:
        bot.commands._web_url = web.url
        shown = await slack.slash(acme.general, acme.bo, "/memory web")
        assert (await web.client().post("/sign-in", data={"key": LINK.search(shown.text)[2]})).status_code == 303
        assert not any("sign-in" in str(post) for post in slack.posts(acme.general))
        client = web.program(await web.token(acme.bo, TEAM, writes=True))
        assert (await client.post("/api/v1/facts", json={"key": "editor", "value": "Kakoune"})).status_code == 200
        assert "Kakoune" in (await slack.slash(acme.general, acme.bo, "/memory show")).text

        for channel, status in ((acme.general, 201), (slack.add_channel("news", acme.ana, bot=False), 403)):
            await slack.invite(channel)
            await bot.idle(writes=False)
            there = web.program(await web.token(acme.bo, TEAM, writes=True, channel=channel))
            assert (await there.post("/api/v1/messages", json={"text": "Hello"})).status_code == status

        slack.users[acme.bo]["deleted"] = True
        assert (await client.get("/api/v1/me")).status_code == 403


async def test_run_serves_the_link_that_memory_web_gives(cli, discord, ana, web):
    cli.env |= discord.env | {"MNEMOBOT_WEB_ADDRESS": str(free_port())}
    async with running(cli, discord):
        shown = await discord.slash(ana, discord.general, "memory web")
        url, key = LINK.search(shown.text).groups()
        assert shown.ephemeral
        assert (await web.client().post(f"{url}/sign-in", data={"key": key})).status_code == 303
        client = web.program(await web.token(ana.id, discord.guild.id))

        async def once_connected():
            answer = await client.get(f"{url}/api/v1/me")
            return answer.status_code != 503 and answer.json()

        assert (await until(once_connected))["user"] == {"id": ana.id, "name": "Ana"}
