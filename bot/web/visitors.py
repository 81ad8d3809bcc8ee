"""The dependency through which a route learns who asks: `async def page(visitor: Visiting)`."""

import hmac
from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, Request

from bot.web.errors import WebError
from bot.web.site import Site, Visitor
from memory.records.grants import Grant, GrantKind

COOKIE = "mnemobot_session"
# Every form of the console that posts has a hidden field of this name, which holds `form_key`.
FORM_KEY_FIELD = "csrf"
SAFE_METHODS = ("GET", "HEAD")


def site_of(request: Request) -> Site:
    """Return what the routes share."""
    site: Site = request.app.state.site
    return site


def cookie_name(site: Site) -> str:
    """Name the session's cookie. Over HTTPS, the prefix keeps a neighbouring subdomain from setting it."""
    return f"__Host-{COOKIE}" if site.url.startswith("https:") else COOKIE


def form_key(request: Request) -> str:
    """Return what proves that a form came from a page of this session. Another site cannot work it out."""
    session = request.cookies.get(cookie_name(site_of(request)), "")
    return hmac.new(session.encode(errors="replace"), b"form", "sha256").hexdigest()


async def granted(request: Request) -> Grant:
    """Return the grant that the guard found, once a browser's change is shown to come from the console itself."""
    grant: Grant = request.state.grant
    if grant.kind is GrantKind.SESSION and request.method not in SAFE_METHODS:
        given = (await request.form()).get(FORM_KEY_FIELD)
        if not (isinstance(given, str) and hmac.compare_digest(given.encode(), form_key(request).encode())):
            raise WebError(HTTPStatus.FORBIDDEN, "That form is out of date. Go back, reload the page and try again.")
    return grant


async def visiting(request: Request, grant: Annotated[Grant, Depends(granted)]) -> Visitor:
    """Prove afresh what the sender of a request may read and do."""
    visitor = request.state.visitor = await site_of(request).visitor(grant)
    return visitor


Visiting = Annotated[Visitor, Depends(visiting)]
