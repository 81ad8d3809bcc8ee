"""Keep the JSON of each message, since discord.py drops fields and components that it does not know."""

from typing import Any

import discord
from discord.state import ConnectionState

from bot.platforms.discord.text import Json


class Received(discord.Message):
    """A message with its JSON. discord.py makes the message that it replies to of the same class."""

    __slots__ = ("payload",)

    def __init__(self, *, state: ConnectionState, channel: Any, data: Any) -> None:
        super().__init__(state=state, channel=channel, data=data)
        self.payload: Json = data


class State(ConnectionState[Any]):
    """Makes every message that arrives, or is fetched, a `Received`. It keeps no cache of messages."""

    def create_message(self, *, channel: Any, data: Any) -> Received:
        return Received(state=self, channel=channel, data=data)

    def parse_message_create(self, data: Any) -> None:
        channel, _ = self._get_guild_channel(data)
        message = self.create_message(channel=channel, data=data)
        self.dispatch("message", message)
        if isinstance(channel, discord.TextChannel | discord.VoiceChannel | discord.StageChannel | discord.Thread):
            channel.last_message_id = message.id

    def parse_message_update(self, data: Any) -> None:
        message = self.create_message(channel=self._get_guild_channel(data)[0], data=data)
        self.dispatch("raw_message_edit", discord.RawMessageUpdateEvent(data, message))


def payload_of(message: discord.Message) -> Json:
    """Return a message's JSON."""
    assert isinstance(message, Received)
    return message.payload
