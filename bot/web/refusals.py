"""A failure as an answer: JSON for a program, and a page for a person."""

import logging
from collections.abc import Sequence
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from bot.web import paths
from bot.web.console.rendering import render
from bot.web.errors import WebError, as_refusal
from memory.errors import MnemobotError

log = logging.getLogger(__name__)

EXPECTED = (MnemobotError, RequestValidationError, HTTPException)
# Python's own names for these differ between its versions.
_CODES = {413: "too_large", 414: "too_large", 422: "invalid"}
_WORDS = {404: "There is nothing at this address.", 405: "This address does not take that method."}


async def refuse(request: Request, error: Exception) -> Response:
    """Answer a request that has failed."""
    refusal = refusal_for(error)
    status, message = refusal.status, str(refusal).encode(errors="replace").decode()
    response: Response
    if paths.is_for_programs(request.scope["path"]):
        body = {"error": {"code": _CODES.get(status, status.name.lower()), "message": message}}
        response = JSONResponse(body, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
    else:
        response = render(request, "error.html", {"status": status, "message": message}, status=status)
    if refusal.retry_seconds:
        response.headers["Retry-After"] = str(refusal.retry_seconds)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


def invalid(where: Sequence[int | str], why: str) -> str:
    """Say which argument is wrong."""
    return f"{'.'.join(map(str, where))[:100]}: {why}.".encode(errors="replace").decode()


def refusal_for(error: Exception) -> WebError:
    """Word a failure for whoever sent the request, and log what only the operator may see."""
    if isinstance(error, MnemobotError):
        if (refusal := as_refusal(error)).status is HTTPStatus.SERVICE_UNAVAILABLE:
            log.warning("A web request failed: %s", error)
        return refusal
    if isinstance(error, HTTPException):
        return WebError(error.status_code, _WORDS.get(error.status_code, error.detail))
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        where = first["loc"][:1] if first["type"] == "json_invalid" else first["loc"][1:] or first["loc"]
        return WebError(422, invalid(where, first["msg"]))
    log.error("A web request failed", exc_info=error)
    return WebError(HTTPStatus.INTERNAL_SERVER_ERROR, "Something went wrong here. The operator's log has the cause.")
