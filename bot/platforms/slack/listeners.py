"""Route Slack's envelopes, and decide when each is acknowledged."""

import re
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from slack_bolt.adapter.socket_mode.async_internals import run_async_bolt_app, send_async_response
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.error import BoltUnhandledRequestError
from slack_bolt.response import BoltResponse
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.web.async_client import AsyncWebClient

from bot.platforms.inbox import report
from bot.platforms.slack import blocks
from bot.platforms.slack.api import Identity, library_log
from bot.platforms.slack.events import Events, PutOffError
from bot.platforms.slack.interactions import Interactions
from bot.platforms.slack.text.markup import Json

Spawn = Callable[[Coroutine[Any, Any, None]], object]
_ANY = re.compile("")


def is_for(body: Json, team: str) -> bool:
    """Tell whether a payload is for this workspace. An app token hears from every workspace that has the app."""
    named = [authorization.get("team_id") for authorization in body.get("authorizations") or ()]
    installed = (body.get("view") or {}).get("app_installed_team_id")
    return team in (named or [installed or body.get("team_id") or (body.get("team") or {}).get("id")])


class Listeners:
    """Acknowledges an event once it is committed, and an interaction at once."""

    def __init__(self, me: Identity, events: Events, interactions: Interactions, spawn: Spawn) -> None:
        self._me, self._events, self._interactions, self._spawn = me, events, interactions, spawn
        self._app = _interactions_app(me, interactions, spawn)

    async def handle(self, client: AsyncBaseSocketModeClient, request: SocketModeRequest) -> None:
        """Take one envelope. Events need no routing, and Bolt would spend longer on one than it takes to store it."""
        if request.type != "events_api":
            await send_async_response(client, request, await run_async_bolt_app(self._app, request), time.time())
            return
        try:
            await self._event(request.payload, is_retry=bool(request.retry_attempt))
        except PutOffError:
            pass
        except Exception as error:  # noqa: BLE001
            report("A Slack event was not stored, and is left for Slack to send again", error)
        else:
            await client.send_socket_mode_response({"envelope_id": request.envelope_id})

    async def _event(self, body: Json, *, is_retry: bool) -> None:
        if not is_for(body, self._me.team):
            return
        if body.get("type") == "app_rate_limited":
            self._events.dropped()
        elif not (kind := (body.get("event") or {}).get("type")):
            return
        elif kind != "app_home_opened":
            await self._events.handle(body, is_retry=is_retry)
        elif body["event"].get("tab") == "home":
            self._spawn(self._interactions.home(body["event"]["user"]))


def _interactions_app(me: Identity, interactions: Interactions, spawn: Spawn) -> AsyncApp:
    async def authorize() -> AuthorizeResult:
        # Bolt's own check would make a call here.
        return AuthorizeResult(enterprise_id=None, team_id=me.team, bot_user_id=me.user, bot_id=me.bot)

    def later(answer: Callable[[Json], Coroutine[Any, Any, None]]) -> Callable[..., Awaitable[None]]:
        async def listener(ack: AsyncAck, body: Json) -> None:
            await ack()
            if is_for(body, me.team):
                spawn(answer(body))

        return listener

    app = AsyncApp(
        name="mnemobot",
        logger=library_log,
        client=AsyncWebClient(logger=library_log),
        authorize=authorize,
        process_before_response=True,
        raise_error_for_unhandled_request=True,
        request_verification_enabled=False,
        ignoring_self_events_enabled=False,
        attaching_conversation_kwargs_enabled=False,
    )
    app.command(_ANY)(later(interactions.command))
    app.block_action(_ANY)(later(interactions.press))
    app.view_submission(blocks.FORM_CALLBACK)(later(interactions.submit))
    app.message_shortcut(_ANY)(later(interactions.shortcut))
    app.error(_on_error)
    return app


async def _on_error(error: Exception) -> BoltResponse:
    if isinstance(error, BoltUnhandledRequestError):
        return BoltResponse(status=200)
    report("A Slack interaction failed", error)
    return BoltResponse(status=500)
