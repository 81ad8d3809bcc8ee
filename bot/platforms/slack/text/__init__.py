"""Slack's messages as plain text, for live events and exports alike."""

from bot.platforms.slack.text.content import Content, content_of, files_in, logged_text
from bot.platforms.slack.text.files import File, is_deleted, is_stub
from bot.platforms.slack.text.markup import Json, Names, command_text, escape, referenced
from bot.platforms.slack.text.messages import (
    SYSTEM_USERS,
    is_integration,
    is_spoken,
    spoken,
    thread_of,
    time_of,
    user_name,
)

__all__ = [
    "SYSTEM_USERS",
    "Content",
    "File",
    "Json",
    "Names",
    "command_text",
    "content_of",
    "escape",
    "files_in",
    "is_deleted",
    "is_integration",
    "is_spoken",
    "is_stub",
    "logged_text",
    "referenced",
    "spoken",
    "thread_of",
    "time_of",
    "user_name",
]
