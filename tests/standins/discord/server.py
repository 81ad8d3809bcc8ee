"""The stand-in itself, and all that a test can make its people do."""

import asyncio
import mimetypes
import re
import secrets
from contextlib import contextmanager

from aiohttp import web

from tests.standins.discord import interactions, world
from tests.standins.discord.gateway import DM_MESSAGES, GUILD_MESSAGES, MESSAGE_CONTENT, Gateway
from tests.standins.discord.interactions import Answer, command_data
from tests.standins.discord.rest import PREFIX, Rest
from tests.standins.discord.world import Channel, Guild, Message, Role, User, snowflake

WAIT_SECONDS = 60
FILE_LIMIT_BYTES = 10 * 2**20
SHARD_PERIOD = 60


class DiscordServer:
    """Starts with one server, `guild`, that has one public channel, `general`. Leaving it fails on any fault.

    Checking requests against the OpenAPI specification costs milliseconds each, so a benchmark turns it off.
    """

    def __init__(self, *, message_content=True, check_spec=True):
        self.message_content, self.check_spec = message_content, check_spec
        self.token = secrets.token_urlsafe(24)
        self.application_id = snowflake()
        self.bot, self.owner = User("mnemobot", bot=True), User("Owner")
        self.users = {user.id: user for user in (self.bot, self.owner)}
        self.guilds, self.commands = [], []
        self.channels, self.interactions, self._files = {}, {}, {}
        self.gateway, self.rest = Gateway(self), Rest(self)
        self.guild = self.add_guild()
        self.bot_role = self.guild.members[self.bot][0]
        self.general = self.channel("general")

    async def __aenter__(self):
        app = web.Application(client_max_size=25 * 2**20)
        app.add_routes([web.get("/gateway/", self.gateway.serve), web.get("/files/{id}", self._file)])
        app.add_routes(self.rest.routes())
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self._address = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.api_url, self.gateway_url = f"http://{self._address}{PREFIX}", f"ws://{self._address}/gateway/"
        self.env = {
            "DISCORD_TOKEN": self.token,
            "MNEMOBOT_DISCORD_API_URL": self.api_url,
            "MNEMOBOT_DISCORD_GATEWAY_URL": self.gateway_url,
        }
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()
        assert not self.rest.faults, self.rest.faults

    async def _file(self, request):
        data = self._files[request.match_info["id"]]
        return web.Response(body=data, status=200 if data else 404)

    # Waiting

    async def wait_for(self, condition, seconds=WAIT_SECONDS):
        """Return the first true value of `condition()`."""
        async with asyncio.timeout(seconds):
            while not (value := condition()):
                assert not self.rest.faults, self.rest.faults
                await asyncio.sleep(0.005)
        return value

    async def wait_until_connected(self, shards=1):
        await self.wait_for(lambda: self.gateway.connected >= shards)

    def posts(self, channel):
        return [message for message in channel.messages if message.author is self.bot]

    async def wait_for_post(self, channel, containing="", *, after=None, seconds=WAIT_SECONDS):
        """Return the bot's first post that has some text, later than the message `after`."""

        def found():
            later = [post for post in self.posts(channel) if after is None or int(post.id) > int(after.id)]
            return next((post for post in later if containing in post.content), None)

        return await self.wait_for(found, seconds)

    # Servers

    def guild_id(self, shard):
        """Return a new id that falls to this shard, of any number up to six."""
        serial = int(snowflake())
        return str(serial + ((shard - (serial >> 22)) % SHARD_PERIOD << 22))

    def add_guild(self, shard=0):
        role = Role(self.bot.name, bot=self.bot)
        return self.join(Guild(self.owner, self.guild_id(shard), roles=[role], members={self.bot: [role]}))

    def join(self, guild):
        self.guilds.append(guild)
        self.channels |= {channel.id: channel for channel in guild.channels}
        self.gateway.dispatch("GUILD_CREATE", guild.payload(self.bot))
        return guild

    def invite(self, guild):
        """Add the bot, now, to a server that it is not in."""
        guild.joined_at = world.now()
        return self.join(guild)

    def remove_bot(self, guild):
        self.guilds.remove(guild)
        self.gateway.dispatch("GUILD_DELETE", {"id": guild.id})

    def set_available(self, guild, available):
        guild.available = available
        payload = guild.payload(self.bot) if available else {"id": guild.id}
        self.gateway.dispatch("GUILD_CREATE" if available else "GUILD_DELETE", payload | {"unavailable": not available})

    def role(self, name, permissions=0):
        self.guild.roles.append(role := Role(name, permissions))
        self.gateway.dispatch("GUILD_ROLE_CREATE", {"guild_id": self.guild.id, "role": role.payload()})
        return role

    def set_permissions(self, role, permissions):
        guild = next(guild for guild in self.guilds if role in guild.roles)
        with self._telling_of_access(guild):
            role.permissions = permissions
            self.gateway.dispatch("GUILD_ROLE_UPDATE", {"guild_id": guild.id, "role": role.payload()})

    def set_bot_roles(self, guild, roles):
        with self._telling_of_access(guild):
            guild.members[self.bot] = roles
            self.gateway.dispatch("GUILD_MEMBER_UPDATE", guild.member_payload(self.bot) | {"guild_id": guild.id})

    @contextmanager
    def _telling_of_access(self, guild):
        """Send the channels that come into or go out of the bot's sight, and the threads of the former."""
        before = {channel: channel.allows(self.bot) for channel in guild.channels if not channel.is_thread}
        yield
        for channel in (channel for channel, seen in before.items() if channel.allows(self.bot) != seen):
            self.gateway.dispatch("CHANNEL_UPDATE", channel.payload(self.bot))
            if threads := [t for t in guild.payload(self.bot)["threads"] if t["parent_id"] == channel.id]:
                sync = {"guild_id": guild.id, "channel_ids": [channel.id], "threads": threads, "members": []}
                self.gateway.dispatch("THREAD_LIST_SYNC", sync)

    def user(self, name, *roles, admin=False, bot=False):
        user = User(name, bot)
        self.users[user.id] = user
        self.guild.members[user] = [*roles, *([self.role("Admin", world.MANAGE_GUILD)] if admin else [])]
        return user

    def channel(self, name, *, only=None, guild=None, **details):
        """Create a channel; with `only`, one that just those roles and users, and the bot, can see."""
        channel = Channel(name, guild or self.guild, **details)
        channel.overwrites |= self._overwrites(channel, only)
        return self._add(channel, "CHANNEL_CREATE")

    def restrict(self, channel, only, *, bot=True):
        self.update(channel, overwrites=self._overwrites(channel, only, bot))

    def _overwrites(self, channel, only, bot=True):
        allowed = dict.fromkeys([*(only or ()), *([self.bot] if bot else [])], (world.VIEW, 0))
        return {} if only is None else {channel.guild.everyone: (0, world.VIEW)} | allowed

    def thread(self, parent, name="thread", *, starter=None, members=None, archived=False):
        """Create a thread; with `members`, a private one of them and the bot."""
        kind = world.PUBLIC_THREAD if members is None else world.PRIVATE_THREAD
        thread = Channel(name, parent.guild, kind, parent, members=[*(members or ()), self.bot], archived=archived)
        thread.id = starter.id if starter else thread.id
        return self._add(thread, None if archived else "THREAD_CREATE")

    def post(self, user, forum, title, text, *, tags=(), files=None, **extra):
        """Open a post in a forum, and return its first message, which has the id of its thread."""
        applied = {tag: name for tag, name in forum.tags.items() if name in tags}
        thread = Channel(title, forum.guild, world.PUBLIC_THREAD, forum, tags=applied, owner=user)
        self._add(thread, "THREAD_CREATE")
        extra["attachments"] = [self.attachment(name, data) for name, data in (files or {}).items()]
        return self.publish(Message(thread, user, text, None, self._mentioned(text), extra, thread.id))

    def _add(self, channel, event):
        self.channels[channel.id] = channel
        channel.guild.channels.append(channel)
        if event:
            self.gateway.dispatch(event, channel.payload(self.bot))
        return channel

    def update(self, channel, **changes):
        with self._telling_of_access(channel.guild):
            vars(channel).update(changes)
            self.gateway.dispatch("THREAD_UPDATE" if channel.is_thread else "CHANNEL_UPDATE", channel.payload(self.bot))

    def delete_channel(self, channel):
        channel.guild.channels.remove(self.channels.pop(channel.id))
        self.gateway.dispatch("THREAD_DELETE" if channel.is_thread else "CHANNEL_DELETE", channel.payload(self.bot))

    def dm_channel(self, user):
        found = next((c for c in self.channels.values() if c.guild is None and user in c.members), None)
        channel = found or Channel("", None, world.DM, members=[user, self.bot])
        return self.channels.setdefault(channel.id, channel)

    # Messages

    def say(self, user, channel, text, *, reply_to=None, ping=True, files=None, **extra):
        """Post a message. Users, roles and channels become mentions in an f-string; `extra` joins the payload.

        `files` maps names to bytes. An empty file cannot be downloaded.
        """
        mentions = self._mentioned(text) + ([reply_to.author] if reply_to and ping else [])
        extra.setdefault("attachments", [self.attachment(name, data) for name, data in (files or {}).items()])
        return self.publish(Message(channel, user, text, reply_to, mentions, extra))

    def mention(self, user, channel, text, **details):
        return self.say(user, channel, f"{self.bot} {text}", **details)

    def dm(self, user, text, **details):
        return self.say(user, self.dm_channel(user), text, **details)

    def forward(self, user, channel, text="", **fields):
        """Forward a message from elsewhere. `fields` join its snapshot."""
        blank = {"type": 0, "embeds": [], "attachments": [], "timestamp": world.now(), "edited_timestamp": None}
        snapshots = [{"message": blank | {"content": text} | fields}]
        reference = {"type": 1, "message_id": "1", "channel_id": self.general.id}
        return self.say(user, channel, "", message_snapshots=snapshots, message_reference=reference)

    def webhook(self, webhook_id, name, channel, text, **details):
        return self.say(User(name, bot=True, id=webhook_id), channel, text, webhook_id=webhook_id, **details)

    def publish(self, message):
        message.channel.messages.append(message)
        self.notify("MESSAGE_CREATE", message)
        return message

    def edit(self, message, text):
        message.versions.append(message.content)
        message.content, message.mentions = text, self._mentioned(text)
        message.extra["edited_timestamp"] = world.now()
        self.notify("MESSAGE_UPDATE", message)

    def amend(self, message, **fields):
        """Change a message without marking it as edited, as a preview or a pin does."""
        message.extra |= fields
        self.notify("MESSAGE_UPDATE", message)

    def delete(self, *messages):
        channel, ids = messages[0].channel, [message.id for message in messages]
        channel.messages = [message for message in channel.messages if message not in messages]
        event = ("MESSAGE_DELETE_BULK", {"ids": ids}) if len(ids) > 1 else ("MESSAGE_DELETE", {"id": ids[0]})
        self._dispatch_in(channel, *event)

    def notify(self, event, message):
        payload, guild = self.message_payload(message), message.channel.guild
        if guild and "webhook_id" not in payload:
            payload["member"] = guild.member_payload(message.author)
        self._dispatch_in(message.channel, event, payload)

    def message_payload(self, message):
        return message.payload(self.bot, content_intent=self.gateway.intents & MESSAGE_CONTENT)

    def _dispatch_in(self, channel, event, payload):
        if channel.allows(self.bot) and (channel.guild is None or channel.guild.available):
            self.gateway.dispatch(event, payload | channel.ids, GUILD_MESSAGES if channel.guild else DM_MESSAGES)

    def _mentioned(self, text):
        return [self.users[user] for user in dict.fromkeys(re.findall(r"<@!?(\d+)>", text)) if user in self.users]

    def attachment(self, name, data):
        self._files[file := snowflake()] = data
        url = f"http://{self._address}/files/{file}"
        kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
        return {"id": file, "filename": name, "size": len(data), "url": url, "proxy_url": url, "content_type": kind}

    # Interactions, each of which returns an Answer

    async def slash(self, user, channel, command, /, **options):
        return await self._interact(interactions.COMMAND, user, channel, command_data(self.commands, command, options))

    async def complete(self, user, channel, command, focused, /, **options):
        data = command_data(self.commands, command, {focused: ""} | options, focused)
        return await self._interact(interactions.AUTOCOMPLETE, user, channel, data)

    async def menu(self, user, message, label):
        command = next(command for command in self.commands if command["name"] == label)
        resolved = {"messages": {message.id: message.payload(self.bot, content_intent=True)}}
        data = {"id": command["id"], "type": 3, "name": label, "target_id": message.id, "resolved": resolved}
        return await self._interact(interactions.COMMAND, user, message.channel, data)

    async def press(self, answer, label):
        """Press the first button whose label starts with `label`."""
        actions = [action for name, action in answer.buttons.items() if name.startswith(label)]
        assert actions, f"No button {label!r} among {list(answer.buttons)} under {answer.text!r}"
        return await self.press_id(answer, actions[0])

    async def press_post(self, user, post, label):
        """Press a button under one of the bot's public posts."""
        return await self.press(Answer(interactions.COMPONENT, user, post.channel, messages=[post]), label)

    async def press_id(self, answer, custom_id):
        data = {"custom_id": custom_id, "component_type": 2}
        return await self._interact(interactions.COMPONENT, answer.user, answer.channel, data, answer.messages[-1])

    async def submit(self, answer, /, **values):
        assert set(values) <= set(answer.fields), answer.fields
        boxes = [interactions.filled(box, (answer.fields | values)[box["custom_id"]]) for box in answer.inputs]
        data = {"custom_id": answer.modal["custom_id"], "components": [{"type": 18, "component": b} for b in boxes]}
        return await self._interact(interactions.MODAL_SUBMIT, answer.user, answer.channel, data, answer.source)

    async def _interact(self, kind, user, channel, data, source=None):
        self.interactions[token := secrets.token_urlsafe(24)] = answer = Answer(kind, user, channel, source)
        payload = {"id": answer.id, "application_id": self.application_id, "type": kind, "token": token, "version": 1}
        payload |= {"data": data, "channel": channel.payload(user), "attachment_size_limit": FILE_LIMIT_BYTES}
        if guild := channel.guild:
            payload["member"] = guild.member_payload(user) | {"permissions": str(guild.permissions(user, channel))}
        else:
            payload["user"] = user.payload()
        if source:
            payload["message"] = self.message_payload(source)
        self.gateway.dispatch("INTERACTION_CREATE", payload | channel.ids)
        await self.wait_for(lambda: answer.answered)
        return answer
