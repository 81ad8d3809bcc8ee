"""Checking the files: `.env`, the disk, the store and its backups. Nothing here changes the store."""

import os
import shutil
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from rich.filesize import decimal

from bot.env_file import ENV_FILE
from bot.platforms.registry import PLATFORMS
from bot.protocol.findings import Finding, Level
from bot.settings import Settings
from memory import MnemobotError
from memory.api.backups import Schedule
from memory.clock import wall_clock
from memory.index.chroma import ChromaError
from memory.index.embedder import Embedder
from memory.store import episodes, unscoped
from memory.store.backup import take
from memory.store.database import Db
from memory.store.sqlite import copies
from memory.store.sqlite.migrate import format_of, scripts
from memory.text.languages.detection import foreign_share

LEAST_FREE_BYTES = 50 * 10**6
SPARE_BYTES = 500 * 10**6
SAMPLED_MESSAGES = 500
# From this share of messages in other languages, the multilingual embedder is worth its cost.
FOREIGN_SHARE = 0.15


def env_file() -> Iterator[Finding]:
    """Check that `.env` is private."""
    if ENV_FILE.is_file() and os.name == "posix" and ENV_FILE.stat().st_mode & 0o077:
        yield Finding(f"Other users can read or change {ENV_FILE}: run `chmod 600 {ENV_FILE}`.", Level.WARNING)


async def embedder(settings: Settings) -> AsyncIterator[Finding]:
    """Check that the embedding model runs, downloading it if need be."""
    model = Embedder(settings.embedder)
    await model.embed(["check"])
    yield Finding(f"{model.name} runs.")


async def chroma_server(settings: Settings) -> AsyncIterator[Finding]:
    """Check that the Chroma server answers a look-up."""
    from memory.index.chroma_server import ServerCollection

    collection = ServerCollection(settings.chroma_url or "", "mnemobot-doctor")
    try:
        await collection.stamp()
    except ChromaError as error:
        raise MnemobotError(f"The server does not answer ({error}): start it, or check MNEMOBOT_CHROMA_URL.") from None
    finally:
        await collection.close()
    yield Finding("The server answers.")


def disk(settings: Settings) -> Iterator[Finding]:
    """Check the space for the store, and for a sweep, which writes all of it again."""
    free = _free(settings.data_dir, "MNEMOBOT_DATA_DIR")
    wanted = SPARE_BYTES + 2 * _size(settings.store)
    if free >= wanted:
        yield Finding(f"{decimal(free)} is free for {settings.data_dir}.")
    else:
        yield Finding(
            f"Only {decimal(free)} is free for {settings.data_dir}: free at least {decimal(wanted - free)} more.",
            Level.FAILURE if free < LEAST_FREE_BYTES + _size(settings.store) else Level.WARNING,
        )


def store(settings: Settings) -> Iterator[Finding]:
    """Check the key, the format, every page, and whether work is stuck."""
    for title in () if settings.data_key else asking_encryption(settings):
        cure = "run `mnemobot setup`, or set MNEMOBOT_DATA_KEY"
        yield Finding(f"It is not encrypted, as {title}'s terms ask: {cure}.", Level.WARNING)
    settings.require_own_store()
    if not settings.store.exists():
        yield Finding("There is none yet: the first start creates it.")
        return
    with take.as_it_is(settings.store, settings.keys) as (db, key):
        if fault := copies.damage(db):
            cure = "run `mnemobot reindex`" if "keywords" in fault else "restore a backup with `mnemobot restore FILE`"
            raise MnemobotError(f"It is damaged ({fault}): {cure}.")
        yield Finding(f"It is intact: {decimal(_size(settings.store))}, {'' if key else 'not '}encrypted.")
        if key != settings.data_key:
            yield Finding("It does not have MNEMOBOT_DATA_KEY's key yet: restart the bot to convert it.", Level.WARNING)
        if format_of(db, settings.store) < len(scripts()):
            yield Finding("It has an earlier release's format: take a backup, and restart the bot.", Level.WARNING)
        else:
            yield from failing_episodes(db)
        yield from languages(settings, db)


def asking_encryption(settings: Settings) -> list[str]:
    """Name the platforms in use whose terms ask for encryption at rest."""
    return [entry.title for entry in PLATFORMS if entry.terms_ask_encryption and entry.has_token(settings)]


def failing_episodes(db: Db) -> Iterator[Finding]:
    """Check whether summaries keep failing."""
    if (backlog := episodes.backlog(db)).failing:
        cause = f"{backlog.failing:,} episodes could not be distilled ({backlog.last_error})"
        yield Finding(f"{cause}: mend that, and run `mnemobot consolidate`.", Level.WARNING)


def languages(settings: Settings, db: Db) -> Iterator[Finding]:
    """Check that the embedder reads the languages of the latest messages."""
    if not Embedder(settings.embedder).english_only:
        return
    if (share := foreign_share(unscoped.latest_texts(db, SAMPLED_MESSAGES))) >= FOREIGN_SHARE:
        yield Finding(
            f"About {share:.0%} of the latest messages are not in English, and are found by their words alone: "
            "set MNEMOBOT_EMBEDDER=multilingual, and restart the bot.",
            Level.WARNING,
        )


def backups(settings: Settings) -> Iterator[Finding]:
    """Check that backups are scheduled, have space, and are being taken."""
    if settings.backups is None:
        yield Finding("None are scheduled: set MNEMOBOT_BACKUP_DIR, unless you take your own.", Level.WARNING)
        return
    folder = settings.backups.folder
    if _free(folder, "MNEMOBOT_BACKUP_DIR") < _size(settings.store):
        raise MnemobotError(f"{folder} has no room for another: free some space, or lower MNEMOBOT_BACKUPS_KEPT.")
    yield _freshness(settings.backups)


def _freshness(schedule: Schedule) -> Finding:
    now = wall_clock()
    taken = schedule.taken(now)
    if not taken:
        return Finding(f"There is none in {schedule.folder} yet: `mnemobot run` takes the first when it starts.")
    newest = f"The newest in {schedule.folder} is of {taken[-1]:%Y-%m-%d %H:%M} UTC"
    if now - taken[-1] > 2 * schedule.every:
        return Finding(f"{newest}, which is overdue: check that the bot runs, and read its log.", Level.WARNING)
    return Finding(f"{newest}.")


def _free(folder: Path, setting: str) -> int:
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.exists(path))  # noqa: PTH110
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise MnemobotError(f"{nearest} is not a folder that this user can write to: change that, or {setting}.")
    return shutil.disk_usage(nearest).free


def _size(store: Path) -> int:
    return store.stat().st_size if store.is_file() else 0
