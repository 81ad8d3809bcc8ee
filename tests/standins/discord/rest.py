"""The routes of Discord's REST API that a chat bot uses."""

import itertools
import json
import re
import time
from dataclasses import dataclass, field

from aiohttp import web

from tests.standins.discord import limits, world
from tests.standins.discord.limits import RefusedError, require
from tests.standins.discord.world import Message, snowflake

PREFIX = "/api/v10"
CONTENT_FLAG = 1 << 19
MESSAGE = "/channels/{channel_id}/messages/{message_id}"
WEBHOOK = "/webhooks/{webhook_id}/{webhook_token}"


@dataclass
class Call:
    method: str
    route: str
    ids: dict
    query: dict
    body: object
    files: dict
    time: float = field(default_factory=time.monotonic)


def respond(payload, status=200, headers=None):
    # discord.py takes only this exact content type, and retries a 429 only if it came through a proxy.
    headers = {"Content-Type": "application/json", "Via": "1.1 google", **(headers or {})}
    return web.Response(body=json.dumps(payload).encode(), status=status, headers=headers)


def pings(content, allowed):
    found = {"users": r"<@!?(\d+)>", "roles": r"<@&(\d+)>", "everyone": r"@(everyone|here)"}
    allowed = {"parse": list(found)} if allowed is None else allowed
    return {
        target
        for kind, pattern in found.items()
        for target in re.findall(pattern, content)
        if kind in allowed.get("parse", []) or target in map(str, allowed.get(kind, []))
    }


class Rest:
    def __init__(self, discord):
        self.discord = discord
        self.calls = []
        self.faults = []  # Requests that broke a limit or the specification.
        self.identifies_left = 1000
        self._failures = []

    def fail(self, method, route_end, status, times=1):
        """Answer the next matching requests with an error. A 429 asks for a short wait."""
        self._failures += [(method, route_end, status)] * times

    def recover(self):
        self._failures.clear()

    def count(self, method, route_end):
        return sum(call.method == method and call.route.endswith(route_end) for call in self.calls)

    def routes(self):
        table = [
            ("GET", "/users/@me", lambda call: self.discord.bot.payload()),
            ("POST", "/users/@me/channels", self._open_dm),
            ("GET", "/oauth2/applications/@me", self._application),
            ("GET", "/gateway/bot", self._gateway),
            ("GET", "/applications/{application_id}/commands", lambda call: self.discord.commands),
            ("PUT", "/applications/{application_id}/commands", self._put_commands),
            ("GET", "/channels/{channel_id}", lambda call: self._channel(call).payload(self.discord.bot)),
            ("GET", "/guilds/{guild_id}", self._describe_guild),
            ("GET", "/guilds/{guild_id}/channels", lambda call: self._guild_payload(call)["channels"]),
            ("GET", "/guilds/{guild_id}/threads/active", self._active_threads),
            ("GET", "/guilds/{guild_id}/members/{user_id}", self._member),
            ("POST", "/channels/{channel_id}/typing", self._typing),
            ("GET", "/channels/{channel_id}/thread-members/{user_id}", self._thread_member),
            ("GET", "/channels/{channel_id}/messages", self._history),
            ("POST", "/channels/{channel_id}/messages", self._post),
            ("GET", "/channels/{channel_id}/messages/pins", self._pins),
            ("GET", "/channels/{channel_id}/threads/archived/public", self._archived),
            ("POST", "/channels/{channel_id}/threads", self._open_post),
            ("GET", MESSAGE, lambda call: self.discord.message_payload(self._message(call, world.HISTORY))),
            ("PATCH", MESSAGE, self._edit),
            ("DELETE", MESSAGE, lambda call: self.discord.delete(self._own_message(call))),
            ("PUT", MESSAGE + "/reactions/{emoji_name}/@me", self._react),
            ("POST", "/interactions/{interaction_id}/{interaction_token}/callback", self._callback),
            ("PATCH", WEBHOOK + "/messages/@original", self._edit_original),
            ("POST", WEBHOOK, self._follow_up),
        ]
        return [web.route(method, PREFIX + route, self._handler(route, action)) for method, route, action in table]

    def _handler(self, route, action):
        async def handle(request):
            call = Call(request.method, route, dict(request.match_info), dict(request.query), *await _body(request))
            self.calls.append(call)
            if failure := next((f for f in self._failures if f[0] == call.method and route.endswith(f[1])), None):
                self._failures.remove(failure)
                return respond({"message": "Failed", "code": 0, "retry_after": 0.05, "global": False}, failure[2])
            try:
                if "token}" not in route:
                    require(request.headers.get("Authorization") == f"Bot {self.discord.token}", "Unauthorized", 401, 0)
                if self.discord.check_spec:
                    limits.check_against_spec(call.method, route, call.body)
                payload = action(call)
            except RefusedError as error:
                raced = error.code == 40060 and self.discord.gateway.standbys
                if (error.status == 400 and not raced) or error.code == 10062:
                    self.faults.append(f"{call.method} {route}: {error}")
                return respond({"message": str(error), "code": error.code}, error.status)
            return web.Response(status=204) if payload is None else respond(payload)

        return handle

    def _application(self, call):
        return {
            "id": self.discord.application_id,
            "name": self.discord.bot.name,
            "description": "",
            "icon": None,
            "bot_public": False,
            "bot_require_code_grant": False,
            "owner": self.discord.owner.payload(),
            "verify_key": "",
            "flags": CONTENT_FLAG if self.discord.message_content else 0,
        }

    def _gateway(self, call):
        limit = {"total": 1000, "remaining": self.identifies_left, "reset_after": 7_200_000, "max_concurrency": 1}
        return {"url": self.discord.gateway_url, "shards": 1, "session_start_limit": limit}

    def _put_commands(self, call):
        for command in call.body:
            limits.check_command(command)
        added = {"application_id": self.discord.application_id, "description": "", "default_member_permissions": None}
        # Discord adds fields of its own, and leaves out options' defaults.
        stored = json.loads(json.dumps(call.body).replace(', "required": false', ""))
        self.discord.commands = [added | command | {"id": snowflake(), "version": snowflake()} for command in stored]
        return self.discord.commands

    def _channel(self, call, needed=0):
        channel = self.discord.channels.get(call.ids["channel_id"])
        require(channel, "Unknown Channel", 404, 10003)
        require(channel.allows(self.discord.bot), "Missing Access", 403, 50001)
        if needed == world.SEND and channel.is_thread:
            needed = world.SEND_IN_THREADS
        require(channel.allows(self.discord.bot, needed), "Missing Permissions", 403, 50013)
        return channel

    def _message(self, call, needed=0):
        message = next((m for m in self._channel(call, needed).messages if m.id == call.ids["message_id"]), None)
        require(message, "Unknown Message", 404, 10008)
        return message

    def _own_message(self, call):
        message = self._message(call)
        require(message.author is self.discord.bot, "Not the author", 403, 50005)
        return message

    def _typing(self, call):
        self._channel(call, world.SEND)

    def _open_dm(self, call):
        user = self.discord.users.get(str(call.body["recipient_id"]))
        require(user, "Invalid Recipient(s)", 400, 50033)
        return self.discord.dm_channel(user).payload(self.discord.bot)

    def _guild(self, call):
        guild = next((guild for guild in self.discord.guilds if guild.id == call.ids["guild_id"]), None)
        require(guild, "Unknown Guild", 404, 10004)
        return guild

    def _guild_payload(self, call):
        return self._guild(call).payload(self.discord.bot)

    def _describe_guild(self, call):
        return {key: self._guild_payload(call)[key] for key in ("id", "name", "owner_id", "roles")}

    def _active_threads(self, call):
        return {"threads": self._guild_payload(call)["threads"], "members": []}

    def _member(self, call):
        guild = self._guild(call)
        user = self.discord.users.get(call.ids["user_id"])
        require(user in guild.members or user is guild.owner, "Unknown Member", 404, 10007)
        return guild.member_payload(user)

    def _thread_member(self, call):
        thread, user = self._channel(call), call.ids["user_id"]
        require(any(member.id == user for member in thread.members), "Unknown Member", 404, 10007)
        return {"id": thread.id, "user_id": user, "join_timestamp": world.now(), "flags": 0}

    def _history(self, call):
        channel, limit = self._channel(call), int(call.query.get("limit", 50))
        require(1 <= limit <= 100, "The limit is 1 to 100")
        require(channel.type != world.FORUM, "Cannot execute action on this channel type", code=50024)
        before = int(call.query.get("before", 1 << 64))
        shown = channel.messages if channel.allows(self.discord.bot, world.HISTORY) else []
        found = itertools.islice((message for message in reversed(shown) if int(message.id) < before), limit)
        return [self.discord.message_payload(message) for message in found]

    def _pins(self, call):
        channel, limit = self._channel(call, world.HISTORY), int(call.query.get("limit", 50))
        require(1 <= limit <= 50, "The limit is 1 to 50")
        require(channel.type != world.FORUM, "Cannot execute action on this channel type", code=50024)
        pinned = [self.discord.message_payload(m) for m in reversed(channel.messages) if m.extra.get("pinned")]
        items = [{"pinned_at": each["timestamp"], "message": each} for each in pinned]
        items = [item for item in items if item["pinned_at"] < call.query.get("before", "~")]
        return {"items": items[:limit], "has_more": len(items) > limit}

    def _archived(self, call):
        parent, limit = self._channel(call, world.HISTORY), int(call.query.get("limit", 50))
        require(2 <= limit <= 100, "The limit is 2 to 100")
        require(parent.type in (world.TEXT, world.FORUM), "Cannot execute action on this channel type", code=50024)
        public = [c for c in parent.guild.channels if c.parent is parent and c.type == world.PUBLIC_THREAD]
        found = [c for c in reversed(public) if c.archived and c.archived_at < call.query.get("before", "~")]
        threads = [thread.payload(self.discord.bot) for thread in found[:limit]]
        return {"threads": threads, "members": [], "has_more": len(found) > limit}

    def _open_post(self, call):
        forum, bot = self._channel(call, world.SEND), self.discord.bot
        require(forum.type == world.FORUM, "Only a forum takes a post")
        limits.check_message(call.body["message"])
        first = self.discord.post(bot, forum, call.body["name"], call.body["message"]["content"])
        return first.channel.payload(bot) | {"message": self.discord.message_payload(first)}

    def _post(self, call):
        channel, body = self._channel(call, world.SEND), call.body
        limits.check_message(body)
        message = Message(channel, self.discord.bot, body["content"], extra={"flags": body.get("flags", 0)})
        message.extra["components"] = body.get("components") or []
        message.pinged = pings(message.content, body.get("allowed_mentions"))
        if reference := body.get("message_reference"):
            require(channel.allows(self.discord.bot, world.HISTORY), "Cannot reply without history", code=160002)
            message.reply_to = next((m for m in channel.messages if m.id == str(reference["message_id"])), None)
            require(message.reply_to or reference.get("fail_if_not_exists") is False, "Unknown message")
            if message.reply_to and body.get("allowed_mentions", {"replied_user": True}).get("replied_user"):
                message.pinged.add(message.reply_to.author.id)
        return self.discord.message_payload(self.discord.publish(message))

    def _edit(self, call):
        message = self._own_message(call)
        limits.check_message(call.body)
        message.pinged |= pings(call.body["content"], call.body.get("allowed_mentions"))
        if "components" in call.body:
            message.extra["components"] = call.body["components"]
        self.discord.edit(message, call.body["content"])
        return self.discord.message_payload(message)

    def _react(self, call):
        self._message(call, world.HISTORY | world.ADD_REACTIONS).reactions.append(call.ids["emoji_name"])

    def _callback(self, call):
        answer = self.discord.interactions[call.ids["interaction_token"]]
        answer.acknowledge(call.body, self.discord.bot)
        return {"interaction": {"id": answer.id, "type": answer.type}}

    def _acknowledged(self, call):
        answer = self.discord.interactions[call.ids["webhook_token"]]
        require(answer.messages, "Unknown Webhook", 404, 10015)
        return answer

    def _edit_original(self, call):
        answer = self._acknowledged(call)
        return self._write(answer, answer.messages[0], call)

    def _follow_up(self, call):
        answer = self._acknowledged(call)
        if answer.answered:
            extra = {"flags": call.body.get("flags", 0)}
            answer.messages.append(Message(answer.channel, self.discord.bot, "", extra=extra))
        return self._write(answer, answer.messages[-1], call)

    def _write(self, answer, message, call):
        answer.write(message, call.body, call.files)
        message.pinged |= pings(answer.text, call.body.get("allowed_mentions"))
        return self.discord.message_payload(message)


async def _body(request):
    if request.content_type != "multipart/form-data":
        return (await request.json() if request.can_read_body else None), {}
    form = await request.post()
    files = {}
    for part in form.values():
        if isinstance(part, web.FileField):
            with part.file:
                files[part.filename] = part.file.read()
    return json.loads(form["payload_json"]), files
