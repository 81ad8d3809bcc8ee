"""The kinds of value that the bot's settings and each platform's have in common."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field


def _address(*schemes: str) -> AfterValidator:
    def check(url: str | None) -> str | None:
        parts = urlsplit(url or "")
        if parts.scheme not in schemes or not parts.hostname or parts.port == 0:
            raise ValueError
        return url

    return AfterValidator(check)


Token = Annotated[
    str | None, Field(pattern=r"^[!-~]+$", description="a token, pasted whole and with no spaces", repr=False)
]
WebAddress = Annotated[
    str | None, _address("http", "https"), Field(description="an address that starts with http:// or https://")
]
SocketAddress = Annotated[
    str | None, _address("ws", "wss"), Field(description="an address that starts with ws:// or wss://")
]
