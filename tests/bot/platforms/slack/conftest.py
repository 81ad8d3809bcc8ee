import asyncio
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from bot.platforms.slack import connection
from bot.platforms.slack.platform import SlackPlatform
from bot.protocol.views import View
from tests.bot.platforms.slack.running import running
from tests.standins.slack import SlackServer


class RecordingCore:
    """Records what the adapter asks of the bot. `script[name]` may answer, fail or wait in a method's place."""

    def __init__(self, slack):
        self.slack, self.calls, self.script = slack, [], {}
        self.commands, self.is_shared = self, False

    def __getattr__(self, name):
        async def method(*arguments):
            answer = await self.script[name](*arguments) if name in self.script else View("Done.")
            self.calls.append((name, arguments))
            self.slack.notify()
            return answer

        return method

    def listener(self, workspace):
        return None

    async def recently_stored(self):
        return datetime.now(UTC), {}

    def answer(self, name, result):
        self.script[name] = lambda *_: asyncio.sleep(0, result)

    def got(self, name):
        """The arguments of each call of a method, unwrapped if there is just one."""
        return [arguments if len(arguments) > 1 else arguments[0] for called, arguments in self.calls if called == name]


@pytest.fixture
async def slack(monkeypatch):
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(connection, "REOPEN_SECONDS", 0.01)
    async with SlackServer() as server:
        # A loaded machine must not bring on retries. Tests of the deadline shorten it.
        server.ack_seconds = 60
        yield server
    assert server.violations == []


@pytest.fixture
def acme(slack):
    """A workspace: Ana is an admin, Bo a member and Gus a guest, who is only in #lobby."""
    ana, bo = slack.add_user("Ana", admin=True, tz="Europe/Lisbon"), slack.add_user("Bo")
    gus = slack.add_user("Gus", guest=True)
    return SimpleNamespace(
        ana=ana,
        bo=bo,
        gus=gus,
        general=slack.add_channel("general", ana, bo),
        random=slack.add_channel("random", ana, bo),
        lobby=slack.add_channel("lobby", ana, bo, gus),
        leads=slack.add_channel("leads", ana, kind="group"),
    )


@pytest.fixture
def cache_clock():
    return SimpleNamespace(seconds=0.0)


@pytest.fixture
def core(slack):
    return RecordingCore(slack)


@pytest.fixture
def connect(slack, core, cache_clock):
    """Serve a recording core for the length of an `async with`."""

    @asynccontextmanager
    async def connected():
        platform = SlackPlatform(
            slack.bot_token, slack.app_token, api_url=slack.api_url, clock=lambda: cache_clock.seconds
        )
        count = len(core.got("connected"))
        serving = asyncio.create_task(platform.serve(core))
        serving.add_done_callback(lambda _: slack.notify())
        try:
            await slack.wait_for(lambda: serving.done() or len(core.got("connected")) > count)
            if serving.done():
                serving.result()
            yield platform
        finally:
            serving.cancel()
            with suppress(asyncio.CancelledError):
                await serving

    return connected


@pytest.fixture
async def platform(acme, connect):
    async with connect() as connected:
        yield connected


@pytest.fixture
async def bot(slack, acme, memory):
    """The real bot, in place of `core` and `platform`."""
    async with running(slack, memory) as connected:
        yield connected
