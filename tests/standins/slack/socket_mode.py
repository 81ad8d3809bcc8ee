"""Envelopes, their acknowledgements and their retries."""

import asyncio
import copy
import random
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from tests.standins.slack.state import APP_ID, BOT_USER, TEAM, WAIT_SECONDS, State

RETRIES = 3
MOST_CONNECTIONS = 10


@dataclass
class Envelope:
    id: str
    type: str
    payload: dict
    attempts: int = 0
    acknowledged: asyncio.Event = field(default_factory=asyncio.Event)

    def __await__(self):
        return asyncio.wait_for(self.acknowledged.wait(), WAIT_SECONDS).__await__()


class SocketMode(State):
    """Each delivery, of an event or an interaction, first or retried, goes to any one of the open connections."""

    def __init__(self):
        super().__init__()
        self.url = ""
        self.ack_seconds = 3  # Also the life of a trigger id.
        self.late: list[Envelope] = []  # Once for each delivery that was not acknowledged in time.
        self.connections = 0
        self.refused_connections = 0  # This many attempts fail, and use up their address.
        self.envelopes: dict[str, Envelope] = {}
        self._tickets: set[str] = set()
        self._triggers: dict[str, tuple[str, float]] = {}
        # Given the open connections, oldest first, and an envelope, picks the one that gets it.
        self.route = lambda sockets, envelope: self._random.choice(sockets)
        self._random = random.Random(0)
        self._sockets = []
        self._admitting, self._knocking = asyncio.Event(), 0
        self._admitting.set()
        self._deliveries: set[asyncio.Task] = set()

    @property
    def sockets(self):
        """The open connections, oldest first."""
        return [socket for socket in self._sockets if not socket.closed]

    @property
    def is_connected(self):
        return bool(self.sockets)

    async def wait_until_connected(self, connections=1):
        await self.wait_for(lambda: self.is_connected and self.connections >= connections)

    @asynccontextmanager
    async def refreshing(self, *, warned=True, socket=-1):
        """Move the bot to a new connection, as Slack does every few hours.

        During the `async with` the bot has been told, and events still go to the old connection, if it is open.
        Unless the bot is `warned`, Slack closes that at once.
        """
        count, old = self.connections, self.sockets[socket]
        self._admitting.clear()
        await old.send_json({"type": "disconnect", "reason": "warning" if warned else "refresh_requested"})
        if not warned:
            await old.close()
        await self.wait_for(lambda: self._knocking)
        yield
        self._admitting.set()
        await self.wait_until_connected(count + 1)
        self._sockets = [socket for socket in self._sockets if socket is not old]
        route, self.route = self.route, lambda sockets, _: sockets[-1]
        # Acknowledged only once the bot has read the hello before it.
        await self.emit({"type": "app_home_opened", "tab": "messages"})
        self.route = route
        await old.close()

    async def reconnect(self, socket=-1):
        """Close the connection for no routine reason, and wait for the next."""
        count = self.connections
        await self.sockets[socket].send_json({"type": "disconnect", "reason": "too_many_websockets"})
        await self.wait_until_connected(count + 1)

    async def drop_connection(self, socket=-1):
        await self.sockets[socket].close()

    def send(self, kind, payload, *, attempt=0):
        """Send an envelope, which can be awaited for its acknowledgement. With no connection it is lost."""
        envelope = Envelope(self.new_id("env"), kind, copy.deepcopy(payload), attempt)
        if not self.is_connected:
            envelope.acknowledged.set()
            return envelope
        self.envelopes[envelope.id] = envelope
        delivery = asyncio.create_task(self._deliver(envelope))
        self._deliveries.add(delivery)
        delivery.add_done_callback(self._deliveries.discard)
        return envelope

    def emit(self, event, *, attempt=0, team=TEAM):
        """Send an event that the manifest subscribes to."""
        conversation = self.conversations.get(str(event.get("channel")))
        name = f"message.{conversation.scope}" if event["type"] == "message" else event["type"]
        assert name in self.manifest["settings"]["event_subscriptions"]["bot_events"], f"{name} is not subscribed to"
        payload = {
            "type": "event_callback",
            "team_id": team,
            "api_app_id": APP_ID,
            "event_id": self.new_id("Ev"),
            "event": {"event_ts": self.new_ts(), **event},
            "authorizations": [{"team_id": team, "user_id": BOT_USER, "is_bot": True}],
            "is_ext_shared_channel": bool(conversation and conversation.shared),
        }
        return self.send("events_api", payload, attempt=attempt)

    def new_trigger(self, user):
        trigger = self.new_id("trigger")
        self._triggers[trigger] = (user, time.monotonic())
        return trigger

    def new_socket_url(self):
        self._tickets.add(ticket := self.new_id("ticket"))
        return f"{self.url.replace('http', 'ws', 1)}/socket/{ticket}"

    async def _deliver(self, envelope):
        while True:
            frame = {"type": envelope.type, "envelope_id": envelope.id, "payload": envelope.payload}
            frame |= {"retry_attempt": envelope.attempts, "retry_reason": "timeout" if envelope.attempts else ""}
            try:
                if not self.sockets:
                    raise ConnectionError
                await self.route(self.sockets, envelope).send_json(frame)
                await asyncio.wait_for(envelope.acknowledged.wait(), self.ack_seconds)
                return
            except (TimeoutError, ConnectionError):
                self.late.append(envelope)
                self.notify()
            if envelope.type != "events_api" or envelope.attempts >= RETRIES:
                return
            envelope.attempts += 1
            await self.wait_until_connected()

    async def _serve_socket(self, request):
        if request.match_info["ticket"] not in self._tickets:
            raise web.HTTPForbidden
        self._tickets.remove(request.match_info["ticket"])
        if self.refused_connections:
            self.refused_connections -= 1
            raise web.HTTPServiceUnavailable
        self._knocking += 1
        self.notify()
        await self._admitting.wait()
        self._knocking -= 1
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        if (count := len(self.sockets) + 1) > MOST_CONNECTIONS:
            await socket.send_json({"type": "disconnect", "reason": "too_many_websockets"})
            await socket.close()
            return socket
        await socket.send_json({"type": "hello", "num_connections": count, "connection_info": {"app_id": APP_ID}})
        self._sockets = [*self.sockets, socket]
        self.connections += 1
        self.notify()
        async for frame in socket:
            if frame.type is WSMsgType.TEXT:
                self.envelopes[frame.json()["envelope_id"]].acknowledged.set()
                self.notify()
        self.notify()
        return socket

    async def _close_socket(self):
        for delivery in self._deliveries:
            delivery.cancel()
        await asyncio.gather(*self._deliveries, return_exceptions=True)
        for socket in self.sockets:
            await socket.close()
