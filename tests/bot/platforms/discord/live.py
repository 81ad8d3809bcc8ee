"""The real bot, on the real discord.py, connected to the stand-in."""

import asyncio
import signal
from contextlib import asynccontextmanager, suppress
from unittest.mock import patch

from bot.app import Bot
from bot.platforms.discord import client
from bot.platforms.discord.platform import DiscordPlatform
from memory.records.entries import Place
from memory.records.policy import Mode

GUILD_WAIT_SECONDS = 0.05


@asynccontextmanager
async def running(cli, discord, shard=0):
    """Run the installed command, once it has connected, for the length of a block. It must then stop cleanly."""
    known = discord.gateway.sessions.get(shard)
    process = await cli.start("run")
    output = asyncio.create_task(process.communicate())
    try:
        await discord.wait_for(lambda: output.done() or discord.gateway.sessions.get(shard) is not known)
        assert not output.done(), output.result()[1].decode()
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        out, err = await asyncio.wait_for(output, 30)
    assert process.returncode in (0, -signal.SIGKILL)
    assert out == b""
    assert not any(word in err.decode() for word in ("Traceback", "ERROR", "error", "Unclosed", discord.token)), err


class Live:
    """Starts and stops one bot on one store, as often as a test likes."""

    def __init__(self, discord, memory):
        self.discord, self.memory = discord, memory
        self._task = None

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.stop()

    async def start(self, *, burst_seconds=0, **settings):
        discord = self.discord
        settings = {"token": discord.token, "api_url": discord.api_url, "gateway_url": discord.gateway_url, **settings}
        self.platform = DiscordPlatform(**settings)
        self.bot = Bot(self.memory, self.platform, burst_seconds=burst_seconds)
        identifies = discord.gateway.identifies
        with patch.object(client, "GUILD_WAIT_SECONDS", GUILD_WAIT_SECONDS):
            self._task = asyncio.create_task(self.bot.run())
            await discord.wait_for(lambda: self._task.done() or discord.gateway.identifies > identifies)
        if self._task.done():
            await self.stop()
        await self.settle()

    async def stop(self):
        task, self._task = self._task, None
        if task:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    async def restart(self, **settings):
        await self.stop()
        await self.start(**settings)

    @property
    def client(self):
        return self.platform._client

    @property
    def inbox(self):
        return self.platform._inbox

    async def settle(self):
        """Wait until every event so far is stored, answered and read for facts, and so are the echoes of that."""
        for _ in range(2):
            await self.discord.gateway.flush()
            await self.client._caught_up.wait()
            while self.inbox.tasks:
                await asyncio.wait(self.inbox.tasks)
            await self.bot.idle(writes=True)

    async def ask(self, user, channel, text, **details):
        """Mention the bot, and return the message once it has been dealt with."""
        message = self.discord.mention(user, channel, text, **details)
        await self.settle()
        return message

    async def say(self, user, channel, text, **details):
        message = self.discord.say(user, channel, text, **details)
        await self.settle()
        return message

    async def stored(self, message):
        """The log's entry for a message of the stand-in's, or None."""
        channel = message.channel
        workspace = channel.guild.id if channel.guild else f"dm-{channel.id}"
        return await self.memory.messages.find(
            Place(workspace, (channel.parent if channel.is_thread else channel).id), message.id
        )

    async def set_policy(self, **changes):
        await self.memory.workspaces.change_policy(self.discord.guild.id, lambda held: held.model_copy(update=changes))

    async def set_mode(self, channel, mode):
        await self.set_policy(modes={channel.id: Mode(mode)})
