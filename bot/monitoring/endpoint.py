"""`/health` and `/metrics`, over HTTP."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from http import HTTPStatus

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from bot.app import Bot
from bot.monitoring.metrics import Metrics
from memory import Memory, MnemobotError


@asynccontextmanager
async def serving(address: tuple[str, int], memory: Memory, bots: Sequence[Bot]) -> AsyncIterator[None]:
    """Answer on a host and port for the length of a block."""
    metrics = Metrics(memory, bots)

    async def show_health(_: web.Request) -> web.Response:
        parts = {"store": await memory.overview.is_readable()}
        parts |= {bot.platform.name: bot.platform.is_online for bot in bots}
        healthy = all(parts.values())
        status = HTTPStatus.OK if healthy else HTTPStatus.SERVICE_UNAVAILABLE
        return web.json_response({"healthy": healthy, **parts}, status=status)

    async def show_metrics(_: web.Request) -> web.Response:
        return web.Response(body=await metrics.text(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application()
    app.add_routes([web.get("/health", show_health), web.get("/metrics", show_metrics)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    watching = asyncio.create_task(metrics.watch_loop())
    try:
        await _listen(runner, *address)
        yield
    finally:
        watching.cancel()
        await runner.cleanup()


async def _listen(runner: web.AppRunner, host: str, port: int) -> None:
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "not an address of this machine"
        raise MnemobotError(
            f"Cannot serve health checks on port {port} of {host} ({cause}): change MNEMOBOT_HEALTH_ADDRESS."
        ) from None
