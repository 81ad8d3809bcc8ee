"""Signing in with a link from the chat, and signing out."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import RedirectResponse

from bot.web import paths
from bot.web.console.rendering import render
from bot.web.errors import WebError
from bot.web.visitors import cookie_name, granted, site_of
from memory.records.grants import SESSION_LIFETIME, Grant, GrantKind

router = APIRouter(include_in_schema=False)

_SPENT = "That link has been used, or has expired. Type /memory web in your chat for a new one."


@router.api_route(paths.SIGN_IN, methods=["GET", "HEAD"])
async def offer(request: Request, key: str = "") -> Response:
    """Show the button that signs in. Link previews fetch this page, so it names nobody and uses nothing up."""
    if key and not await site_of(request).memory.grants.find(GrantKind.LINK, key):
        raise WebError(HTTPStatus.UNAUTHORIZED, _SPENT)
    return render(request, "sign_in.html", {"key": key})


@router.post(paths.SIGN_IN)
async def sign_in(request: Request, key: Annotated[str, Form()] = "") -> Response:
    """Exchange a link for a session."""
    site = site_of(request)
    if (session := await site.memory.grants.sign_in(key)) is None:
        raise WebError(HTTPStatus.UNAUTHORIZED, _SPENT)
    if earlier := await site.memory.grants.find(GrantKind.SESSION, request.cookies.get(cookie_name(site), "")):
        await site.memory.grants.sign_out(earlier)
    return _with_cookie(request, "/", session.secret)


@router.post("/sign-out")
async def sign_out(request: Request, session: Annotated[Grant, Depends(granted)]) -> Response:
    """End this browser's session, whether or not the platform can be asked."""
    await site_of(request).memory.grants.sign_out(session)
    return _with_cookie(request, paths.SIGN_IN, "")


def _with_cookie(request: Request, then: str, secret: str) -> Response:
    site, response = site_of(request), RedirectResponse(then, HTTPStatus.SEE_OTHER)
    seconds = int(SESSION_LIFETIME.total_seconds()) if secret else 0
    secure = site.url.startswith("https:")
    response.set_cookie(cookie_name(site), secret, seconds, secure=secure, httponly=True, samesite="lax")
    return response
