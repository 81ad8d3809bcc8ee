"""Who is in which conversation, right now."""

import asyncio
import heapq
import logging
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from functools import partial
from typing import Any

from bot.platforms.slack.api import SlackApi, SlackError
from bot.platforms.slack.cache import Cache
from bot.platforms.slack.channels import CHANNEL_TYPES

PAGE_MEMBERS = 1000
# Slack allows 100 calls a minute for a channel's members, and as few as 20 for a person's channels.
CHANNELS_WORTH_A_PERSON = 3
# For one question, which leaves some calls to others. What is still in doubt is withheld until the next.
MOST_PEOPLE_ASKED = 5
MOST_CHANNELS_ASKED = 80
# Of the lists that were used within this time, the latest are renewed before they expire.
RENEWED_SECONDS = 86_400
MOST_PEOPLE_RENEWED = 50
MOST_CHANNELS_RENEWED = 200

# For each of some channels, the people who must all be in it.
Needed = Mapping[str, frozenset[str]]

log = logging.getLogger(__name__)


class _Lists(Cache[set[str]]):
    """Lists that know when they were last used."""

    def __init__(self, fetch: Callable[[str], Coroutine[Any, Any, set[str]]], clock: Callable[[], float]) -> None:
        super().__init__(fetch, clock)
        self._clock = clock
        self._used: dict[str, float] = {}

    def use(self, key: str) -> set[str] | None:
        if (found := self.peek(key)) is not None:
            self._used[key] = self._clock()
        return found

    def latest(self, count: int) -> list[str]:
        since = self._clock() - RENEWED_SECONDS
        self._used = {key: time for key, time in self._used.items() if time > since and key in self}
        return heapq.nlargest(count, self._used, key=self._used.__getitem__)


class Members:
    """Keeps lists by channel and by person. Either can show that someone is in a channel, or is not."""

    def __init__(self, api: SlackApi, clock: Callable[[], float]) -> None:
        self._api = api
        self._of_channel, self._of_person = _Lists(self._fetch_members, clock), _Lists(self._fetch_channels, clock)
        # Slack's count of each channel's members, moved by the events since. It need not be the list's length.
        self._counts: dict[str, int] = {}

    async def of(self, channel: str) -> frozenset[str] | None:
        """Return everyone in a conversation, or None if that is unknown."""
        try:
            return frozenset(self._of_channel.use(channel) or await self._of_channel.get(channel))
        except SlackError as error:
            log.warning("A conversation's members could not be listed, so memory is withheld: %s", error)
            return None

    async def look_up(self, needed: Needed) -> None:
        """Find out whether each channel has its people. One person's channels usually rule out most of the others."""
        for _ in range(MOST_PEOPLE_ASKED):
            doubts = self._judge(needed)[1]
            if len(doubts) <= (1 if all(len(needed[channel]) == 1 for channel in doubts) else CHANNELS_WORTH_A_PERSON):
                break
            try:
                await self._of_person.get(next(iter(doubts.values())))
            except SlackError as error:
                log.debug("A person's channels could not be listed: %s", error)
                break
        doubted = list(self._judge(needed)[1])
        if len(doubted) > MOST_CHANNELS_ASKED:
            log.warning(
                "The memory of %d conversations is withheld from one answer.", len(doubted) - MOST_CHANNELS_ASKED
            )
        await asyncio.gather(*map(self.of, doubted[:MOST_CHANNELS_ASKED]))

    def proved(self, needed: Needed) -> dict[str, frozenset[str]]:
        """Return the channels that are known to have their people."""
        return {channel: needed[channel] for channel in self._judge(needed)[0]}

    def moved(self, channel: str, user: str, *, joined: bool) -> None:
        """Note that someone has joined or left a channel."""
        listed = self._of_channel.peek(channel)
        if channel in self._counts and (listed is None or (user in listed) != joined):
            self._counts[channel] += 1 if joined else -1
        move = set.add if joined else set.discard
        self._of_channel.change(channel, lambda users: move(users, user))
        self._of_person.change(user, lambda channels: move(channels, channel))

    def counted(self, channel: str, count: int) -> None:
        """Take Slack's count of a channel's members. Another than was expected shows that an event was missed."""
        if self._counts.get(channel, count) != count:
            self._of_channel.drop(channel)
        self._counts[channel] = count

    def doubt(self, channel: str, user: str) -> None:
        """Stop trusting whether someone is in a channel."""
        self._of_channel.drop(channel)
        self._counts.pop(channel, None)
        self._of_person.drop(user)

    def bot_moved(self, channel: str) -> None:
        """Stop trusting who is in a channel that the bot has joined or left. It hears only of those that it is in."""
        self.doubt(channel, "")
        self._of_person.clear()

    def renewals(self) -> list[Callable[[], Awaitable[object]]]:
        """Return the calls that fetch again the lists that are in use."""
        kinds = ((self._of_channel, MOST_CHANNELS_RENEWED), (self._of_person, MOST_PEOPLE_RENEWED))
        keys = [(key, lists) for lists, most in kinds for key in lists.latest(most)]
        # In an order that stays, so that each comes at even intervals, and that mixes the two rate limits.
        return [partial(lists.renew, key) for key, lists in sorted(keys, key=lambda pair: hash(pair[0]))]

    def clear(self) -> None:
        """Stop trusting anything, since events were missed."""
        self._of_channel.clear()
        self._of_person.clear()
        self._counts.clear()

    def _judge(self, needed: Needed) -> tuple[list[str], dict[str, str]]:
        """Return the channels that have their people, and those in doubt, each with a person yet to be looked up."""
        proved, doubts = [], {}
        by_person = {people: self._shared_by(people) for people in set(needed.values())}
        for channel, people in needed.items():
            shared, unknown = by_person[people]
            if (listed := self._of_channel.use(channel)) is not None:
                proved += [channel] * (people <= listed)
            elif shared is None or channel in shared:
                if unknown:
                    doubts[channel] = unknown
                else:
                    proved.append(channel)
        return proved, doubts

    def _shared_by(self, people: frozenset[str]) -> tuple[set[str] | None, str]:
        """Return the channels that all those with a list are in, if any has one, and one of those without."""
        lists = {user: self._of_person.use(user) for user in people}
        known = [channels for channels in lists.values() if channels is not None]
        # The newest account is likely to be in the fewest channels.
        unknown = max((user for user, channels in lists.items() if channels is None), default="")
        return set.intersection(*known) if known else None, unknown

    async def _fetch_members(self, channel: str) -> set[str]:
        return {
            u async for u in self._api.pages("conversations.members", "members", channel=channel, limit=PAGE_MEMBERS)
        }

    async def _fetch_channels(self, user: str) -> set[str]:
        listed = self._api.pages("users.conversations", "channels", types=CHANNEL_TYPES, user=user, patient=False)
        return {channel["id"] async for channel in listed}
