"""Slack's limits on what an app sends."""

import math
import time
from collections import Counter, defaultdict, deque

MAX_TEXT_CHARS = 40_000
MAX_UPDATE_BYTES = 4000
MAX_BLOCKS = {"message": 50, "modal": 100, "home": 100}
RESPONSE_USES = 5
RESPONSE_SECONDS = 30 * 60
# Calls a minute, as in the table that Slack's Java SDK keeps. A post's limit is for its channel.
TIERS = {
    20: ("reactions.remove", "usergroups.list", "users.conversations", "users.list"),
    50: (
        *("chat.delete", "chat.update", "reactions.add"),
        *("conversations.history", "conversations.info", "conversations.open", "conversations.replies"),
    ),
    60: ("chat.postMessage",),
    100: ("chat.postEphemeral", "conversations.members", "files.info", "users.info", "views.open", "views.publish"),
}
_ALLOWED = {method: calls for calls, methods in TIERS.items() for method in methods}


class Tiers:
    """Counts the calls of the last minute."""

    def __init__(self, minute_seconds=60):
        self.minute_seconds = minute_seconds
        self.refused: Counter[str] = Counter()
        self._times = defaultdict(deque)

    def wait_for(self, method, channel=None):
        """Count a call and return 0, or refuse it and return the seconds until one is allowed."""
        times, now = self._times[method, channel if method == "chat.postMessage" else None], time.monotonic()
        while times and times[0] <= now - self.minute_seconds:
            times.popleft()
        if len(times) < _ALLOWED.get(method, math.inf):
            times.append(now)
            return 0
        self.refused[method] += 1
        return math.ceil(times[0] + self.minute_seconds - now)

    def exhaust(self, *methods, channel=None):
        """Use up this minute's calls, as other channels might have."""
        for method in methods:
            while not self.wait_for(method, channel):
                pass
            self.refused[method] -= 1

    def pass_minute(self):
        self._times.clear()


class RefusalError(Exception):
    """Answered as `ok: false`. With a `violation`, the client is at fault."""

    def __init__(self, code, violation="", **extra):
        self.code, self.violation, self.extra = code, violation, extra


def require(condition, code, violation):
    if not condition:
        raise RefusalError(code, violation)


def check_message(message):
    require(message.get("text") or message.get("blocks"), "no_text", "an empty message")
    require(len(message.get("text", "")) <= MAX_TEXT_CHARS, "msg_too_long", "text that would be cut short")
    _check_blocks(message.get("blocks") or [], "message")


def check_view(view):
    _check_blocks(view["blocks"], view["type"])
    _check_length(view.get("private_metadata", ""), 0, 3000, "private_metadata")
    if view["type"] == "modal":
        for part in ("title", "submit", "close"):
            _check_length(view[part]["text"], 1, 24, f"a modal's {part}")


def _check_length(value, least, most, what):
    require(least <= len(value) <= most, "invalid_blocks", f"{what} of length {len(value)}")


def _check_unique(values, what):
    require(len(values) == len(set(values)), "invalid_blocks", f"a repeated {what}")


def _check_blocks(blocks, surface):
    _check_length(blocks, 0, MAX_BLOCKS[surface], "a list of blocks")
    _check_unique([block["block_id"] for block in blocks if "block_id" in block], "block_id")
    for block in blocks:
        match block["type"]:
            case "rich_text":
                _check_rich_text(block)
            case "section":
                _check_length(block["text"]["text"], 1, 3000, "a section's text")
            case "actions":
                _check_buttons(block["elements"])
            case "header":
                _check_length(block["text"]["text"], 1, 150, "a header")
            case "input":
                _check_input(block)
            case other:
                raise RefusalError("invalid_blocks", f"a block that the stand-in does not know: {other}")


def _check_rich_text(block):
    for section in block["elements"]:
        require(section["elements"], "invalid_blocks", "an empty section")
        for leaf in section["elements"]:
            require(leaf["text"] and leaf.get("url", True), "invalid_blocks", "empty rich text")


def _check_buttons(buttons):
    _check_length(buttons, 1, 25, "a row of buttons")
    _check_unique([button["action_id"] for button in buttons], "action_id")
    for button in buttons:
        _check_length(button["text"]["text"], 1, 75, "a button's label")
        _check_length(button["value"], 1, 2000, "a button's value")
        require(button.get("style", "primary") in ("primary", "danger"), "invalid_blocks", "a button's style")


def _check_input(block):
    element = block["element"]
    _check_length(block["label"]["text"], 1, 2000, "an input's label")
    if element["type"] != "plain_text_input":
        _check_menu(element)
        return
    require(1 <= element["max_length"] <= 3000, "invalid_blocks", "an input's max_length")
    _check_length(element.get("initial_value", "x"), 1, element["max_length"], "an initial value")


def _check_menu(menu):
    if menu["type"] == "multi_conversations_select":
        _check_length(menu.get("initial_conversations", "x"), 1, 100, "a list of initial conversations")
        return
    require(menu["type"] in ("static_select", "multi_static_select"), "invalid_blocks", "an unknown input")
    _check_length(menu["options"], 1, 100, "a list of options")
    for option in menu["options"]:
        _check_length(option["text"]["text"], 1, 75, "an option's label")
    initial = menu.get("initial_options", [menu.get("initial_option", menu["options"][0])])
    require(initial and all(each in menu["options"] for each in initial), "invalid_blocks", "an initial option")
