"""What every request passes before any route sees it, and the headers that every answer has."""

import asyncio
from collections.abc import Hashable
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urlsplit

from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bot.web import limits, paths
from bot.web.errors import WebError
from bot.web.refusals import refuse
from bot.web.site import Site
from bot.web.visitors import SAFE_METHODS, cookie_name
from memory.records.grants import Grant, GrantKind

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; font-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Robots-Tag": "noindex",
}
_NO_TOKEN = "Send a valid token, as `Authorization: Bearer TOKEN`. This one is missing, expired or revoked."
_NO_SESSION = "You are not signed in. Type /memory web in your chat, and open the link that it gives you."


class Guard:
    """Refuses what it can before a body is read, and keeps the web from crowding out the chat."""

    def __init__(self, app: ASGIApp, site: Site, requests_per_minute: int) -> None:
        self._app = app
        self._site = site
        self._hosts = {urlsplit(site.url).hostname, *_LOOPBACK}
        self._rates = limits.Rates(requests_per_minute)
        self._turns = limits.Turns()
        self._working = asyncio.Semaphore(limits.WORKING_IN_ALL)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Take one request."""
        request, started = Request(scope, receive), False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                # The sign-in page's address holds a secret. With no-referrer, forms would have the origin "null".
                headers["Referrer-Policy"] = "strict-origin" if scope["path"] == paths.SIGN_IN else "same-origin"
                headers["Cache-Control"] = "no-cache" if scope["path"].startswith(f"{paths.STATIC}/") else "no-store"
            await send(message)

        try:
            with suppress(ClientDisconnect):
                await self._pass(request, send_with_headers)
        except Exception as error:
            if started:
                raise
            await (await refuse(request, error))(scope, receive, send_with_headers)

    async def _pass(self, request: Request, send: Send) -> None:
        self._check_source(request)
        path = request.scope["path"]
        if len(path) + len(request.scope["query_string"]) > limits.MAX_ADDRESS_BYTES:
            raise WebError(414, f"That address is longer than {limits.MAX_ADDRESS_BYTES:,} bytes: shorten it.")
        if paths.is_open(path):
            # Counted apart from failures, or one stranger behind the same proxy could keep everyone from signing in.
            self._rates.take(("open", path.startswith(paths.STATIC), _address(request)))
            await self._app(request.scope, await _buffered(request, limits.MAX_SIGN_IN_BYTES), send)
            return
        grant = await self._grant(request)
        # A person's agents share one allowance, and cannot use up that of their browser.
        sender = (grant.kind, grant.workspace, grant.person)
        self._rates.take(sender)
        async with self._turns.of(sender):
            receive = await _buffered(request, _most_bytes(request, grant))
            async with self._working:
                await self._site.memory.messages.give_way()
                # A sender can make a request wait for minutes, and the grant may have ended meanwhile.
                request.state.grant = await self._grant(request)
                await self._app(request.scope, receive, send)

    def _check_source(self, request: Request) -> None:
        """A page elsewhere can make a browser send requests here, also under a name of its own that leads here."""
        host = request.headers.get("host", "").lower()
        if _name_in(host) not in self._hosts:
            message = "This server does not go by that name. Its operator can name it with MNEMOBOT_WEB_URL."
            raise WebError(HTTPStatus.MISDIRECTED_REQUEST, message)
        own = (self._site.url, *([f"http://{host}"] if _name_in(host) in _LOOPBACK else []))
        foreign = request.headers.get("origin", self._site.url) not in own
        changes = request.method not in SAFE_METHODS
        if foreign or (changes and request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none")):
            raise WebError(HTTPStatus.FORBIDDEN, "That request came from another site, so it was refused.")

    async def _grant(self, request: Request) -> Grant:
        """A token never opens the console, where it could make more tokens, and a cookie never opens the API."""
        if paths.is_for_programs(request.scope["path"]):
            scheme, _, secret = request.headers.get("authorization", "").partition(" ")
            kind, secret, refusal = GrantKind.TOKEN, secret.strip() if scheme.lower() == "bearer" else "", _NO_TOKEN
        else:
            kind, secret, refusal = GrantKind.SESSION, request.cookies.get(cookie_name(self._site), ""), _NO_SESSION
        if secret and (grant := await self._site.memory.grants.find(kind, secret)):
            return grant
        self._rates.take(("refused", _address(request)))
        raise WebError(HTTPStatus.UNAUTHORIZED, refusal)


def _name_in(host: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(f"//{host}")
        if parts.netloc == host and "@" not in host and parts.port != 0:
            return parts.hostname or ""
    return ""


def _address(request: Request) -> Hashable:
    return request.client and request.client.host


def _most_bytes(request: Request, grant: Grant) -> int:
    is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
    may_upload = grant.kind is GrantKind.SESSION or (grant.writes and request.scope["path"].startswith(paths.API))
    return limits.MAX_UPLOAD_BYTES if is_form and may_upload else limits.MAX_BODY_BYTES


async def _buffered(request: Request, most: int) -> Receive:
    """Read a whole body, so that a slow sender holds up nobody else, and return a way to read it again."""
    too_large = WebError(413, f"That is larger than {most:,} bytes: send less at a time.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most:
                    raise too_large
    except TimeoutError:
        raise WebError(HTTPStatus.REQUEST_TIMEOUT, "That took too long to arrive: try again.") from None
    unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive
