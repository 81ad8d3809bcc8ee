"""A Slack workspace and a Discord server of 500 channels each, their people, and a model that takes a second."""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

from memory import Memory, Message, Place, Viewer, Visibility
from memory.records.episodes import MAX_MESSAGES
from memory.records.facts import About, Subject
from memory.records.policy import Mode, Policy
from tests.standins.discord import DiscordServer
from tests.standins.discord.world import Guild, User
from tests.standins.model import ModelServer, default_script, prompt_text, schema_name
from tests.standins.slack import BOT_USER, TEAM, SlackServer

CHANNELS = 500
PEOPLE = 500
SLACK_CHANNEL_MEMBERS = 25
THINGS = 200
PERSONAL_KEYS = ("editor", "project", "team", "location", "hobby")
THING_KEYS = ("owner", "status", "purpose")
MODEL_SECONDS = 1
# Discord's ids are fixed, so that a store which was filled once fits every run.
FIRST_DISCORD_ID = 10**17
REPLY = "From what was said earlier, that should work as you expect. Tell me if it does not."


@dataclass(frozen=True)
class Conversation:
    """A channel, and the ids and names of those who talk in it."""

    place: Place
    people: Sequence[tuple[str, str]]


class World:
    """The three stand-ins. `answered` has the times of the bot's replies to each message."""

    def __init__(self, slack: SlackServer, discord: DiscordServer, model: ModelServer) -> None:
        self.slack, self.discord, self.model = slack, discord, model
        self.environment = slack.environment | discord.env | {"OPENAI_BASE_URL": model.url}
        self.conversations = [*self._slack_channels(), *self._discord_channels()]
        self.answered: defaultdict[str, list[float]] = defaultdict(list)
        self.distillations = 0
        model.script = self._think
        self._listen_for_replies()

    def say(self, conversation: Conversation, author: str, text: str, *, addressed: bool) -> str:
        """Post a message without waiting for the bot, and return its id."""
        channel = conversation.place.channel
        if conversation.place.platform == "discord":
            say = self.discord.mention if addressed else self.discord.say
            return say(self.discord.users[author], self.discord.channels[channel], text).id
        markup = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        message = self.slack.store(channel, {"user": author, "text": f"<@{BOT_USER}> " * addressed + markup})
        self.slack.emit_message(channel, message)
        if addressed:
            self.slack.emit_mention(channel, message)
        return message["ts"]

    async def fill(self, folder: Path, texts: Sequence[str]) -> None:
        """Leave each conversation part of the way through an episode, as a bot that has run for a while finds it."""
        rng = random.Random(0)
        async with Memory.open(folder) as memory:
            start = memory.clock() - timedelta(minutes=10)
            for conversation in self.conversations:
                blank = Message(conversation.place, "", "", start, "")
                said = [
                    replace(blank, id=f"old-{n}", time=start + timedelta(seconds=10 * n), text=rng.choice(texts))
                    for n in range(rng.randrange(MAX_MESSAGES))
                ]
                authors = rng.choices(conversation.people, k=len(said))
                signed = [replace(each, author=a, author_name=n) for each, (a, n) in zip(said, authors, strict=True)]
                await memory.messages.add(signed, live=True)
                await memory.workspaces.set_listening(conversation.place, start)
            await self._state_facts(memory, texts)
            listening = Policy(modes={each.place.channel: Mode.LISTEN for each in self.conversations[CHANNELS:]})
            await memory.workspaces.change_policy(str(FIRST_DISCORD_ID), lambda _: listening)
            await memory.index.catch_up()

    async def _state_facts(self, memory: Memory, texts: Sequence[str]) -> None:
        """Give everyone a profile, and each workspace its things, in words that questions will find."""
        rng = random.Random(0)
        words = sorted({word for text in texts for word in text.lower().split() if word.isalpha() and len(word) > 5})
        for conversations in (self.conversations[:CHANNELS], self.conversations[CHANNELS:]):
            homes = {person: each.place for each in conversations for person, _ in each.people}
            about = [(person, Subject(About.PERSON, person), PERSONAL_KEYS) for person in homes]
            things = {" ".join(rng.sample(words, rng.choice((1, 2)))) for _ in range(THINGS)}
            about += [(rng.choice(list(homes)), Subject(About.THING, thing), THING_KEYS) for thing in sorted(things)]
            for speaker, subject, keys in about:
                for key in keys:
                    await memory.knowledge.set(Viewer(homes[speaker], speaker), subject, key, rng.choice(words))

    def _slack_channels(self) -> list[Conversation]:
        rng, found = random.Random(0), []
        people = [(self.slack.add_user(f"Sam{n}"), f"Sam{n}") for n in range(PEOPLE)]
        for n in range(CHANNELS):
            members = rng.sample(people, SLACK_CHANNEL_MEMBERS)
            channel = self.slack.add_channel(f"room-{n}", *dict(members))
            found.append(Conversation(_place("slack", TEAM, channel, n), members))
        return found

    def _discord_channels(self) -> list[Conversation]:
        discord, ids = self.discord, map(str, range(FIRST_DISCORD_ID, 2 * FIRST_DISCORD_ID))
        guild = discord.join(Guild(discord.owner, next(ids), members={discord.bot: []}))
        users = [User(f"Dee{n}", id=next(ids)) for n in range(PEOPLE)]
        discord.users |= {user.id: user for user in users}
        people = [(user.id, user.name) for user in users]
        channels = [discord.channel(f"room-{n}", guild=guild, id=next(ids)) for n in range(CHANNELS)]
        return [Conversation(_place("discord", guild.id, each.id, n), people) for n, each in enumerate(channels)]

    def _listen_for_replies(self) -> None:
        """A reply may have citations after it."""
        store, publish = self.slack.store, self.discord.publish

        def on_slack(channel: str, message: dict) -> dict:
            if message["user"] == BOT_USER and message["text"].startswith(REPLY):
                self.answered[message["thread_ts"]].append(time.time())
            return store(channel, message)

        def on_discord(message: object) -> object:
            if message.author is self.discord.bot and message.content.startswith(REPLY):
                self.answered[message.reply_to.id].append(time.time())
            return publish(message)

        self.slack.store, self.discord.publish = on_slack, on_discord

    async def _think(self, body: dict) -> object:
        self.model.requests.clear()
        await asyncio.sleep(MODEL_SECONDS)
        if schema_name(body) == "Digest":
            self.distillations += 1
            return {"summary": "They talked: " + " ".join(prompt_text(body).split()[-60:]), "facts": []}
        return default_script(body) if schema_name(body) else REPLY


@asynccontextmanager
async def world() -> AsyncIterator[World]:
    async with SlackServer() as slack, DiscordServer(check_spec=False) as discord, ModelServer() as model:
        yield World(slack, discord, model)


def _place(platform: str, workspace: str, channel: str, number: int) -> Place:
    return Place(workspace, channel, visibility=Visibility.PUBLIC, name=f"room-{number}", platform=platform)
