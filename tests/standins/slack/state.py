"""What a Slack workspace holds."""

import asyncio
import itertools
import json
import time
from dataclasses import dataclass, field
from importlib.resources import files

TEAM, OTHER_TEAM, BOT_USER, BOT_ID, APP_ID = "T0001", "T0999", "UBOT", "BBOT", "A0001"
WAIT_SECONDS = 60


def shipped_manifest():
    return json.loads(files("bot.platforms.slack").joinpath("manifest.json").read_text(encoding="utf-8"))


@dataclass
class Conversation:
    id: str
    name: str
    kind: str  # "channel", "group", "mpim" or "im", as in an event's channel_type.
    members: set[str]
    shared: bool = False
    pending: bool = False
    messages: dict[str, dict] = field(default_factory=dict)

    @property
    def scope(self):
        """The first half of the scopes that cover it."""
        return {"channel": "channels", "group": "groups"}.get(self.kind, self.kind)

    def payload(self):
        if self.kind == "im":
            return {"id": self.id, "is_im": True, "user": min(self.members - {BOT_USER})}
        return {
            "id": self.id,
            "name": self.name,
            "is_channel": True,
            "is_private": self.kind != "channel",
            "is_mpim": self.kind == "mpim",
            "is_shared": self.shared,
            "is_ext_shared": self.shared,
            "is_pending_ext_shared": self.pending,
            "is_member": BOT_USER in self.members,
        }


@dataclass
class Shown:
    """Something that one user sees: an "ephemeral" message, a "modal" or the "home" tab."""

    surface: str
    user: str
    body: dict
    channel: str = ""

    @property
    def text(self):
        """The words on screen: those of the blocks, if there are any."""
        blocks = self.body.get("blocks")
        if not blocks:
            return self.body.get("text", "")
        sections = []
        for block in blocks:
            sections += block["elements"] if block["type"] == "rich_text" else []
            sections += [{"elements": [block["text"]]}] if block["type"] == "header" else []
        return "\n".join("".join(leaf["text"] for leaf in section["elements"]) for section in sections)

    @property
    def buttons(self):
        return [
            button
            for block in self.body.get("blocks", ())
            if block["type"] == "actions"
            for button in block["elements"]
        ]

    @property
    def labels(self):
        return [button["text"]["text"] for button in self.buttons]

    @property
    def fields(self):
        """A modal's inputs, with their initial values."""
        return {block["block_id"]: _initial(block["element"]) for block in self.body["blocks"]}


def _initial(element):
    if element["type"] == "plain_text_input":
        return element.get("initial_value", "")
    options = filter(None, [element.get("initial_option"), *element.get("initial_options", ())])
    return [option["value"] for option in options] + element.get("initial_conversations", [])


def filled(element, value):
    """The state of a modal's input. A menu takes a list of values."""
    options = {option["value"]: option for option in element.get("options", ())}
    match element["type"]:
        case "static_select":
            state = {"selected_option": options[value[0]] if value else None}
        case "multi_static_select":
            state = {"selected_options": [options[each] for each in value]}
        case "multi_conversations_select":
            state = {"selected_conversations": list(value)}
        case _:
            state = {"value": value or None}
    return {"type": element["type"], **state}


class State:
    def __init__(self):
        self.manifest = shipped_manifest()
        self.scopes = set(self.manifest["oauth_config"]["scopes"]["bot"])
        self.users = {BOT_USER: {"id": BOT_USER, "team_id": TEAM, "name": "mnemobot", "is_bot": True, "profile": {}}}
        self.conversations: dict[str, Conversation] = {}
        self.groups: dict[str, dict] = {}
        self.files: dict[str, dict] = {}
        self.file_data: dict[str, bytes] = {}
        self.uploads: list[dict] = []  # Each with its channel, name and data.
        self.shown: list[Shown] = []
        self.reactions: set[tuple[str, str, str]] = set()  # Channel, ts and name.
        self.calls: list[tuple[str, dict]] = []
        self.violations: list[str] = []  # Calls that broke a limit, which no client should ever make.
        self._numbers = itertools.count(1)
        self._last_microsecond = 0
        self._changed = asyncio.Event()

    def new_id(self, prefix):
        return f"{prefix}{next(self._numbers):06}"

    def new_ts(self):
        self._last_microsecond = max(self._last_microsecond + 1, time.time_ns() // 1000)
        return "{}.{:06}".format(*divmod(self._last_microsecond, 10**6))

    def dm_of(self, user):
        """The id of a user's DM with the bot."""
        dm = f"D{user[1:]}"
        self.conversations.setdefault(dm, Conversation(dm, "", "im", {user, BOT_USER}))
        return dm

    def store(self, channel, message):
        """Give a message an id, and put it in a conversation."""
        message = {"type": "message", "ts": self.new_ts(), **{k: v for k, v in message.items() if v is not None}}
        messages = self.conversations[channel].messages
        messages[message["ts"]] = message
        if root := messages.get(message.get("thread_ts")):
            root.update(thread_ts=root["ts"], latest_reply=message["ts"], reply_count=root.get("reply_count", 0) + 1)
        return message

    def notify(self):
        self._changed.set()
        self._changed = asyncio.Event()

    async def wait_for(self, condition):
        """Wait until `condition()`, about anything that the bot does to this Slack, is true, and return it."""
        async with asyncio.timeout(WAIT_SECONDS):
            while not (result := condition()):
                await self._changed.wait()
        return result
