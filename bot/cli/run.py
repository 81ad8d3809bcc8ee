"""`mnemobot run`."""

import asyncio
import ctypes
import gc
import logging
import platform
import sys
import threading
import time
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace

from bot.app import Bot
from bot.cli import runtime, sharding
from bot.monitoring import logs
from bot.platforms.registry import PLATFORMS
from bot.protocol.platform import Platform
from bot.settings import Settings
from memory import Memory, MnemobotError
from memory.api.backups import Backups
from memory.llm.model import ModelUnavailableError

log = logging.getLogger(__name__)
# The loop gives up the interpreter's lock whenever it polls, and waits this long to get it back from a busy thread.
SWITCH_SECONDS = 0.001
TRIM_SECONDS = 30
# One recall makes thousands of objects that need no collector, and by default it runs after every 700.
COLLECT_AFTER_OBJECTS = 10_000


def run() -> None:
    """Serve each platform whose tokens are set, until stopped."""
    runtime.set_log_level("INFO")
    settings = runtime.configured()
    logs.configure(settings.secrets, structured=not sys.stderr.isatty())
    runtime.run(_serve(settings, _platforms(settings)), exit_on_signal=0, new_loop=_new_loop)


def _new_loop() -> asyncio.AbstractEventLoop:
    """Use uvloop where it exists. It does less for each event, and keeps the interpreter's lock while it does."""
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


async def _serve(settings: Settings, platforms: list[Platform]) -> None:
    # Only here is the rate limited, since lines piped into `chat` come as fast as they are answered.
    limits = replace(settings.budgets, member_replies_per_minute=settings.member_replies_per_minute)
    async with runtime.opened(settings, limits) as app, app.memory.serving(second_process=settings.second_process):
        await sharding.drop_foreign(app.memory, settings.stored_shard)
        bots = [Bot(app.memory, platform, web_url=settings.web_base) for platform in platforms]
        async with _monitored(app, bots), _on_the_web(app, bots):
            await asyncio.gather(_check_model(app, platforms), app.memory.upkeep.warm_index())
            await prepare_to_serve(app.memory)
            log.info("Memory is in %s; the model is %s", settings.store_name, app.model.name)
            try:
                async with asyncio.TaskGroup() as group:
                    if schedule := settings.backups:
                        backups = Backups(
                            settings.store,
                            settings.keys,
                            schedule,
                            app.memory.clock,
                            url=settings.database_url,
                            processes=app.memory.processes,
                        )
                        group.create_task(backups.worker.run())
                    for bot in bots:
                        group.create_task(bot.run())
            except* MnemobotError as failures:
                raise failures.exceptions[0] from None


async def _check_model(app: runtime.App, platforms: list[Platform]) -> None:
    """A first start needs its model. A restart during an outage must not also stop the bot from storing and erasing."""
    try:
        await app.model.check()
    except ModelUnavailableError as error:
        if not any([await app.memory.workspaces.heard_until(platform.name) for platform in platforms]):
            raise
        log.warning("Starting without the model. %s", error)


def _monitored(app: runtime.App, bots: list[Bot]) -> AbstractAsyncContextManager[None]:
    if app.settings.health_address is None:
        return nullcontext()
    from bot.monitoring import endpoint

    return endpoint.serving(app.settings.health_address, app.memory, bots)


def _on_the_web(app: runtime.App, bots: list[Bot]) -> AbstractAsyncContextManager[object]:
    settings = app.settings
    if settings.web_address is None:
        if settings.web_url:
            log.warning("MNEMOBOT_WEB_URL has no effect without MNEMOBOT_WEB_ADDRESS.")
        return nullcontext()
    from bot.web import server

    log.info("The console, the API and MCP are at %s", settings.web_base)
    return server.serving(settings.web_address, settings.web_base, app.memory, bots)


def _platforms(settings: Settings) -> list[Platform]:
    served = (entry.create(settings) for entry in PLATFORMS if entry.is_sharded or settings.stored_shard.number == 0)
    if not (platforms := [platform for platform in served if platform]):
        tokens = ", or ".join(" and ".join(entry.tokens) for entry in PLATFORMS)
        raise MnemobotError(f"No platform token is set: put {tokens}, in .env, or try `mnemobot chat`.")
    return platforms


async def prepare_to_serve(memory: Memory) -> None:
    """Do now what would otherwise be done at first use, among the first messages."""
    await memory.upkeep.warm_background_work()
    # The libraries' objects are most of the heap, and a full collection would stop everything to visit them.
    gc.freeze()
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    sys.setswitchinterval(SWITCH_SECONDS)
    if platform.libc_ver()[0] == "glibc":
        threading.Thread(target=_trim_for_ever, name="trimming", daemon=True).start()


def _trim_for_ever() -> None:
    """Hand freed memory back to the system. Unasked, glibc keeps the most that each thread has ever needed."""
    libc = ctypes.CDLL(None)
    while True:
        time.sleep(TRIM_SECONDS)
        libc.malloc_trim(0)
