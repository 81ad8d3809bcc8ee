"""The ways that a text takes through the bot."""

from contextlib import asynccontextmanager

from bot.app import Bot
from bot.platforms.discord import markdown
from bot.platforms.discord import text as discord_text
from bot.platforms.slack import mrkdwn
from bot.platforms.slack.text.content import logged_text
from bot.platforms.slack.text.markup import Names
from memory import Memory, ModelSettings, open_model
from tests.standins.model import ModelServer, Reply, default_script, schema_name
from tests.standins.parrot import chat_lines
from tests.standins.platform import ADMIN, ANA, BO, Chat, MemoryPlatform
from tests.standins.small import Small
from tests.support import Clock, serving

COMMANDS = (
    "memory search {}",
    "memory set note {}",
    "memory set {} x",
    "memory forget {}",
    "memory remind {}",
    "memory instructions add {}",
    "memory ask {}",
    "memory timeline about:{}",
    "memory catch-up {}",
    "memory-admin config persona {}",
    "memory {}",
)


class Trip:
    """One text on its way through a bot of its own. The steps are taken in the order of `STEPS`."""

    STEPS = ("answer", "distil", "recall", "command", "erase", "render")

    def __init__(self, chat, memory, server, text):
        self.chat, self.memory, self.server, self.text = chat, memory, server, text
        self.said = None

    @classmethod
    @asynccontextmanager
    async def of(cls, text, folder, *, small):
        clock, platform = Clock(), MemoryPlatform()
        async with (
            ModelServer() as server,
            open_model(ModelSettings(base_url=server.url, model="stand-in", context_tokens=200_000)) as client,
        ):
            model = Small(client) if small else client
            async with (
                Memory.open(folder, model=model, clock=clock) as memory,
                serving(Bot(memory, platform, burst_seconds=0)) as bot,
            ):
                yield cls(Chat(bot, platform, clock), memory, server, text)

    async def answer(self):
        """The model replies with the text, and finds a fact that quotes all of it."""
        discord_text.content_of({"content": self.text}, lambda *_: None, by_app=False)
        logged_text({"text": self.text}, Names())
        self.server.script = self._echo
        self.said = await self.chat.say(ANA, f"Remember that my city is Lisbon. {self.text}")
        await self.chat.say(BO, self.text)

    async def distil(self):
        await self.memory.writer.consolidate()
        await self.memory.index.catch_up()

    async def recall(self):
        await self.chat.say(BO, "What did Ana say about Lisbon?")

    async def command(self):
        for line in COMMANDS:
            await self.chat.command(ADMIN, line.format(self.text))

    async def erase(self):
        await self.chat.edit(self.said, self.said.text[: len(self.said.text) // 2] + "!" + self.text[:99])
        await self.chat.command(ANA, "memory forget city")
        await self.chat.delete(self.said)
        await self.memory.erasure.person(None, BO.id)

    async def render(self):
        markdown.posts(self.text)
        for part in mrkdwn.split_to_fit(self.text):
            mrkdwn.render(part)

    def _echo(self, body):
        if not schema_name(body):
            return Reply(self.text, chunk_chars=1000)
        asking = [line for line in chat_lines(body) if "Lisbon" in line[-1]]
        if schema_name(body) not in ("Findings", "Digest") or not asking:
            return default_script(body)
        number, *_, said = asking[0]
        fact = {"about": "me", "key": "city", "value": "Lisbon", "asked": True, "sure": True}
        return {**default_script(body), "facts": [{**fact, "quotes": [{"line": number, "words": said}]}]}
