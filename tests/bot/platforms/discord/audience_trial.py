"""What real recall shows on random, changing servers, beside an independent model of who can read what.

`python -m tests.bot.platforms.discord.audience_trial 10000` runs that many queries.
"""

import asyncio
import random
import sys
import tempfile
from collections import Counter

from bot.chat import servers
from bot.chat.access import Access
from bot.protocol.events import Person
from memory import Memory, ModelSettings, open_model
from memory.records.entries import Message, Place, Question, Visibility
from memory.records.policy import Policy
from tests.bot.platforms.discord.live import Live
from tests.bot.platforms.discord.random_servers import RandomServer
from tests.bot.platforms.other_process import remember_embeddings, this_process
from tests.standins.discord import DiscordServer, world
from tests.standins.model import ModelServer

QUERIES_PER_SERVER = 40
CHANGE_CHANCE = 0.2
ALONE_CHANCE = 0.4
DM_CHANCE = 0.25
ALLOWED_CHANCE = 0.8


def place_of(conversation):
    if not conversation.is_thread:
        return Place(conversation.guild.id, conversation.id)
    private = conversation.type == world.PRIVATE_THREAD
    return Place(conversation.guild.id, conversation.parent.id, conversation.id, private_thread=private)


async def plant(memory, server, rng):
    """Store one word in each conversation, as public history, so that only the platform's proof protects it."""
    words = {each: "".join(rng.choices("bcdfghjklmnpqrtvwxz", k=10)) for each in server.conversations}
    said = [Message(place_of(each), word, "author", memory.clock(), word) for each, word in words.items()]
    await memory.add(said)
    return words


async def configure(memory, server, rng):
    """Isolate some channels, and allow questions from DMs or not. Tell which."""
    chosen = {"isolated": server.isolate_some(), "dm_questions": rng.random() < ALLOWED_CHANCE}
    await memory.workspaces.change_policy(server.guild.id, lambda held: held.model_copy(update=chosen))
    return chosen["dm_questions"]


async def viewers_of(memory, platform, place, person, alone):
    viewer = await Access(memory, platform).viewer(place, person, alone=alone)
    return [viewer, *((await servers.proved(memory, platform, viewer)).values() if place.is_own_workspace else ())]


async def recall(memory, _, viewers, text):
    question = Question(text, memory.clock(), max_chars=20_000)
    return "".join([(await memory.recall(viewer, question)).context for viewer in viewers])


async def from_a_dm(asked, server, allowed):
    """Return the viewers of a question in someone's DM, and what it may draw on."""
    user, right = server.someone_at_home()
    home = Place(f"dm-{user.id}", user.id, visibility=Visibility.DM, platform="discord")
    return await asked(viewers_of, home, Person(user.id, user.name), True), right if allowed else set()


async def in_the_server(asked, server, rng):
    here = rng.choice(server.conversations)
    user, roles = member = rng.choice(server.present_in(here))
    alone = rng.random() < ALONE_CHANCE
    person = Person(user.id, user.name, groups=frozenset(role.id for role in roles))
    viewers = await asked(viewers_of, place_of(here), person, alone)
    return viewers, server.usable_by(member, here) if alone else server.usable_by_all(here)


async def query(asked, server, words, rng, allowed):
    in_dm = rng.random() < DM_CHANCE
    viewers, right = await (from_a_dm(asked, server, allowed) if in_dm else in_the_server(asked, server, rng))

    async def recalled(text):
        context = await asked(recall, viewers, text)
        return {each for each, word in words.items() if word in context}

    shown = await recalled(" ".join(words.values()))
    # Recall drops what ranks far below its best match, so what is missing is asked for by itself.
    outranked = right - shown
    for each in outranked:
        shown |= await recalled(f"Who said {words[each]}?")
    return {
        "queries": 1,
        "leaked": len(shown - right),
        "unreadable": len(words) - len(right),
        "withheld": len(right - shown),
        "asked for again": len(outranked),
        "readable": len(right),
        "readable from a DM": len(right) * in_dm,
    }


async def trial(live, queries, seed=0, *, asked=None, shard=0):
    """Count the conversations that leaked or were withheld, among those that were readable or not."""
    rng, totals = random.Random(seed), Counter()
    asked = asked or this_process(live.memory, live.platform)
    while totals["queries"] < queries:
        server = RandomServer(rng, live.discord, shard)
        live.discord.join(server.guild)
        await live.settle()
        words = await plant(live.memory, server, rng)
        allowed = await configure(live.memory, server, rng)
        for _ in range(min(QUERIES_PER_SERVER, queries - totals["queries"])):
            if rng.random() < CHANGE_CHANCE:
                server.change_something()
                allowed = await configure(live.memory, server, rng)
                await live.settle()
            totals.update(await query(asked, server, words, rng, allowed))
        await live.memory.workspaces.change_policy(server.guild.id, lambda _: Policy())
    return totals


async def main(queries):
    with tempfile.TemporaryDirectory() as folder:
        async with (
            DiscordServer() as discord,
            ModelServer() as unused,
            open_model(ModelSettings(base_url=unused.url)) as model,
            Memory.open(folder, model=model) as memory,
            Live(discord, memory) as live,
        ):
            remember_embeddings(memory)
            sys.stdout.write(f"{dict(await trial(live, queries))}\n")


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
