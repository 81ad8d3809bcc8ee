"""What kind of message a record is, whose it is, and where it stands."""

from datetime import UTC, datetime, timedelta

from bot.platforms.slack.text.markup import Json

_SLACKBOT = "USLACKBOT"
# Slack's own notices, and the stand-in for a message whose encryption key was revoked.
_NOTICE_USERS = frozenset({"USLACK", "UREVOKEDU"})
# None of them is marked as a bot.
SYSTEM_USERS = _NOTICE_USERS | {_SLACKBOT}
# The other subtypes are notices (joins, topics, pins), or report a change to another message.
_SPOKEN_SUBTYPES = frozenset(
    {
        "",
        "bot_message",
        "file_comment",
        "file_mention",
        "file_share",
        "me_message",
        "reply_broadcast",
        "thread_broadcast",
    }
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def is_spoken(message: Json) -> bool:
    """Tell whether someone, or an integration, wrote this."""
    subtype = message.get("subtype") or ""
    # Slack adds subtypes, and gives an id of the client's only to what a person has typed.
    typed = bool(message.get("client_msg_id")) and subtype != "tombstone" and not message.get("hidden")
    return (subtype in _SPOKEN_SUBTYPES or typed) and str(message.get("user")) not in _NOTICE_USERS


def spoken(message: Json) -> Json | None:
    """Return a message with its author, text and files where Slack puts them today, or None for a notice."""
    if not is_spoken(message):
        return None
    said = dict(message)
    if said.get("user") == _SLACKBOT and not said.get("bot_id"):
        said["bot_id"] = _SLACKBOT
    # Until 2018 a file came alone, and comments hung on it. The text was a notice that repeated them.
    file = said.pop("file", None) or {}
    if file and not said.get("files"):
        said["files"] = [file]
    if comment := said.pop("comment", None):
        said["user"] = comment.get("user") or said.get("user")
        said["text"] = comment.get("comment") or said.get("text")
    elif said.get("upload") and (comment := file.get("initial_comment")):
        said["text"] = comment.get("comment") or said.get("text")
    return said


def is_integration(message: Json) -> bool:
    """Tell whether an app or a webhook posted this."""
    return bool(message.get("bot_id")) or message.get("subtype") == "bot_message"


def thread_of(message: Json) -> str:
    """Return the id of the thread that a message answers in. A thread's first message belongs to its channel."""
    thread: str = message.get("thread_ts") or ""
    return "" if thread == message.get("ts") else thread


def time_of(ts: str) -> datetime:
    """Read the time in a message's id."""
    seconds, _, fraction = ts.partition(".")
    return _EPOCH + timedelta(seconds=int(seconds), microseconds=int(fraction.ljust(6, "0")[:6]))


def user_name(user: Json) -> str:
    """Return the name that Slack shows for a user object."""
    profile = user.get("profile") or {}
    names = (profile.get("display_name"), profile.get("real_name"), user.get("real_name"), user.get("name"))
    return str(next(filter(None, names), user.get("id", "")))
