"""Route Slack's envelopes through Bolt, and decide when each is acknowledged."""

import re
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.error import BoltUnhandledRequestError
from slack_bolt.request.async_request import AsyncBoltRequest
from slack_bolt.response import BoltResponse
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


def build_app(me: Identity, events: Events, interactions: Interactions, spawn: Spawn) -> AsyncApp:
    """Return an app that acknowledges an event once it is committed, and an interaction at once."""

    async def authorize() -> AuthorizeResult:
        # Bolt's own check would make a call here, during which later events could overtake the first.
        return AuthorizeResult(enterprise_id=None, team_id=me.team, bot_user_id=me.user, bot_id=me.bot)

    async def event(body: Json, request: AsyncBoltRequest) -> None:
        if not is_for(body, me.team):
            return
        if body["event"]["type"] != "app_home_opened":
            await events.handle(body, is_retry=request.headers.get("x-slack-retry-num", ["0"])[0] != "0")
        elif body["event"].get("tab") == "home":
            spawn(interactions.home(body["event"]["user"]))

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
    app.event(_ANY)(event)
    app.command(_ANY)(later(interactions.command))
    app.block_action(_ANY)(later(interactions.press))
    app.view_submission(blocks.FORM_CALLBACK)(later(interactions.submit))
    app.message_shortcut(_ANY)(later(interactions.shortcut))
    app.middleware(_noting_drops(me, events))
    app.error(_on_error)
    return app


def _noting_drops(me: Identity, events: Events) -> Callable[..., Awaitable[BoltResponse]]:
    # Slack's notice that it drops events is no event, so no listener can have it.
    async def middleware(body: Json, next_: Callable[[], Awaitable[BoltResponse]]) -> BoltResponse:
        if body.get("type") == "app_rate_limited" and is_for(body, me.team):
            events.dropped()
        return await next_()

    return middleware


async def _on_error(error: Exception) -> BoltResponse:
    if isinstance(error, BoltUnhandledRequestError):
        return BoltResponse(status=200)
    if not isinstance(error, PutOffError):
        report("A Slack event was not stored, and is left for Slack to send again", error)
    return BoltResponse(status=500)
