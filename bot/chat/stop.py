"""The words that end the bot's follow-ups in a thread. Like a command, they work with no model."""

import re

_STOP = re.compile(
    r"(?:(?:hey|hi|ok|okay|please|pls|actually|now|just|(?:can|could|would) you)[\s,]+){0,4}"
    r"(?:stop(?: (?:replying|answering|responding|talking))?|be quiet|quiet|hush|shush|shut up|"
    r"go away|leave (?:us|me) alone|that['’]?s all)"
    r"(?:[\s,]+(?:please|pls|thanks|thank you))?[\s.!?]*",
    re.IGNORECASE,
)


def asks_to_stop(text: str) -> bool:
    """Tell whether a message does nothing but tell the bot to stop answering."""
    return _STOP.fullmatch(text.strip()) is not None
