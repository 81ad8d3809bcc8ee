"""The server, and what its users do."""

import mimetypes

from aiohttp import web

from tests.standins.slack.state import APP_ID, BOT_USER, OTHER_TEAM, TEAM, Conversation, filled
from tests.standins.slack.web_api import WebApi


class SlackServer(WebApi):
    """Use it in `async with`, and give the bot `api_url` and the tokens, or `environment`.

    Text is in Slack's markup. Whatever sends an event can be awaited for the bot's acknowledgement.
    """

    async def __aenter__(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_route("*", "/api/{method}", self._serve_method)
        app.router.add_get("/socket/{ticket}", self._serve_socket)
        app.router.add_post("/response/{key}", self._serve_response)
        app.router.add_get("/files/{file}", self._serve_file)
        app.router.add_post("/upload/{file}", self._serve_upload)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._close_socket()
        await self._runner.cleanup()

    @property
    def api_url(self):
        return f"{self.url}/api/"

    @property
    def environment(self):
        tokens = {"SLACK_BOT_TOKEN": self.bot_token, "SLACK_APP_TOKEN": self.app_token}
        return {**tokens, "MNEMOBOT_SLACK_API_URL": self.api_url}

    # Building a workspace, silently.

    def add_user(self, name, *, admin=False, guest=False, stranger=False, bot=False, **fields):
        user = self.new_id("U")
        standing = {"is_admin": admin, "is_restricted": guest, "is_stranger": stranger, "is_bot": bot}
        names = {"name": name.lower(), "profile": {"display_name": name, "real_name": name}}
        self.users[user] = {"id": user, "team_id": OTHER_TEAM if stranger else TEAM, **names, **standing, **fields}
        return user

    def add_channel(self, name, *members, kind="channel", bot=True, **sharing):
        """Add a public "channel", a private "group", an "mpim", or an "im" that is not the bot's."""
        channel = self.new_id("D" if kind == "im" else "C")
        present = {*members, BOT_USER} if bot else set(members)
        self.conversations[channel] = Conversation(channel, name, kind, present, **sharing)
        return channel

    def add_group(self, handle, *users):
        group = self.new_id("S")
        self.groups[group] = {"id": group, "handle": handle, "users": list(users)}
        return group

    def add_file(self, name, data, **fields):
        """Return a file to pass to `say` in `files`."""
        self.file_data[file := self.new_id("F")] = data
        described = {"id": file, "name": name, "size": len(data), "mimetype": mimetypes.guess_type(name)[0]}
        self.files[file] = {**described, "url_private_download": f"{self.url}/files/{file}", **fields}
        return self.files[file]

    # Talking.

    async def say(self, channel, user, text, *, thread=None, **fields):
        """Post a message, wait until the bot has acknowledged each copy of it, and return its id."""
        subtype = "file_share" if "files" in fields else None
        message = self.store(channel, {"user": user, "text": text, "thread_ts": thread, "subtype": subtype, **fields})
        conversation = self.conversations[channel]
        copies = [self.emit_message(channel, message)] if BOT_USER in conversation.members else []
        if copies and f"<@{BOT_USER}>" in text and conversation.kind != "im" and "app_mentions:read" in self.scopes:
            copies.append(self.emit_mention(channel, message))
        for copy in copies:
            await copy
        return message["ts"]

    async def mention(self, channel, user, text, **options):
        return await self.say(channel, user, f"<@{BOT_USER}> {text}", **options)

    async def dm(self, user, text, **options):
        return await self.say(self.dm_of(user), user, text, **options)

    def emit_mention(self, channel, message, **options):
        return self.emit({**message, "type": "app_mention", "channel": channel}, **options)

    def edit(self, channel, ts, text):
        return self.change(channel, ts, text=text, edited={"ts": self.new_ts()})

    def pin(self, channel, ts, *, on=True):
        message = self.conversations[channel].messages[ts]
        message["pinned_to"] = [channel] * on
        item = {"type": "message", "channel": channel, "message": message}
        return self.emit({"type": "pin_added" if on else "pin_removed", "channel_id": channel, "item": item})

    def delete_file(self, file):
        del self.file_data[file["id"]]
        return self.emit({"type": "file_deleted", "file_id": file["id"]})

    def posts(self, channel, *, thread=None):
        """The bot's messages in a conversation or, given `thread`, in that thread; "" is the top level."""
        own = [m for m in self.conversations[channel].messages.values() if m.get("user") == BOT_USER]
        return [m for m in own if thread is None or m.get("thread_ts", "") == thread]

    async def wait_for_post(self, channel, containing="", *, thread=None):
        found = await self.wait_for(lambda: [m for m in self.posts(channel, thread=thread) if containing in m["text"]])
        return found[-1]

    async def wait_for_answer(self, channel, ts):
        """Wait until the bot has worked on a message and is done, and return its posts since then."""
        done = ("reactions.remove", {"channel": channel, "timestamp": ts, "name": "eyes"})

        def since():
            return [post for post in self.posts(channel) if post["ts"] > ts]

        def session_is_idle():
            calls = (sent for name, sent in reversed(self.calls) if name == "agents.sessions.setStatus")
            return next((sent["status"] for sent in calls if sent["channel_id"] == channel), "") == "active"

        await self.wait_for(lambda: done in self.calls or (since() and session_is_idle()))
        return since()

    # Changing the workspace.

    def invite(self, channel, user=BOT_USER):
        self.conversations[channel].members.add(user)
        return self.emit({"type": "member_joined_channel", "channel": channel, "user": user})

    def remove(self, channel, user=BOT_USER):
        self.conversations[channel].members.remove(user)
        kind = f"{self.conversations[channel].kind}_left" if user == BOT_USER else "member_left_channel"
        return self.emit({"type": kind, "channel": channel} | ({} if user == BOT_USER else {"user": user}))

    def change_user(self, user, **fields):
        self.users[user].update(fields)
        return self.emit({"type": "user_change", "user": self.users[user]})

    def set_group(self, group, *users):
        self.groups[group]["users"] = list(users)
        return self.emit({"type": "subteam_members_changed", "subteam_id": group})

    def rename(self, channel, name):
        conversation = self.conversations[channel]
        conversation.name = name
        return self.emit({"type": f"{conversation.kind}_rename", "channel": {"id": channel, "name": name}})

    def make_private(self, channel):
        self.conversations[channel].kind = "group"
        return self.emit_message(channel, {"subtype": "channel_convert_to_private", "text": "made this private"})

    def share(self, channel):
        self.conversations[channel].shared = True
        return self.emit({"type": "channel_shared", "channel": channel, "connected_team_id": OTHER_TEAM})

    def renumber(self, channel, new):
        self.conversations[new] = self.conversations.pop(channel)
        self.conversations[new].id = new
        return self.emit({"type": "channel_id_changed", "old_channel_id": channel, "new_channel_id": new})

    def delete_channel(self, channel):
        return self.emit({"type": f"{self.conversations.pop(channel).kind}_deleted", "channel": channel})

    # Interacting. Each returns the next thing that the user is shown.

    async def slash(self, channel, user, line):
        command, _, text = line.partition(" ")
        assert command in [known["command"] for known in self.manifest["features"]["slash_commands"]]
        payload = {"command": command, "text": text, "team_id": TEAM, "user_id": user, "channel_id": channel}
        payload |= {"response_url": self.new_response_url(user, channel), "trigger_id": self.new_trigger(user)}
        return await self._next_shown(user, self.send("slash_commands", payload))

    async def press(self, shown, label, *, by=None):
        """Press the first button whose label begins so."""
        user = by or shown.user
        buttons = [button for button in shown.buttons if button["text"]["text"].startswith(label)]
        assert buttons, f"no {label!r} among {shown.labels} under {shown.text!r}"
        payload = {"actions": [{**buttons[0], "block_id": "b"}], "container": {"type": "view"}, "view": shown.body}
        if shown.channel:
            container = {"type": "message", "is_ephemeral": True, "channel_id": shown.channel}
            thread = {"thread_ts": shown.body["thread_ts"]} if "thread_ts" in shown.body else {}
            url = self.new_response_url(user, shown.channel)
            payload = {"actions": payload["actions"], "container": container | thread, "response_url": url}
        return await self._interact("block_actions", user, payload)

    async def press_post(self, channel, user, post, label):
        """Press a button under one of the bot's public posts."""
        buttons = [b for block in post.get("blocks") or () if block["type"] == "actions" for b in block["elements"]]
        button = next(button for button in buttons if button["text"]["text"].startswith(label))
        container = {"type": "message", "is_ephemeral": False, "channel_id": channel, "message_ts": post["ts"]}
        payload = {"actions": [{**button, "block_id": "b"}], "container": container, "message": post}
        return await self._interact(
            "block_actions", user, payload | {"response_url": self.new_response_url(user, channel)}
        )

    async def enter(self, home, text):
        """Type into the home tab's box, and press Enter."""
        [box] = [block for block in home.body["blocks"] if block.get("dispatch_action")]
        ids = {"block_id": box["block_id"], "action_id": box["element"]["action_id"]}
        typed = {"type": "plain_text_input", "value": text, **ids}
        payload = {"actions": [typed], "container": {"type": "view"}, "view": home.body}
        return await self._interact("block_actions", home.user, payload)

    async def submit(self, modal, **values):
        typed = modal.fields | values
        assert typed.keys() == modal.fields.keys(), f"the modal has only {list(modal.fields)}"
        state = {
            block["block_id"]: {block["element"]["action_id"]: filled(block["element"], typed[block["block_id"]])}
            for block in modal.body["blocks"]
        }
        return await self._interact("view_submission", modal.user, {"view": {**modal.body, "state": {"values": state}}})

    async def shortcut(self, channel, user, ts, label):
        [callback] = [s["callback_id"] for s in self.manifest["features"]["shortcuts"] if s["name"] == label]
        payload = {
            "callback_id": callback,
            "channel": {"id": channel},
            "message": self.conversations[channel].messages[ts],
        }
        return await self._interact(
            "message_action", user, payload | {"response_url": self.new_response_url(user, channel)}
        )

    async def open_home(self, user):
        event = {"type": "app_home_opened", "user": user, "channel": self.dm_of(user), "tab": "home"}
        return await self._next_shown(user, self.emit(event))

    async def _interact(self, kind, user, payload):
        common = {"type": kind, "api_app_id": APP_ID, "team": {"id": TEAM}, "user": {"id": user, "team_id": TEAM}}
        envelope = self.send("interactive", {**common, "trigger_id": self.new_trigger(user), **payload})
        return await self._next_shown(user, envelope)

    async def _next_shown(self, user, envelope):
        seen = len(self.shown)
        await envelope
        return await self.wait_for(lambda: next((shown for shown in self.shown[seen:] if shown.user == user), None))
