"""What each surface shows on random, changing workspaces, beside the platforms' independent models of who reads what.

A surface is a function of a `Visit` that returns all the text that it can get. Add one to `SURFACES` to try it too.
"""

import random
from collections import Counter
from dataclasses import dataclass, field

from memory import Message, Place, Viewer
from memory.records.documents import Contents, Passage
from memory.records.facts import About, Subject
from tests.bot.platforms.discord import audience_trial as on_discord
from tests.bot.platforms.discord.random_servers import RandomServer
from tests.bot.platforms.slack import audience_trial as on_slack
from tests.bot.platforms.slack.running import running
from tests.bot.web.visitors import Web, agent, served
from tests.standins.discord import world
from tests.standins.slack import BOT_USER, TEAM

CHANGE_CHANCE = 0.4
CHANNEL_CHANCE = 0.3


@dataclass
class Planted:
    """A word of its own in each conversation, in a message, a fact and a document."""

    words: dict = field(default_factory=dict)
    # The numbers of each conversation's message, fact and document.
    records: dict = field(default_factory=dict)

    async def add(self, memory, conversation, place, author, rng):
        word = self.words[conversation] = "".join(rng.choices("bcdfghjklmnpqrtvwxz", k=10))
        added = await memory.messages.add([Message(place, word, author, memory.clock(), word)], live=False)
        viewer, thing = Viewer(place, author), Subject(About.THING, f"locker {len(self.words)}")
        await memory.knowledge.set(viewer, thing, "colour", word)
        [fact] = await memory.knowledge.current(viewer, thing)
        kept = await memory.documents.add(place, Contents(f"{word}.txt", [Passage("line 1", word)]))
        self.records[conversation] = (added.stored[0], fact.id, kept.document.entry.id)


@dataclass
class Visit:
    """One person's try. With a `channel`, it is that of a token made for the channel, which no browser has."""

    web: Web
    workspace: str
    user: str
    channel: str
    planted: Planted
    # The numbers of a message, a fact and a document to ask for outright, whoever may read them.
    records: tuple

    async def token(self):
        return await self.web.token(self.user, self.workspace, channel=self.channel)


async def through_the_api(visit):
    client, words = visit.web.program(await visit.token()), visit.planted.words.values()
    message, fact, document = visit.records
    paths = [
        f"recall?max_chars=20000&q={' '.join(words)}",
        f"search?limit=100&q={','.join(words)}",
        *("facts?limit=100", "documents?limit=100", f"messages/{message}", f"records/{message}/context"),
        *(f"facts/{fact}", f"facts/{fact}/history", f"documents/{document}/passages"),
    ]
    answers = [await client.get(f"/api/v1/{path}") for path in paths]
    assert {answer.status_code for answer in answers} <= {200, 403, 404}
    return "".join(answer.text for answer in answers)


async def through_mcp(visit):
    token = await visit.token()
    if (await visit.web.program(token).post("/mcp")).status_code == 403:
        return ""
    calls = [
        ("search_memory", {"words": ",".join(visit.planted.words.values()), "limit": 100}),
        ("list_facts", {"limit": 100}),
        *(("read_around", {"id": record}) for record in visit.records),
    ]
    async with agent(visit.web.url, token) as client:
        return "".join([(await client.call_tool(*call)).content[0].text for call in calls])


SURFACES = {"api": through_the_api, "mcp": through_mcp}


async def judge(web, workspace, user, channel, planted, right, rng, surfaces):
    """Count the conversations that a surface showed and should not have, or the other way round."""
    hidden = [each for each in planted.words if each not in right]
    visit = Visit(web, workspace, user, channel, planted, planted.records[rng.choice(hidden or list(planted.words))])
    totals = Counter({"visits": 1, "unreadable": len(hidden), "readable": len(planted.words) - len(hidden)})
    for surface in surfaces.values():
        if (text := await surface(visit)) is not None:
            shown = {each for each, word in planted.words.items() if word in text}
            totals.update(leaked=len(shown - right), withheld=len((right & planted.words.keys()) - shown))
    return totals


async def discord_trial(live, visits, seed=0, surfaces=SURFACES):
    """Visit one random server as people who gain and lose roles, or have left."""
    rng, totals, planted, memory = random.Random(seed), Counter(), Planted(), live.memory
    server = RandomServer(rng, live.discord)
    live.discord.join(server.guild)
    await live.settle()
    for each in server.conversations:
        await planted.add(memory, each, on_discord.place_of(each), "author", rng)
    # As `/memory web` would have, this notes which platform serves the workspace.
    await memory.grants.link(Viewer(Place(server.guild.id, "", platform=live.platform.name), "author"))
    async with served(memory, [live.bot]) as web:
        for _ in range(visits):
            if rng.random() < CHANGE_CHANCE:
                server.change_something()
                await on_discord.configure(memory, server, rng)
                await live.settle()
            (user, right), channel = server.someone_at_home(), ""
            if rng.random() < CHANNEL_CHANCE and (
                own := [e for e in server.conversations if e in right and not e.is_thread]
            ):
                here = rng.choice(own)
                channel, right = here.id, {e for e in server.usable_by_all(here) if e.type != world.PRIVATE_THREAD}
            totals.update(await judge(web, server.guild.id, user.id, channel, planted, right, rng, surfaces))
    return totals


async def slack_trial(slack, memory, visits, seed=0, surfaces=SURFACES):
    """Visit one random workspace as members, guests and outsiders."""
    rng, totals, planted = random.Random(seed), Counter(), Planted()
    on_slack.populate(slack, rng)
    async with running(slack, memory) as bot, served(memory, [bot]) as web:
        for each in slack.conversations.values():
            if BOT_USER in each.members:
                author = min(each.members - {BOT_USER}) if each.kind == "im" else "author"
                await planted.add(memory, each.id, await bot.platform.locate(Place(TEAM, each.id)), author, rng)
        isolated = set()
        for _ in range(visits):
            if rng.random() < CHANGE_CHANCE:
                await on_slack.change_something(slack, rng)
                isolated = await on_slack.isolate_some(slack, memory, rng)
                await bot.idle(writes=False)
            user, channel = rng.choice(on_slack.people_of(slack)), ""
            right = on_slack.rightly_readable(slack, slack.conversations[slack.dm_of(user)], user) - isolated
            if rng.random() < CHANNEL_CHANCE and (
                own := sorted(e for e in right if slack.conversations[e].kind != "im")
            ):
                channel = rng.choice(own)
                right = on_slack.rightly_readable(slack, slack.conversations[channel], None) - isolated
            totals.update(await judge(web, TEAM, user, channel, planted, right, rng, surfaces))
    return totals
