"""Sign in to Discord, and explain in one line whatever stops that or a later call."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import aiohttp
import discord
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route

from bot.protocol.platform import PlatformError
from memory.errors import MnemobotError

CONNECT_SECONDS = 30
# Of the 1,000 new sessions that Discord allows a day, those left for reconnections.
SPARE_SESSIONS = 50
_DEFAULT_API_URL = Route.BASE
_WRONG_TOKEN = "Discord rejected DISCORD_TOKEN. Copy a new one from Bot > Reset Token in the Developer Portal."
_NOT_THE_API = "MNEMOBOT_DISCORD_API_URL does not answer as Discord's API. It should end in /api/v10."
_CLOSE_CODES = {
    4004: _WRONG_TOKEN,
    4010: "Discord refused this number of shards. Give MNEMOBOT_DISCORD_SHARD the count that Discord asks of this bot.",
    4011: "The bot is in too many servers for this number of shards. "
    "Set MNEMOBOT_DISCORD_SHARD: see docs/running/scaling.md.",
    4014: "Discord refused the Message Content intent. Turn it on under Bot in the Developer Portal, and start again.",
}
PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    read_message_history=True,
    add_reactions=True,
)


@dataclass(frozen=True)
class Application:
    """What the Developer Portal says about the bot."""

    id: int
    bot_id: int
    reads_content: bool

    @property
    def intents(self) -> discord.Intents:
        """The events to ask for. Asking for an intent that is not enabled closes the connection."""
        return discord.Intents(guilds=True, guild_messages=True, dm_messages=True, message_content=self.reads_content)


async def prepare(token: str, api_url: str | None, gateway_url: str | None) -> Application:
    """Point discord.py, process-wide, at Discord or a proxy, and check the token and both addresses."""
    if not token or not token.isascii() or not token.isprintable():
        raise MnemobotError(_WRONG_TOKEN)
    _quieten_library()
    Route.BASE = (api_url or _DEFAULT_API_URL).rstrip("/")
    async with discord.Client(intents=discord.Intents(guilds=True)) as client:
        with explained():
            try:
                await client.login(token)
            except (TypeError, KeyError) as error:
                raise MnemobotError(_NOT_THE_API) from error
            _, offered_url, sessions = await client.http.get_bot_gateway()
        if sessions["remaining"] < SPARE_SESSIONS:
            raise MnemobotError(
                "The bot has nearly used up today's connections to Discord, which would then reset its token. "
                f"Find what keeps restarting it, and start again in {sessions['reset_after'] / 3_600_000:.1f} hours."
            )
        gateway_url = gateway_url or offered_url
        assert client.user is not None
        assert client.application_id is not None
        flags = client.application_flags
        reads_content = flags.gateway_message_content or flags.gateway_message_content_limited
        application = Application(client.application_id, client.user.id, reads_content)
    await _check_gateway(gateway_url)
    DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(gateway_url)
    return application


@contextmanager
def explained() -> Iterator[None]:
    """Turn a failure to sign in or stay connected into its cause and cure."""
    try:
        yield
    except discord.LoginFailure as error:
        raise MnemobotError(_WRONG_TOKEN) from error
    except discord.PrivilegedIntentsRequired as error:
        raise MnemobotError(_CLOSE_CODES[4014]) from error
    except discord.ConnectionClosed as error:
        closed = f"Discord closed the connection for good (code {error.code}). Update mnemobot, and start again."
        raise MnemobotError(_CLOSE_CODES.get(error.code, closed)) from error
    except (discord.NotFound, discord.GatewayNotFound) as error:
        raise MnemobotError(_NOT_THE_API) from error
    except discord.HTTPException as error:
        raise MnemobotError(f"Discord answered the sign-in with HTTP {error.status}. Try again later.") from error
    except (aiohttp.ClientError, OSError) as error:
        raise MnemobotError(
            f"Could not reach Discord's API ({type(error).__name__}). "
            "Check the network, and MNEMOBOT_DISCORD_API_URL if it is set."
        ) from error


async def _check_gateway(url: str) -> None:
    """discord.py retries a gateway that it has reached once, but crashes on one that it never has."""
    try:
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(CONNECT_SECONDS)) as session:
            await (await session.ws_connect(url)).close()
    except (aiohttp.ClientError, OSError) as error:
        raise MnemobotError(
            f"Could not reach Discord's gateway ({type(error).__name__}). "
            "Check the network, and MNEMOBOT_DISCORD_GATEWAY_URL if it is set."
        ) from error


def _quieten_library() -> None:
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    # At DEBUG it logs whole payloads, with messages and tokens in them.
    library = logging.getLogger("discord")
    library.setLevel(max(library.getEffectiveLevel(), logging.INFO))


def invite_link(application_id: int | str) -> str:
    """Return a link that asks for the least permissions that work."""
    return discord.utils.oauth_url(application_id, permissions=PERMISSIONS, scopes=("bot", "applications.commands"))


@contextmanager
def attempt(action: str) -> Iterator[None]:
    """Report a failed call to Discord as one line. `action` completes "could not ...", and holds no user's text."""
    try:
        yield
    except discord.Forbidden as error:
        raise PlatformError(
            f"Discord did not let the bot {action} (code {error.code}). Check the bot's permissions in that channel."
        ) from error
    except discord.HTTPException as error:
        raise PlatformError(f"Discord refused to {action} (HTTP {error.status}, code {error.code}).") from error
    except discord.RateLimited as error:
        raise PlatformError(f"Discord will not {action} for {error.retry_after:.0f} s. Try again then.") from error
    except (aiohttp.ClientError, OSError) as error:
        # The error's own text may hold an address with an interaction's token in it.
        raise PlatformError(f"Could not reach Discord to {action} ({type(error).__name__}).") from error
