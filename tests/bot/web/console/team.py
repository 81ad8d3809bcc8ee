"""An invented team with a few weeks of chat, served with a platform that knows its members."""

from contextlib import asynccontextmanager
from dataclasses import dataclass

from bot.app import Bot
from bot.protocol.events import Person
from bot.protocol.members import Member
from memory import Audience, Memory, ModelSettings, open_model
from tests.bot.web.visitors import Web, served
from tests.standins.model import ModelServer, schema_name
from tests.standins.parrot import parrot
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, SECRET, Chat, MemoryPlatform, dm, place
from tests.standins.scripts import citing
from tests.support import Clock, serving

CY, TROLL = Person("u-cy", "Cy"), Person("u-troll", "=cmd|<b>Eve</b>")
DESIGN, HELP, TAVERN = place("design"), place("help"), place("tavern")
PUBLIC = frozenset({"general", "design", "help", "tavern"})
# Days since the last, and what was said. Only Ana can read #secret.
STORY = (
    (0, ANA, GENERAL, "The launch of Atlas is 3 March. The database of Atlas is MySQL."),
    (3, BO, DESIGN, "The owner of Atlas is Bo. My editor is Helix."),
    (5, ANA, GENERAL, "After the load test: the database of Atlas is Postgres."),
    (4, ANA, GENERAL, "My timezone is Lisbon. The budget of Beacon is 40k euros."),
    (4, CY, DESIGN, "The owner of Atlas is Cy. The typeface of Beacon is Inter."),
    (4, ANA, GENERAL, "The launch of Atlas is 14 April."),
    (3, BO, GENERAL, "The region of Atlas is Frankfurt."),
    (2, ANA, SECRET, "The buyer of Atlas is Zanzibar Holdings."),
)


class Platform(MemoryPlatform):
    def __init__(self):
        super().__init__()
        self.people = {person.id: person for person in (ANA, BO, CY, TROLL, ADMIN)}
        self.prove = lambda where, asker: Audience(PUBLIC | {"secret"} if asker == ANA else PUBLIC)

    async def member(self, workspace, person):
        found = self.people.get(person)
        return found and Member(found, dm(found, workspace), "Northwind")

    async def may_post(self, place, person):
        return True


@dataclass
class Team:
    memory: Memory
    chat: Chat
    web: Web

    async def link(self, person):
        return f"{self.web.url}/sign-in?key={await self.web.link(person.id, 'w')}"


def _script(body):
    cite = citing("Postgres", "Atlas runs on **Postgres** {}, which Ana chose after the load test.")
    return parrot(body) if schema_name(body) not in (None, "SupportAnswer") else cite(body)


@asynccontextmanager
async def team(folder):
    clock, platform = Clock(), Platform()
    async with (
        ModelServer() as server,
        open_model(ModelSettings(base_url=server.url, model="stand-in", context_tokens=32768)) as model,
        Memory.open(folder, model=model, clock=clock) as memory,
        serving(Bot(memory, platform, burst_seconds=0)) as bot,
        served(memory, [bot], requests_per_minute=10_000) as web,
    ):
        server.script, chat = _script, Chat(bot, platform, clock)
        clock.skip(days=-1 - sum(days for days, *_ in STORY))
        for where in GENERAL, DESIGN, SECRET:
            await chat.command(ADMIN, "/memory-admin channel listen", where)
        await chat.command(ADMIN, "/memory-admin channel support", HELP)
        await chat.overhear(CY, "Why does the office printer jam?", HELP)
        for days, person, where, text in STORY:
            clock.skip(days=days)
            await chat.overhear(person, text, where)
            await memory.writer.consolidate("w")
        clock.skip(days=1)
        await memory.dreamer.dream("w")
        await memory.index.catch_up()
        await chat.say(BO, "Which database does Atlas use?")
        yield Team(memory, chat, web)
