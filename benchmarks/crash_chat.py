"""People who talk on a stand-in platform while the bot is killed, and what the bot owes them."""

import asyncio
import random
import string
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from benchmarks.crash_audit import WORD, Promises
from tests.standins.discord import DiscordServer
from tests.standins.discord.world import Message
from tests.standins.slack import BOT_USER, SlackServer
from tests.standins.slack.socket_mode import Envelope
from tests.support import until

WAIT_SECONDS = 120
RESEND_SECONDS = 20
PEOPLE = ("Ana", "Bo", "Cy")
# Someone new, whose question cannot be merged with an earlier one that the bot is catching up on.
LAST_ASKER = "Di"
CHANNELS = ("general", "random", "help")


def new_word(chance: random.Random) -> str:
    """Make up a word for one message."""
    word = f"zq{''.join(chance.choices(string.ascii_lowercase, k=10))}x"
    assert WORD.fullmatch(word)
    return word


def text_with(word: str, chance: random.Random) -> str:
    """Write a message that has a word."""
    return chance.choice(("My editor is {}.", "The build broke in {} again.", "Who looks after {}?")).format(word)


def act(chat: "DiscordChat | SlackChat", chance: random.Random, *, erasing: float, mentioning: float) -> None:
    """Have someone say something or, by the chance of `erasing`, edit or delete a message."""
    word, erasable = new_word(chance), chat.erasable()
    if not erasable or chance.random() >= erasing:
        chat.say(word, text_with(word, chance), mention=chance.random() < mentioning)
    elif chance.random() < 0.5:
        chat.edit(chance.choice(erasable), word, text_with(word, chance))
    else:
        chat.delete(chance.choice(erasable))


@dataclass
class Asked:
    """A mention of the bot, with the posts that reply to it."""

    posts: Callable[[], list[str]]
    # The words whose erasure had been acknowledged before it.
    erased: frozenset[str] = frozenset()
    taken_back: bool = False


def count_answers(mentions: Collection[Asked]) -> Counter[str]:
    """One that was edited or deleted may have no answer. So may one that its author followed with another."""
    tally = Counter(mentions=len(mentions))
    for asked in mentions:
        answers = [post for post in asked.posts() if "recall" in post or "OK" in post]
        tally["answered"] += bool(answers)
        tally["unanswered"] += not (answers or asked.taken_back)
        tally["answered twice"] += len(answers) > 1
        tally["erased text posted"] += not asked.erased.isdisjoint(WORD.findall(" ".join(answers)))
    return +tally


class SlackChat:
    """An event is a promise from the moment that it is acknowledged."""

    def __init__(
        self, slack: SlackServer, promises: Promises, chance: random.Random, *, new_askers: bool = False
    ) -> None:
        """With `new_askers`, each mention is by someone new, so that no two are answered as one."""
        self._new_askers = new_askers
        self.tally: Counter[str] = Counter()
        self._slack, self._promises, self._random = slack, promises, chance
        # `resume` sends events again, after each restart.
        slack.ack_seconds = 10**6
        *self._people, self._last_asker = members = [slack.add_user(name) for name in (*PEOPLE, LAST_ASKER)]
        self._channels = [slack.add_channel(name, *members) for name in CHANNELS]
        self._unacknowledged: list[tuple[Envelope, Callable[[], object]]] = []
        self._said: dict[str, tuple[str, str]] = {}
        self._mentions: dict[str, Asked] = {}

    @property
    def is_connected(self) -> bool:
        return self._slack.is_connected

    def resume(self) -> None:
        """Send again what the bot never acknowledged, as Slack does."""
        self.note_acknowledgements()
        waiting = {envelope.id: envelope for envelope, _ in self._unacknowledged}
        again = {name: self._slack.send(old.type, old.payload, attempt=1) for name, old in waiting.items()}
        for name, envelope in again.items():
            # The acknowledgement of any copy will do.
            envelope.acknowledged = waiting[name].acknowledged
        self.tally["events sent again"] += len(again)

    def say(self, word: str, text: str, *, mention: bool) -> None:
        """Post a text, which holds a word of its own."""
        channel, text = self._random.choice(self._channels), f"<@{BOT_USER}> {text}" if mention else text
        user = self._slack.add_user(f"Asker {len(self._mentions)}") if mention and self._new_askers else None
        message = self._slack.store(channel, {"user": user or self._random.choice(self._people), "text": text})
        self._said[word] = channel, message["ts"]
        if mention:
            self._mentions[word] = Asked(
                lambda: [post["text"] for post in self._slack.posts(channel, thread=message["ts"])],
                frozenset(self._promises.erased),
            )
        envelope = self._slack.emit_message(channel, message)
        self._unacknowledged.append((envelope, lambda: self._promises.stored.add(word)))
        self.tally["Slack messages"] += 1

    def erasable(self) -> list[str]:
        """List the words that may be taken back."""
        self.note_acknowledgements()
        return sorted(self._said.keys() & self._promises.stored)

    def delete(self, word: str) -> None:
        """Delete the message that has a word."""
        self._take_back(word, self._slack.delete(*self._said.pop(word)))

    def edit(self, word: str, new: str, text: str) -> None:
        """Give the message that has a word another text, which holds a new one."""
        self._take_back(word, envelope := self._slack.edit(*self._said.pop(word), text))
        self._unacknowledged.append((envelope, lambda: self._promises.stored.add(new)))

    def note_acknowledgements(self) -> None:
        """Turn what has been acknowledged into promises."""
        for sent in [sent for sent in self._unacknowledged if sent[0].acknowledged.is_set()]:
            self._unacknowledged.remove(sent)
            sent[1]()

    async def finish(self) -> None:
        """Wait until the bot, which is running, has dealt with everything."""
        slack = self._slack
        async with asyncio.timeout(WAIT_SECONDS):
            while self._unacknowledged:
                self.resume()
                with suppress(TimeoutError):
                    await until(self._all_acknowledged, RESEND_SECONDS)
                self.note_acknowledgements()
        for channel in self._channels:
            asked = slack.store(channel, {"user": self._last_asker, "text": f"<@{BOT_USER}> Done?"})
            slack.emit_message(channel, asked)
            await until(partial(slack.posts, channel, thread=asked["ts"]), WAIT_SECONDS)

    def count_answers(self) -> None:
        """Count what became of the mentions, once the bot has stopped."""
        self.tally += count_answers(self._mentions.values())

    def _all_acknowledged(self) -> bool:
        return all(sent.acknowledged.is_set() for sent, _ in self._unacknowledged)

    def _take_back(self, word: str, envelope: Envelope) -> None:
        self._promises.stored.remove(word)
        if word in self._mentions:
            self._mentions[word].taken_back = True
        self._unacknowledged.append((envelope, lambda: self._promises.erased.add(word)))


class DiscordChat:
    """Nothing is acknowledged, and nothing is sent again. Every event is a promise once the bot has caught up."""

    def __init__(
        self, discord: DiscordServer, promises: Promises, chance: random.Random, *, new_askers: bool = False
    ) -> None:
        """With `new_askers`, each mention is by someone new, so that no two are answered as one."""
        self._new_askers = new_askers
        self.tally: Counter[str] = Counter()
        self._discord, self._promises, self._random = discord, promises, chance
        *self._people, self._last_asker = map(discord.user, (*PEOPLE, LAST_ASKER))
        self.channels = [discord.general, *map(discord.channel, CHANNELS[1:])]
        self._owed = Promises()
        self._said: dict[str, Message] = {}
        self._mentions: dict[str, Asked] = {}

    @property
    def is_connected(self) -> bool:
        return bool(self._discord.gateway.connected)

    def resume(self) -> None:
        """Take back only what is said from now on, since the bot looks for missed deletes in recent messages alone."""
        self._said.clear()

    def say(self, word: str, text: str, *, mention: bool) -> None:
        """Post a text, which holds a word of its own."""
        post = self._discord.mention if mention else self._discord.say
        user = self._discord.user(f"Asker {len(self._mentions)}") if mention and self._new_askers else None
        self._said[word] = said = post(
            user or self._random.choice(self._people), self._random.choice(self.channels), text
        )
        if mention:
            self._mentions[word] = Asked(lambda: self._answers(said))
        self._owed.stored.add(word)
        self.tally["Discord messages"] += 1

    def erasable(self) -> list[str]:
        """List the words that may be taken back."""
        return sorted(self._said)

    def delete(self, word: str) -> None:
        """Delete the message that has a word."""
        self._discord.delete(self._take_back(word))

    def edit(self, word: str, new: str, text: str) -> None:
        """Give the message that has a word another text, which holds a new one."""
        self._discord.edit(self._take_back(word), text)
        self._owed.stored.add(new)

    async def finish(self) -> None:
        """Wait until the bot, which is running, has answered in each channel. It may still be catching up."""
        discord = self._discord
        for channel in self.channels:
            asked = discord.mention(self._last_asker, channel, "Done?")
            await discord.wait_for(lambda asked=asked: self._answers(asked), WAIT_SECONDS)
        self._promises.stored |= self._owed.stored
        self._promises.erased |= self._owed.erased

    def count_answers(self) -> None:
        """Count what became of the mentions, once the bot has stopped."""
        self.tally += count_answers(self._mentions.values())

    def _answers(self, asked: Message) -> list[str]:
        return [post.content for post in self._discord.posts(asked.channel) if post.reply_to is asked]

    def _take_back(self, word: str) -> Message:
        self._owed.stored.remove(word)
        if word in self._mentions:
            self._mentions[word].taken_back = True
        self._owed.erased.add(word)
        return self._said.pop(word)
