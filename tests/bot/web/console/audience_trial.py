"""What the console's pages show on random, changing Discord servers, beside an independent model of who can read what.

`python -m tests.bot.web.console.audience_trial 300` makes that many visits.
"""

import asyncio
import random
import re
import sys
import tempfile
from collections import Counter

from memory import Memory, ModelSettings, Viewer, open_model
from memory.records.documents import Contents, Passage
from memory.records.facts import About, Subject
from tests.bot.platforms.discord.audience_trial import CHANGE_CHANCE, configure, place_of, plant
from tests.bot.platforms.discord.live import Live
from tests.bot.platforms.discord.random_servers import RandomServer
from tests.bot.web.visitors import served
from tests.standins.discord import DiscordServer
from tests.standins.model import ModelServer
from tests.standins.parrot import parrot

VISITS_PER_SERVER = 10
PAGES = (
    *("/", "/me", "/decisions", "/timeline?about=ledger", "/journal", "/documents", "/?q=ledger"),
    *("/admin/facts", "/admin/audit", "/admin/audit?what=edits", "/admin/audit.csv"),
)


async def plant_all(memory, server, rng):
    """Put each conversation's word into a message, a fact and a document. Return the words, and the facts' ids."""
    words, ledger = await plant(memory, server, rng), Subject(About.THING, "ledger")
    for number, (conversation, word) in enumerate(words.items()):
        await memory.knowledge.set(Viewer(place_of(conversation), "author"), ledger, f"line {number}", word)
        await memory.documents.add(place_of(conversation), Contents(f"{word}.txt", [Passage("line 1", word)]))
    await memory.writer.consolidate(server.guild.id)
    sql = "SELECT id FROM entries WHERE kind = 'fact' AND workspace = ?"
    return words, await memory.db.read(lambda db: [row[0] for row in db.execute(sql, (server.guild.id,))])


async def visit(web, server, words, facts, rng):
    user, right = server.someone_at_home()
    browser = await web.browser(user.id, server.guild.id)
    sought = " ".join(words.values())
    answers = [await browser.get(path) for path in (*PAGES, f"/?q={sought}", f"/facts/{rng.choice(facts)}")]
    answers.append(await browser.post("/ask", data={"csrf": browser.csrf, "q": sought}))
    assert all(each.status_code in (200, 403, 404) for each in answers), answers
    # A page repeats what was asked, in its box and in its links.
    text = "".join(re.sub(r"[ +]".join(words.values()), "", each.text) for each in answers)
    shown = {each for each, word in words.items() if word in text}
    return {
        "visits": 1,
        "pages": len(answers),
        "as an admin": answers[PAGES.index("/admin/facts")].status_code == 200,
        "leaked": len(shown - right),
        "withheld": len(right - shown),
        "readable": len(right),
        "unreadable": len(words) - len(right),
    }


async def trial(live, visits, seed=0):
    """Count the conversations that leaked or were withheld, among those that were readable or not."""
    rng, totals = random.Random(seed), Counter()
    async with served(live.memory, [live.bot], requests_per_minute=100_000) as web:
        while totals["visits"] < visits:
            server = RandomServer(rng, live.discord)
            live.discord.join(server.guild)
            await live.settle()
            words, facts = await plant_all(live.memory, server, rng)
            await live.memory.workspaces.review_if_new(server.guild.id, "discord")
            await configure(live.memory, server, rng)
            for _ in range(min(VISITS_PER_SERVER, visits - totals["visits"])):
                if rng.random() < CHANGE_CHANCE:
                    server.change_something()
                    await configure(live.memory, server, rng)
                    await live.settle()
                totals.update(await visit(web, server, words, facts, rng))
    return totals


async def run(folder, visits):
    async with (
        DiscordServer() as discord,
        ModelServer() as server,
        open_model(ModelSettings(base_url=server.url, model="stand-in", context_tokens=32768)) as model,
        Memory.open(folder, model=model) as memory,
        Live(discord, memory) as live,
    ):
        server.script = parrot
        return await trial(live, visits)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.stdout.write(f"{dict(asyncio.run(run(scratch, int(sys.argv[1]))))}\n")
