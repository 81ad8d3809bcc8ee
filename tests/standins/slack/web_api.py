"""The Web API's methods, response addresses and files."""

import json
import secrets
import time
from collections import Counter

from aiohttp import web

from tests.standins.slack import limits
from tests.standins.slack.limits import RefusalError, require
from tests.standins.slack.socket_mode import SocketMode
from tests.standins.slack.state import BOT_ID, BOT_USER, TEAM, Shown

SCOPES = {
    "agents": "assistant:write",
    "chat": "chat:write",
    "conversations.join": "channels:join",
    "conversations.open": "im:write",
    "files": "files:write",
    "files.info": "files:read",
    "files.list": "files:read",
    "pins": "pins:read",
    "reactions": "reactions:write",
    "usergroups": "usergroups:read",
    "users.info": "users:read",
    "users.list": "users:read",
}
TYPES = {"public_channel": "channel", "private_channel": "group", "mpim": "mpim", "im": "im"}
WRITES = ("agents.", "chat.", "views.", "reactions.", "conversations.join", "conversations.open")


def _within(messages, arguments):
    return [m for m in messages if arguments.get("oldest", "") < m["ts"] < arguments.get("latest", "~")]


class WebApi(SocketMode):
    def __init__(self):
        super().__init__()
        self.bot_token, self.app_token = (f"{kind}-{secrets.token_hex(8)}" for kind in ("xoxb", "xapp"))
        self.page_items = 200
        self.failing: dict[str, str] = {}  # The error with which a method fails.
        self.rate_limited: Counter[str] = Counter()  # How many of a method's next calls get a 429.
        self.tiers: limits.Tiers | None = None  # Enforced once it is set.
        self._responses: dict[str, dict] = {}
        self._upload_names: dict[str, str] = {}

    def count(self, method):
        return sum(name == method for name, _ in self.calls)

    def new_response_url(self, user, channel):
        key = self.new_id("response")
        self._responses[key] = {"user": user, "channel": channel, "uses": 0, "time": time.monotonic()}
        return f"{self.url}/response/{key}"

    def expire_response_urls(self):
        for response in self._responses.values():
            response["time"] -= limits.RESPONSE_SECONDS

    async def _serve_method(self, request):
        method = request.match_info["method"]
        is_json = request.content_type == "application/json"
        body = await request.json() if is_json else await request.post()
        # Only the methods that write read JSON.
        arguments = {**request.query, **(body if method.startswith(WRITES) or not is_json else {})}
        self.calls.append((method, arguments))
        if self.rate_limited[method] > 0:
            self.rate_limited[method] -= 1
            return web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": "0"})
        if self.tiers and (seconds := self.tiers.wait_for(method, arguments.get("channel"))):
            self.notify()
            headers = {"Retry-After": str(seconds)}
            return web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers=headers)
        try:
            self._authorise(method, request.headers.get("Authorization", "").removeprefix("Bearer "))
            answer = {"ok": True, **getattr(self, "_" + method.replace(".", "_").lower())(arguments)}
        except RefusalError as refusal:
            answer = self._refused(method, refusal)
        self.notify()
        return web.json_response(answer, headers={"x-oauth-scopes": ",".join(sorted(self.scopes))})

    async def _serve_response(self, request):
        response, message = self._responses[request.match_info["key"]], await request.json()
        response["uses"] += 1
        if response["uses"] > limits.RESPONSE_USES or time.monotonic() - response["time"] >= limits.RESPONSE_SECONDS:
            return web.Response(status=404, text="used_url")
        try:
            limits.check_message(message)
            require(message.get("response_type") != "in_channel", "in_channel", "an answer that everyone sees")
        except RefusalError as refusal:
            return web.json_response(self._refused("response_url", refusal), status=400)
        self.shown.append(Shown("ephemeral", response["user"], message, response["channel"]))
        self.notify()
        return web.Response(text="ok")

    async def _serve_file(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.bot_token}" or "files:read" not in self.scopes:
            raise web.HTTPFound("/signin")
        if request.match_info["file"] not in self.file_data:
            raise web.HTTPNotFound
        return web.Response(body=self.file_data[request.match_info["file"]])

    async def _serve_upload(self, request):
        self.file_data[request.match_info["file"]] = await request.read()
        return web.Response(text="OK")

    def _refused(self, method, refusal):
        if refusal.violation:
            self.violations.append(f"{method}: {refusal.violation}")
        return {"ok": False, "error": refusal.code, **refusal.extra}

    def _authorise(self, method, token):
        if token != (self.app_token if method == "apps.connections.open" else self.bot_token):
            raise RefusalError(
                "not_allowed_token_type" if token in (self.app_token, self.bot_token) else "invalid_auth"
            )
        if method in self.failing:
            raise RefusalError(self.failing[method])
        require(hasattr(self, "_" + method.replace(".", "_").lower()), "unknown_method", "an unknown method")
        self._need(SCOPES.get(method) or SCOPES.get(method.partition(".")[0]))

    def _need(self, scope):
        if scope and scope not in self.scopes:
            raise RefusalError("missing_scope", needed=scope)

    def _conversation(self, channel, verb="", *, joined=True):
        conversation = self.conversations.get(channel)
        if not conversation or (conversation.kind != "channel" and BOT_USER not in conversation.members):
            raise RefusalError("channel_not_found")
        self._need(verb and f"{conversation.scope}:{verb}")
        if joined and BOT_USER not in conversation.members:
            raise RefusalError("not_in_channel")
        return conversation

    def _message(self, channel, ts):
        if ts not in (messages := self._conversation(channel).messages):
            raise RefusalError("message_not_found")
        return messages[ts]

    def _page(self, key, items, arguments):
        start = int(arguments.get("cursor") or 0)
        end = start + min(int(arguments.get("limit", 100)), self.page_items)
        return {key: items[start:end], "response_metadata": {"next_cursor": str(end) if end < len(items) else ""}}

    def emit_message(self, channel, message, **options):
        event = {**message, "channel": channel, "channel_type": self.conversations[channel].kind}
        return self.emit({"type": "message", "ts": self.new_ts(), **event}, **options)

    def _auth_test(self, _):
        url = "https://stand-in.slack.example/"
        return {"team_id": TEAM, "user_id": BOT_USER, "bot_id": BOT_ID, "user": "mnemobot", "url": url}

    def _apps_connections_open(self, _):
        return {"url": self.new_socket_url()}

    def _users_info(self, arguments):
        if arguments["user"] not in self.users:
            raise RefusalError("user_not_found")
        return {"user": self.users[arguments["user"]]}

    def _users_list(self, arguments):
        return self._page("members", [user for user in self.users.values() if user["team_id"] == TEAM], arguments)

    def _usergroups_list(self, _):
        return {"usergroups": list(self.groups.values())}

    def _users_conversations(self, arguments):
        kinds = {TYPES[name] for name in arguments.get("types", "public_channel").split(",")}
        user = arguments.get("user", BOT_USER)
        found = [c for c in self.conversations.values() if c.kind in kinds and user in c.members]
        seen = [c for c in found if c.kind == "channel" or BOT_USER in c.members]
        return self._page(
            "channels", [self._conversation(c.id, "read", joined=False).payload() for c in seen], arguments
        )

    def _conversations_info(self, arguments):
        conversation = self._conversation(arguments["channel"], "read", joined=False)
        count = {"num_members": len(conversation.members)} if arguments.get("include_num_members") else {}
        return {"channel": conversation.payload() | count}

    def _files_info(self, arguments):
        if arguments["file"] not in self.files:
            raise RefusalError("file_not_found")
        if arguments["file"] not in self.file_data:
            raise RefusalError("file_deleted")
        return {"file": self.files[arguments["file"]]}

    def _files_list(self, arguments):
        channel, count, page = (
            self._conversation(arguments["channel"]).id,
            int(arguments["count"]),
            int(arguments["page"]),
        )
        require(arguments["types"] == "canvas", "unknown_type", "a type of file that is not served")
        found = [f for f in self.files.values() if f.get("filetype") == "quip" and channel in f.get("channels", ())]
        return {
            "files": found[(page - 1) * count :][:count],
            "paging": {"page": page, "pages": -(-len(found) // count)},
        }

    def _pins_list(self, arguments):
        messages = self._conversation(arguments["channel"]).messages.values()
        return {"items": [{"type": "message", "message": m} for m in messages if m.get("pinned_to")]}

    def _conversations_members(self, arguments):
        members = self._conversation(arguments["channel"], "read", joined=False).members
        return self._page("members", sorted(members), arguments)

    def _conversations_join(self, arguments):
        conversation = self._conversation(arguments["channel"], joined=False)
        if conversation.kind != "channel":
            raise RefusalError("method_not_supported_for_channel_type")
        conversation.members.add(BOT_USER)
        self.emit({"type": "member_joined_channel", "channel": conversation.id, "user": BOT_USER})
        return {"channel": conversation.payload()}

    def _conversations_open(self, arguments):
        return {"channel": {"id": self.dm_of(arguments["users"])}}

    def _conversations_history(self, arguments):
        messages = self._conversation(arguments["channel"], "history").messages.values()
        top = [m for m in messages if m.get("thread_ts", m["ts"]) == m["ts"] or m.get("subtype") == "thread_broadcast"]
        return self._page("messages", _within(top[::-1], arguments), arguments)

    def _conversations_replies(self, arguments):
        messages, root = self._conversation(arguments["channel"], "history").messages, arguments["ts"]
        if root not in messages:
            raise RefusalError("thread_not_found")
        replies = [m for m in messages.values() if m.get("thread_ts") == root and m["ts"] != root]
        return self._page("messages", [messages[root], *_within(replies, arguments)], arguments)

    def _chat_postmessage(self, arguments):
        channel = self._conversation(arguments["channel"]).id
        limits.check_message(arguments)
        content = {key: arguments.get(key) for key in ("text", "blocks", "thread_ts")}
        message = self.store(channel, {"user": BOT_USER, "bot_id": BOT_ID, **content})
        self.emit_message(channel, message)
        return {"channel": channel, "ts": message["ts"], "message": message}

    def _chat_update(self, arguments):
        message = self._message(arguments["channel"], arguments["ts"])
        limits.check_message(arguments)
        require(len(arguments["text"].encode()) <= limits.MAX_UPDATE_BYTES, "msg_too_long", "an edit over 4,000")
        require(message.get("user") == BOT_USER, "cant_update_message", "an edit of another's message")
        content = {"text": arguments["text"]} | ({"blocks": arguments["blocks"]} if "blocks" in arguments else {})
        self.change(arguments["channel"], arguments["ts"], **content)
        return {"ts": message["ts"]}

    def _chat_delete(self, arguments):
        message = self._message(arguments["channel"], arguments["ts"])
        require(message.get("user") == BOT_USER, "cant_delete_message", "a delete of another's message")
        self.delete(arguments["channel"], arguments["ts"])
        return {}

    def change(self, channel, ts, **changes):
        """Change any field of a message."""
        message = self.conversations[channel].messages[ts]
        previous = dict(message)
        message.update(changes)
        change = {"subtype": "message_changed", "hidden": True, "message": message, "previous_message": previous}
        return self.emit_message(channel, change)

    def delete(self, channel, ts):
        """Delete a message. One that has replies leaves a tombstone."""
        messages = self.conversations[channel].messages
        if messages[ts].get("reply_count"):
            return self.change(channel, ts, subtype="tombstone", text="This message was deleted.", user="USLACKBOT")
        if root := messages.get(messages[ts].get("thread_ts")):
            others = [other for other, m in messages.items() if m.get("thread_ts") == root["ts"] and other != ts]
            root.update(reply_count=len(others) - 1, latest_reply=others[-1] if len(others) > 1 else None)
        deletion = {
            "subtype": "message_deleted",
            "hidden": True,
            "deleted_ts": ts,
            "previous_message": messages.pop(ts),
        }
        return self.emit_message(channel, deletion)

    def _chat_postephemeral(self, arguments):
        if arguments["user"] not in self._conversation(arguments["channel"]).members:
            raise RefusalError("user_not_in_channel")
        limits.check_message(arguments)
        self.shown.append(Shown("ephemeral", arguments["user"], arguments, arguments["channel"]))
        return {"message_ts": self.new_ts()}

    def _agents_sessions_setstatus(self, arguments):
        if "agent_view" not in self.manifest["features"]:
            raise RefusalError("feature_disabled")
        known = arguments["status"] in ("processing", "active", "suspended", "closed")
        require(known, "invalid_arguments", "an unknown status")
        self._message(arguments["channel_id"], arguments["thread_ts"])
        return {}

    def _reactions_add(self, arguments):
        reaction = (arguments["channel"], arguments["timestamp"], arguments["name"])
        self._message(*reaction[:2])
        if reaction in self.reactions:
            raise RefusalError("already_reacted")
        self.reactions.add(reaction)
        return {}

    def _reactions_remove(self, arguments):
        reaction = (arguments["channel"], arguments["timestamp"], arguments["name"])
        if reaction not in self.reactions:
            raise RefusalError("no_reaction")
        self.reactions.remove(reaction)
        return {}

    def _views_open(self, arguments):
        require(arguments["trigger_id"] in self._triggers, "invalid_trigger_id", "an unknown or used trigger id")
        user, issued = self._triggers.pop(arguments["trigger_id"])
        if time.monotonic() - issued > self.ack_seconds:
            raise RefusalError("expired_trigger_id")
        limits.check_view(arguments["view"])
        self.shown.append(Shown("modal", user, arguments["view"]))
        return {}

    def _views_publish(self, arguments):
        limits.check_view(arguments["view"])
        self.shown.append(Shown("home", arguments["user_id"], arguments["view"]))
        return {}

    def _files_getuploadurlexternal(self, arguments):
        require(int(arguments["length"]) > 0, "invalid_arguments", "an empty file")
        self._upload_names[file := self.new_id("F")] = arguments["filename"]
        return {"file_id": file, "upload_url": f"{self.url}/upload/{file}"}

    def _files_completeuploadexternal(self, arguments):
        channel, files = self._conversation(arguments["channel_id"]).id, json.loads(arguments["files"])
        for file in files:
            name, data = self._upload_names[file["id"]], self.file_data[file["id"]]
            self.uploads.append({"channel": channel, "name": name, "data": data})
        return {"files": files}
