"""Discord's gateway: any number of sessions for each shard, which can be resumed."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from tests.standins.discord.world import snowflake

GUILDS, MEMBERS, PRESENCES, GUILD_MESSAGES, DM_MESSAGES, MESSAGE_CONTENT = 1, 1 << 1, 1 << 8, 1 << 9, 1 << 12, 1 << 15
INVALID_SESSION = {"op": 9, "d": False}


def shard_of(guild_id, count):
    """DMs, which have no server, reach shard 0."""
    return (int(guild_id or 0) >> 22) % count


@dataclass(eq=False)
class Link:
    """One socket. Its outbox holds frames, and futures that a pong completes."""

    socket: web.WebSocketResponse
    outbox: asyncio.Queue = field(default_factory=asyncio.Queue)
    pings: list = field(default_factory=list)

    async def write(self):
        while True:
            frame = await self.outbox.get()
            await (self.socket.ping() if isinstance(frame, asyncio.Future) else self.socket.send_json(frame))


@dataclass(eq=False)
class Session:
    shard: int
    count: int
    link: Link | None
    id: str = field(default_factory=snowflake)
    events: list = field(default_factory=list)

    def send(self, name, data):
        self.events.append({"op": 0, "t": name, "s": len(self.events) + 1, "d": data})
        if self.link:
            self.link.outbox.put_nowait(self.events[-1])


class Gateway:
    def __init__(self, discord):
        self.discord = discord
        self.intents = 0
        self.identifies = 0
        self.close_code = None  # Answer every IDENTIFY by closing with this.
        self.sessions = {}  # The latest of each shard's number.
        self.standbys = []  # Earlier ones that were still connected then. They get the same events.

    @property
    def _all(self):
        return [*self.standbys, *self.sessions.values()]

    @property
    def connected(self):
        """How many shards are connected."""
        return sum(session.link is not None for session in self._all)

    def dispatch(self, name, data, intent=GUILDS):
        guild = data["id"] if name in ("GUILD_CREATE", "GUILD_DELETE") else data.get("guild_id")
        for session in self._all:
            if self.intents & intent and shard_of(guild, session.count) == session.shard:
                session.send(name, data)

    async def flush(self):
        """Wait until every connected shard has read all the events so far."""
        links = [session.link for session in self._all if session.link]
        for link in links:
            link.pings.append(asyncio.get_running_loop().create_future())
            link.outbox.put_nowait(link.pings[-1])
        await asyncio.gather(*(link.pings[-1] for link in links))

    async def drop(self, *, resumable=True):
        """Close every socket. Events until the bot is back are replayed only if it can resume."""
        links = [session.link for session in self._all if session.link]
        for session in self._all:
            session.link = None
        if not resumable:
            self.sessions.clear()
            self.standbys.clear()
        for link in links:
            await link.socket.close(code=4000)

    async def serve(self, request):
        link = Link(web.WebSocketResponse(autoping=False))
        await link.socket.prepare(request)
        link.outbox.put_nowait({"op": 10, "d": {"heartbeat_interval": 41250}})
        writer = asyncio.create_task(link.write())
        try:
            async for frame in link.socket:
                if frame.type is WSMsgType.PONG:
                    _complete(link.pings.pop(0))
                elif frame.type is WSMsgType.TEXT and (code := self._take(frame.json(), link)):
                    await link.socket.close(code=code)
        finally:
            for session in self._all:
                session.link = None if session.link is link else session.link
            for ping in link.pings:
                _complete(ping)
            writer.cancel()
            await asyncio.gather(writer, return_exceptions=True)
        return link.socket

    def _take(self, frame, link):
        data = frame["d"]
        if frame["op"] == 1:
            link.outbox.put_nowait({"op": 11})
        elif frame["op"] == 2:
            return self._refusal(data) or self._identify(data, link)
        elif frame["op"] == 6:
            self._resume(data, link)
        return None

    def _refusal(self, identify):
        disabled = MEMBERS | PRESENCES | (0 if self.discord.message_content else MESSAGE_CONTENT)
        if identify["token"] != self.discord.token:
            return 4004
        return 4014 if identify["intents"] & disabled else self.close_code

    def _identify(self, identify, link):
        discord, (shard, count) = self.discord, identify.get("shard") or (0, 1)
        self.intents = identify["intents"]
        self.identifies += 1
        if (earlier := self.sessions.get(shard)) and earlier.link:
            self.standbys.append(earlier)
        self.sessions[shard] = session = Session(shard, count, link)
        guilds = [guild for guild in discord.guilds if shard_of(guild.id, count) == shard]
        ready = {
            "v": 10,
            "user": discord.bot.payload(),
            "guilds": [{"id": guild.id, "unavailable": True} for guild in guilds],
            "session_id": session.id,
            "resume_gateway_url": discord.gateway_url,
            "shard": [shard, count],
            "application": {"id": discord.application_id, "flags": 0},
        }
        session.send("READY", ready)
        for guild in guilds:
            if guild.available:
                session.send("GUILD_CREATE", guild.payload(discord.bot) | {"unavailable": False})

    def _resume(self, resume, link):
        session = next((each for each in self._all if each.id == resume["session_id"]), None)
        if session is None:
            link.outbox.put_nowait(INVALID_SESSION)
            return
        session.link = link
        for event in session.events[resume["seq"] :]:
            link.outbox.put_nowait(event)
        session.send("RESUMED", {})


def _complete(ping):
    with suppress(asyncio.InvalidStateError):
        ping.set_result(None)
