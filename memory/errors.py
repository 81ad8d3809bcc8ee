"""The failures that a user can cure."""

from collections.abc import Iterator
from contextlib import contextmanager


class MnemobotError(Exception):
    """An expected failure. Its text is one line that names the cause and the cure."""


class NotEntitledError(MnemobotError):
    """The viewer has no right to do this."""


class NotFoundError(MnemobotError):
    """There is no such thing, or the viewer cannot read it. The two must look alike."""


class StoreError(MnemobotError):
    """The database could not be read or written. A failed write has changed nothing."""


class UnreachableError(StoreError):
    """The database's server is down or out of reach, or has dropped the connection. The same may work in a moment."""


class LostClaimError(UnreachableError):
    """A process was out of touch for so long that another may have taken over its work."""


class WrongKeyError(MnemobotError):
    """No key opens a file. An encrypted file looks random, so it may as well be no database at all."""


@contextmanager
def reported() -> Iterator[None]:
    """Fail with a plain StoreError where work has a connection of its own, whose failure nothing else would log."""
    try:
        yield
    except UnreachableError as error:
        raise StoreError(str(error)) from None
