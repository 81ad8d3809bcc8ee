"""A member's tokens for the API and MCP."""

from fastapi import APIRouter, Response

from bot.web import paths
from bot.web.console.visit import Visit, Visited, action
from bot.web.visitors import site_of
from memory.records.grants import MAX_LABEL_CHARS, TOKEN_DAYS

router = APIRouter(prefix="/tokens")


@router.get("")
async def tokens(visit: Visited) -> Response:
    """List the viewer's tokens, and offer a new one."""
    grants, viewer = visit.memory.grants, visit.viewer
    return visit.show(
        "tokens.html",
        tokens=await grants.tokens(viewer),
        allowed=await grants.may_make_tokens(viewer),
        channels=await grants.token_channels(viewer),
        usual_days=TOKEN_DAYS,
        most=MAX_LABEL_CHARS,
    )


@action(router, "")
async def create(visit: Visit) -> Response:
    """Make a token, and show its secret this once."""
    days = next(iter(await visit.numbers("days")), TOKEN_DAYS)
    issued = await visit.memory.grants.create_token(
        visit.viewer, visit.text("label"), writes=bool(visit.text("writes")), channel=visit.text("channel"), days=days
    )
    url = site_of(visit.request).url
    return visit.show("new_token.html", issued=issued, api=url + paths.API, mcp=url + paths.MCP)


@action(router, "/{number}/revoke")
async def revoke(visit: Visit) -> str:
    """End a token."""
    await visit.memory.grants.revoke(visit.viewer, visit.number)
    return "That token no longer works."
