"""An in-memory platform, and a driver that talks to the real bot through it."""

import asyncio
import itertools
import re
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from bot.protocol.events import Caller, Incoming, Person
from bot.protocol.platform import Posted
from memory.records.entries import Place, Visibility
from memory.records.policy import Mode

ANA = Person("u-ana", "Ana")
BO = Person("u-bo", "Bo")
ADMIN = Person("u-admin", "Ada", is_admin=True)


def place(channel, visibility=Visibility.PUBLIC, *, workspace="w", thread=""):
    return Place(workspace, channel, thread, visibility, name=channel, platform="test")


def dm(person, workspace="w"):
    return place(f"direct-{person.id}", Visibility.DM, workspace=workspace)


GENERAL = place("general")
RANDOM = place("random")
SECRET = place("secret", Visibility.PRIVATE)


@dataclass
class Post:
    place: Place
    id: str
    text: str
    ping: str | None = None
    buttons: tuple = ()

    def action(self, label):
        return next(button.action for button in self.buttons if button.label.startswith(label))


class MemoryPlatform:
    """Records what the bot posts. Set `prove` to answer audience questions, and `said` is its history."""

    name = "test"
    default_mode = Mode.ADDRESSED
    reviews_changes = False
    can_overhear = True
    overhearing_cure = "switch on the Message Content intent"
    message_link = re.compile(r"https://chat\.example/")
    is_online = True
    waiting_since = None
    past = None
    me = Person("u-bot", "mnemobot")

    def __init__(self):
        self.posts = []
        self.acknowledged = []
        self.said = []
        self.prove = lambda place, asker: None
        self._ids = itertools.count(1)

    def serves(self, workspace):
        return True

    async def serve(self, core):
        await asyncio.Event().wait()

    async def audience(self, place, asker):
        return self.prove(place, asker)

    async def can_read(self, place, person):
        return None

    @asynccontextmanager
    async def reply(self, message):
        yield _Draft(self, message.place)

    async def post(self, place, text, *, ping=None, buttons=()):
        self.posts.append(Post(place, f"post-{next(self._ids)}", text, ping, tuple(buttons)))
        return [Posted(self.posts[-1].id, text)]

    async def acknowledge(self, message):
        self.acknowledged.append(message.id)

    async def history(self, place, *, after, limit, since=None, until=None):
        said = [each for each in self.said if each.place == place or each.id == place.thread]
        said = [each for each in said if not (until and each.time >= until)]
        ids = [message.id for message in said]
        return said[ids.index(after) + 1 if after in ids else 0 :][-limit:]

    async def locate(self, place):
        return next((message.place for message in reversed(self.said) if message.place == place), place)

    async def groups(self, workspace):
        return {"mods": "Moderators"}

    async def join(self, place):
        pass

    def link(self, place, message_id):
        return f"https://chat.example/{place.channel}/{message_id}"


@dataclass
class _Draft:
    platform: MemoryPlatform
    place: Place

    def update(self, text):
        pass

    async def finish(self, text, buttons=()):
        return await self.platform.post(self.place, text, buttons=buttons)


class Chat:
    """Each call returns once the bot has answered and finished its signal writes."""

    def __init__(self, bot, platform, clock):
        self.bot = bot
        self.platform = platform
        self._clock = clock
        self._ids = itertools.count(1)

    def message(self, person, text, where=GENERAL, **fields):
        """Write a message on the platform without delivering it."""
        fields = {"addressed": True, "id": f"m{next(self._ids)}", "time": self._clock(), **fields}
        self.platform.said.append(Incoming(where, author=person, text=text, **fields))
        return self.platform.said[-1]

    async def say(self, person, text, where=GENERAL, **fields):
        message = self.message(person, text, where, **fields)
        await self.bot.receive(message)
        await self.bot.idle(writes=True)
        return message

    async def overhear(self, person, text, where=GENERAL, **fields):
        return await self.say(person, text, where, addressed=False, **fields)

    async def edit(self, message, text, **fields):
        await self.bot.edit(replace(message, text=text, **fields))
        await self.bot.idle(writes=True)

    async def delete(self, message):
        await self.bot.delete(message.place.workspace, message.place.channel, [message.id])

    async def command(self, person, line, where=GENERAL):
        return await self.bot.commands.command_line(Caller(where, person), line)

    async def press(self, person, action, values=None, where=GENERAL):
        return await self.bot.commands.press(Caller(where, person), action, values)

    @property
    def last_post(self):
        return self.platform.posts[-1].text
