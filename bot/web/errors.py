"""Refusals that belong to HTTP, and the status of every expected failure."""

from http import HTTPStatus

from bot.protocol.platform import PlatformError
from memory.budgets import LimitError
from memory.errors import MnemobotError, NotEntitledError, NotFoundError, StoreError
from memory.llm.model import ModelError

_UNAVAILABLE = HTTPStatus.SERVICE_UNAVAILABLE


class WebError(MnemobotError):
    """A request is refused. Its sender is shown the text."""

    def __init__(self, status: int, message: str, *, retry_seconds: int | None = None) -> None:
        super().__init__(message)
        self.status = HTTPStatus(status)
        self.retry_seconds = retry_seconds


def as_refusal(error: MnemobotError) -> WebError:
    """Give a failure its status. One whose text names the operator's files or servers is reworded."""
    match error:
        case WebError():
            return error
        case NotFoundError():
            return WebError(HTTPStatus.NOT_FOUND, str(error))
        case NotEntitledError():
            return WebError(HTTPStatus.FORBIDDEN, str(error))
        case LimitError():
            return WebError(HTTPStatus.TOO_MANY_REQUESTS, str(error))
        case ModelError():
            return WebError(_UNAVAILABLE, "The model isn't working right now. Please try again in a while.")
        case StoreError():
            return WebError(_UNAVAILABLE, "Memory cannot be reached right now. Please try again in a while.")
        case PlatformError():
            return WebError(_UNAVAILABLE, "The chat platform cannot be asked right now. Please try again in a while.")
    return WebError(HTTPStatus.BAD_REQUEST, str(error))
