"""Turn discord.py's failures into PlatformError."""

from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
import discord

from bot.protocol.platform import PlatformError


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
