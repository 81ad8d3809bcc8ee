"""Discord's users, servers, channels and messages, and who may do what, as its documentation computes it."""

import itertools
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

ADMINISTRATOR, MANAGE_GUILD, ADD_REACTIONS, VIEW, SEND = 1 << 3, 1 << 5, 1 << 6, 1 << 10, 1 << 11
HISTORY, CONNECT, MANAGE_THREADS, SEND_IN_THREADS = 1 << 16, 1 << 20, 1 << 34, 1 << 38
ALL = (1 << 50) - 1
USUAL = VIEW | SEND | HISTORY | ADD_REACTIONS | SEND_IN_THREADS | CONNECT
TEXT, DM, VOICE, CATEGORY, PUBLIC_THREAD, PRIVATE_THREAD, FORUM = 0, 1, 2, 4, 11, 12, 15
EPHEMERAL, COMPONENTS_V2 = 1 << 6, 1 << 15
EPOCH_MS = 1420070400000
_serial = itertools.count()


def snowflake(at=None):
    return str(((int((at.timestamp() if at else time.time()) * 1000) - EPOCH_MS) << 22) + next(_serial))


def now():
    return datetime.now(UTC).isoformat()


@dataclass(eq=False)
class User:
    name: str
    bot: bool = False
    id: str = field(default_factory=snowflake)

    def __str__(self):
        return f"<@{self.id}>"

    def payload(self):
        return {"id": self.id, "username": self.name, "discriminator": "0", "avatar": None, "bot": self.bot}


@dataclass(eq=False)
class Role:
    name: str
    permissions: int = 0
    bot: User | None = None
    id: str = field(default_factory=snowflake)

    def __str__(self):
        return f"<@&{self.id}>"

    def payload(self):
        managed = {"managed": True, "tags": {"bot_id": self.bot.id}} if self.bot else {}
        return {"id": self.id, "name": self.name, "permissions": str(self.permissions), **managed}


@dataclass(eq=False)
class Guild:
    owner: User
    id: str = field(default_factory=snowflake)
    roles: list[Role] = field(default_factory=list)
    channels: list["Channel"] = field(default_factory=list)
    members: dict[User, list[Role]] = field(default_factory=dict)
    available: bool = True
    obfuscates: bool = True
    joined_at: str = "2020-01-01T00:00:00+00:00"
    system_channel: "Channel | None" = None

    def __post_init__(self):
        self.everyone = Role("@everyone", USUAL, id=self.id)
        self.roles.insert(0, self.everyone)

    def permissions(self, user, channel, roles=None):
        """The user's permissions in a channel, holding `roles` or else their own."""
        roles = self.members.get(user, []) if roles is None else roles
        granted = self.everyone.permissions
        for role in roles:
            granted |= role.permissions
        if user is self.owner or granted & ADMINISTRATOR:
            return ALL
        overwrites = (channel.parent if channel.is_thread else channel).overwrites
        for targets in ([self.everyone], roles, [user]):
            pairs = [overwrites[target] for target in targets if target in overwrites]
            for _, deny in pairs:
                granted &= ~deny
            for allow, _ in pairs:
                granted |= allow
        return granted if granted & VIEW else 0

    def member_payload(self, user):
        roles = [role.id for role in self.members.get(user, [])]
        state = {"joined_at": self.joined_at, "flags": 0, "deaf": False, "mute": False}
        return {"user": user.payload(), "roles": roles, **state}

    def payload(self, bot):
        return {
            "id": self.id,
            "name": "Server",
            "owner_id": self.owner.id,
            "system_channel_id": self.system_channel and self.system_channel.id,
            "roles": [role.payload() for role in self.roles],
            "members": [self.member_payload(bot)],
            "channels": [channel.payload(bot) for channel in self.channels if not channel.is_thread],
            "threads": [c.payload(bot) for c in self.channels if c.is_thread and not c.archived and c.allows(bot)],
        }


@dataclass(eq=False)
class Channel:
    name: str
    guild: Guild | None
    type: int = TEXT
    parent: "Channel | None" = None
    overwrites: dict[Role | User, tuple[int, int]] = field(default_factory=dict)  # (allow, deny)
    members: list[User] = field(default_factory=list)  # Of a DM or a private thread.
    nsfw: bool = False
    archived: bool = False
    archived_at: str = field(default_factory=now)
    topic: str | None = None
    tags: dict[str, str] = field(default_factory=dict)  # By id: those of a forum, or those put on a post.
    owner: User | None = None
    id: str = field(default_factory=snowflake)
    messages: list["Message"] = field(default_factory=list, repr=False)

    def __str__(self):
        return f"<#{self.id}>"

    @property
    def is_thread(self):
        return self.type in (PUBLIC_THREAD, PRIVATE_THREAD)

    @property
    def ids(self):
        return {"channel_id": self.id} | ({"guild_id": self.guild.id} if self.guild else {})

    def allows(self, user, needed=VIEW, roles=None):
        if self.guild is None:
            return user in self.members
        granted = self.guild.permissions(user, self, roles)
        if self.type == PRIVATE_THREAD and user not in self.members:
            needed |= MANAGE_THREADS
        return granted & needed == needed

    def payload(self, viewer):
        if self.guild is None:
            return {"id": self.id, "type": DM, "recipients": [u.payload() for u in self.members if u is not viewer]}
        payload = {"id": self.id, "type": self.type, "guild_id": self.guild.id, "name": self.name, "position": 0}
        payload["parent_id"] = self.parent.id if self.parent else None
        payload["last_message_id"] = self.messages[-1].id if self.messages else None
        if self.is_thread:
            metadata = {"archived": self.archived, "auto_archive_duration": 1440, "archive_timestamp": self.archived_at}
            counts = {"message_count": len(self.messages), "member_count": len(self.members)}
            payload |= {"owner_id": (self.owner or self.guild.owner).id, "applied_tags": list(self.tags)}
            return payload | counts | {"thread_metadata": metadata}
        overwrites = self.overwrites
        if self.guild.obfuscates and not self.allows(viewer):
            payload |= {"name": "___hidden___", "flags": 1 << 17}
            overwrites = {self.guild.everyone: (0, VIEW)}
        payload["permission_overwrites"] = [
            {"id": target.id, "type": int(isinstance(target, User)), "allow": str(allow), "deny": str(deny)}
            for target, (allow, deny) in overwrites.items()
        ]
        plain = {"moderated": False, "emoji_id": None, "emoji_name": None}
        payload["available_tags"] = [plain | {"id": tag, "name": name} for tag, name in self.tags.items()]
        return payload | {"topic": self.topic, "nsfw": self.nsfw, "bitrate": 64000, "user_limit": 0}


@dataclass(eq=False)
class Message:
    channel: Channel = field(repr=False)
    author: User
    content: str
    reply_to: "Message | None" = None
    mentions: list[User] = field(default_factory=list)
    extra: dict = field(default_factory=dict)  # Any other fields of the payload.
    id: str = field(default_factory=snowflake)
    versions: list[str] = field(default_factory=list)  # Earlier contents.
    pinged: set[str] = field(default_factory=set)  # Whom any version notified: ids, "everyone" or "here".
    reactions: list[str] = field(default_factory=list)

    def payload(self, bot, *, content_intent, nested=False):
        payload = {
            "id": self.id,
            "channel_id": self.channel.id,
            "type": 19 if self.reply_to else 0,
            "author": self.author.payload(),
            "content": self.content,
            "timestamp": now(),
            "edited_timestamp": None,
            "mentions": [user.payload() for user in self.mentions],
            "mention_roles": re.findall(r"<@&(\d+)>", self.content),
            **self.extra,
        }
        if not (content_intent or self.channel.guild is None or bot is self.author or bot in self.mentions):
            payload |= {"content": "", "embeds": [], "attachments": [], "components": [], "message_snapshots": []}
            payload.pop("poll", None)
        if self.reply_to:
            payload["message_reference"] = {"message_id": self.reply_to.id, **self.channel.ids}
            if not nested:
                quoted = self.reply_to.payload(bot, content_intent=content_intent, nested=True)
                payload["referenced_message"] = quoted if self.reply_to in self.channel.messages else None
        return payload
