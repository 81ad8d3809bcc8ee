"""The real server on a loopback port, and the browsers and programs that visit it."""

import hmac
from contextlib import AsyncExitStack, asynccontextmanager

import httpx
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from bot.web import server
from bot.web.visitors import COOKIE
from memory import Place, Viewer


class Web:
    """Makes clients of one site. They are closed with it."""

    def __init__(self, site, stack):
        self.site, self.url, self.memory, self._stack = site, site.url, site.memory, stack

    def client(self, **options):
        client = httpx.AsyncClient(base_url=self.url, trust_env=False, timeout=120, verify=False, **options)
        self._stack.push_async_callback(client.aclose)
        return client

    async def link(self, user, workspace="acme", *, admin=False):
        """A sign-in link's secret. `admin` counts only where no platform is connected."""
        return (await self.memory.grants.operator_link(workspace, user, admin=admin)).secret

    async def browser(self, user, workspace="acme", *, admin=False):
        """A client that is signed in. Its `csrf` is what its forms must carry."""
        client = self.client()
        signed = await client.post("/sign-in", data={"key": await self.link(user, workspace, admin=admin)})
        assert signed.status_code == 303, signed.text
        client.csrf = hmac.new(client.cookies[COOKIE].encode(), b"form", "sha256").hexdigest()
        return client

    async def token(self, user, workspace="acme", *, writes=False, channel=""):
        """A token's secret, as the operator makes it."""
        made = await self.memory.grants.operator_token(workspace, user, "", writes=writes, channel=channel, days=1)
        return made.secret

    async def own_token(self, user, workspace="acme", **options):
        """A token's secret, as a member makes it."""
        return (await self.memory.grants.create_token(Viewer(Place(workspace, ""), user), **options)).secret

    def program(self, token):
        return self.client(headers={"Authorization": f"Bearer {token}"})


@asynccontextmanager
async def agent(url, token, **options):
    """The official MCP client, connected."""
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=120, verify=False) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), **options) as client,
    ):
        yield client


@asynccontextmanager
async def served(memory, bots=(), **options):
    """Serve a memory, for the members of some bots' platforms or with none."""
    async with server.serving(("127.0.0.1", 0), None, memory, bots, **options) as site, AsyncExitStack() as stack:
        yield Web(site, stack)
