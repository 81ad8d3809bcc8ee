"""The failures that a user can cure."""


class MnemobotError(Exception):
    """An expected failure. Its text is one line that names the cause and the cure."""


class NotEntitledError(MnemobotError):
    """The viewer has no right to do this."""
