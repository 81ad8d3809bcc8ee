"""`mnemobot doctor`."""

from collections.abc import AsyncIterator, Iterator

import typer

from bot import env_file
from bot import settings as settings_file
from bot.cli import runtime
from bot.cli.checks import database, model, storage
from bot.platforms.registry import PLATFORMS
from bot.protocol.findings import Check, Finding, Level
from bot.settings import Settings
from memory import MnemobotError


def doctor() -> None:
    """Check the settings, the platforms, the model, the disk and the store, with a cure for each failure."""
    if failures := runtime.run(_examine()):
        raise MnemobotError(f"{failures} of the checks failed: each FAIL line ends in its cure.")


async def report(topic: str, check: Check) -> int:
    """Print a check's findings as they come, and count its failures."""
    failures = 0
    async for finding in _findings(check):
        typer.echo(f"{finding.level:<4}  {topic}: {finding.text}")
        failures += finding.level is Level.FAILURE
    return failures


async def _findings(check: Check) -> AsyncIterator[Finding]:
    try:
        if isinstance(check, Iterator):
            for finding in check:
                yield finding
        else:
            async for finding in check:
                yield finding
    except MnemobotError as error:
        yield Finding(str(error), Level.FAILURE)
    except OSError as error:
        yield Finding(f"Cannot use {error.filename} ({error.strerror}): give this user access to it.", Level.FAILURE)


async def _examine() -> int:
    # Without valid settings, any other check could look at the wrong server or folder.
    if await report("Settings", _settings()):
        return 1
    settings = settings_file.parse(settings_file.given())
    return sum([await report(topic, check) for topic, check in _checks(settings)])


def _settings() -> Iterator[Finding]:
    given = settings_file.given()
    for warning in (*settings_file.misspellings(given), *settings_file.without_effect(given)):
        yield Finding(warning, Level.WARNING)
    settings = settings_file.parse(given)
    source = f"{env_file.ENV_FILE.absolute()} and " if env_file.ENV_FILE.is_file() else ""
    yield Finding(f"Those from {source}the environment are valid.")
    yield from storage.env_file()
    if not any(entry.has_token(settings) for entry in PLATFORMS):
        yield Finding("No platform has a token, so `mnemobot run` cannot start: run `mnemobot setup`.", Level.WARNING)


def _checks(settings: Settings) -> Iterator[tuple[str, Check]]:
    for entry in PLATFORMS:
        if entry.has_token(settings):
            yield from ((entry.title, check(settings)) for check in entry.checks)
    yield "Model", model.works(settings)
    yield "Embedder", storage.embedder(settings)
    if settings.chroma_url and not settings.database_url:
        yield "Chroma", storage.chroma_server(settings)
    yield "Disk", storage.disk(settings)
    yield ("Database", database.database(settings)) if settings.database_url else ("Store", storage.store(settings))
    yield "Backups", storage.backups(settings)
