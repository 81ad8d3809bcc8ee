"""The web application, and serving it beside the bots in their own event loop."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.routing import Route

from bot.app import Bot
from bot.web import api, console, limits, paths, refusals, sign_in
from bot.web.console.rendering import STATIC_FOLDER
from bot.web.guard import Guard
from bot.web.mcp_server import McpEndpoint
from bot.web.site import Site
from bot.web.visitors import visiting
from memory import Memory, MnemobotError

STOP_GRACE_SECONDS = 2
_MAX_CONNECTIONS = 500


def application(site: Site, mcp: McpEndpoint, requests_per_minute: int = limits.REQUESTS_PER_MINUTE) -> FastAPI:
    """Put the routes together, behind the guard."""
    app = FastAPI(
        title="mnemobot",
        version="1",
        description=api.DESCRIPTION,
        openapi_url=paths.OPENAPI,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.site = site
    app.add_middleware(Guard, site=site, requests_per_minute=requests_per_minute)
    for failure in refusals.EXPECTED:
        app.add_exception_handler(failure, refusals.refuse)
    app.include_router(api.router)
    for path in (paths.MCP, f"{paths.MCP}/"):
        app.router.routes.append(Route(path, mcp, methods=["POST"], include_in_schema=False))
    app.include_router(sign_in.router)
    app.include_router(console.router, dependencies=[Depends(visiting)], include_in_schema=False)
    app.mount(paths.STATIC, StaticFiles(directory=STATIC_FOLDER))
    return app


@asynccontextmanager
async def serving(
    address: tuple[str, int],
    url: str | None,
    memory: Memory,
    bots: Sequence[Bot],
    *,
    requests_per_minute: int = limits.REQUESTS_PER_MINUTE,
) -> AsyncIterator[Site]:
    """Answer on a host and port for the length of a block. With no `url`, the site is on loopback."""
    with _listening(*address) as listener:
        site = Site(memory, bots, url or f"http://127.0.0.1:{listener.getsockname()[1]}")
        mcp = McpEndpoint()
        config = uvicorn.Config(
            application(site, mcp, requests_per_minute),
            lifespan="off",
            ws="none",
            # It bounds the size of a request's headers, which httptools does not.
            http="h11",
            log_config=None,
            # An address may hold a sign-in link's secret, or a member's question.
            access_log=False,
            server_header=False,
            limit_concurrency=_MAX_CONNECTIONS,
            timeout_graceful_shutdown=STOP_GRACE_SECONDS,
        )
        # Anyone can make it warn, by sending what is not HTTP.
        logging.getLogger("uvicorn.error").setLevel(logging.ERROR)
        server = _Server(config)
        running = asyncio.create_task(_serve(server, mcp, listener))
        try:
            yield site
        finally:
            server.should_exit = True
            await running


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals to the command, which has more than this server to stop."""
        yield


async def _serve(server: uvicorn.Server, mcp: McpEndpoint, listener: socket.socket) -> None:
    """In a task of its own, since the SDK's task group would wrap the caller's failures in a group."""
    async with mcp.sessions.run():
        await server.serve([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "not an address of this machine"
        raise MnemobotError(
            f"Cannot serve the web console on port {port} of {host} ({cause}): change MNEMOBOT_WEB_ADDRESS."
        ) from None
