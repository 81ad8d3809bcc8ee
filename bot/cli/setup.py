"""`mnemobot setup`."""

import getpass
import os
import secrets
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import typer

from bot import env_file
from bot import settings as settings_file
from bot.cli import runtime
from bot.cli.checks import database, model, storage
from bot.cli.doctor import report
from bot.env_file import ENV_FILE
from bot.platforms.registry import PLATFORMS
from bot.protocol.findings import Check
from bot.settings import Settings
from memory import MnemobotError
from memory.errors import WrongKeyError
from memory.store.backup import take

_MODEL = ("OPENAI_BASE_URL", "OPENAI_API_KEY", "MNEMOBOT_MODEL", "MNEMOBOT_BACKGROUND_MODEL", "MNEMOBOT_CONTEXT_TOKENS")
_STORE = (str(Settings.model_fields["shard"].alias), "MNEMOBOT_DATA_DIR", "MNEMOBOT_DATA_KEY", "MNEMOBOT_OLD_DATA_KEY")
_UNENCRYPTED = "MNEMOBOT_ALLOW_UNENCRYPTED_DATABASE"
_ADDRESSES = [name for entry in PLATFORMS for name in entry.addresses]


def setup() -> None:
    """Walk through {platforms}, the model, storage and languages, check each answer, and write .env."""
    runtime.say(f"Each answer is saved in {ENV_FILE.absolute()} once it works. Enter skips, or keeps what is there.")
    settings_file.given()
    env_file.update(ENV_FILE, {})
    with suppress(EOFError):
        for entry in PLATFORMS:
            runtime.say(f"\n{entry.title}")
            entry.setup(_Questions(entry.title))
        for step in (_model, _encryption, _backups, _languages):
            step()
    given = settings_file.given()
    start = "run" if any(entry.tokens[0] in given for entry in PLATFORMS) else "chat"
    runtime.say(f"\nDone. In this folder, `mnemobot doctor` checks everything, and `mnemobot {start}` starts the bot.")


setup.__doc__ = str(setup.__doc__).format(platforms=", ".join(entry.title for entry in PLATFORMS))


@dataclass(frozen=True)
class _Questions:
    """The `SetupQuestions` of one platform."""

    topic: str

    def say(self, text: str) -> None:
        runtime.say(text)

    def show(self, text: str) -> None:
        typer.echo(text)

    def agrees(self, question: str) -> bool:
        return _agrees(question, default=False)

    def is_set(self, name: str) -> bool:
        return name in settings_file.given()

    def token(self, label: str, name: str, check: Callable[[Settings], Check]) -> None:
        while token := _ask(label + _kept(name), secret=True):
            if _accept(self.topic, {name: token}, check):
                return
        if self.is_set(name):
            _works(self.topic, {}, check, name)


def _model() -> None:
    runtime.say(
        "\nModel\n1  OpenAI\n2  Another server that speaks OpenAI's API, such as Ollama or OpenRouter\n"
        "3  The embedded model, for trying the bot: a download of 3.4 GB"
    )
    while choice := _ask("1, 2 or 3"):
        if choice not in ("1", "2", "3"):
            continue
        # What suited the last server, its key above all, must not go to the new one.
        answers = dict.fromkeys(_MODEL, "")
        if choice == "2":
            answers["OPENAI_BASE_URL"] = _ask("Its address, such as http://localhost:11434/v1")
        if choice != "3" and (choice == "1" or answers["OPENAI_BASE_URL"]):
            answers["OPENAI_API_KEY"] = _ask("API key" + (", if it needs one" if choice == "2" else ""), secret=True)
        if choice != "3":
            if not any(answers.values()):
                continue
            answers["MNEMOBOT_MODEL"] = _ask("Model, or Enter for the default")
        if _accept("Model", answers, model.reachable):
            return


def _encryption() -> None:
    runtime.say("\nStorage")
    if "MNEMOBOT_DATABASE_URL" in settings_file.given():
        _database()
        return
    while not _opens(_trial({}, _STORE)):
        runtime.say("The memory that is there has a key, and it is not the one that is set.")
        if not (key := _ask("Its key", secret=True)):
            return
        if _opens(_trial({"MNEMOBOT_DATA_KEY": key}, _STORE)):
            _save({"MNEMOBOT_DATA_KEY": key})
            return
    given = settings_file.given()
    asking = [entry for entry in PLATFORMS if entry.terms_ask_encryption]
    terms = " and ".join(f"{entry.title}'s" for entry in asking)
    question = f"Encrypt the memory and its backups, as {terms} terms ask?"
    if "MNEMOBOT_DATA_KEY" not in given and _agrees(
        question, default=any(entry.tokens[0] in given for entry in asking)
    ):
        _make_key()


def _database() -> None:
    runtime.say("The memory is in PostgreSQL, which mnemobot cannot encrypt: encrypt the server's disk.")
    given = settings_file.given()
    if "MNEMOBOT_DATA_KEY" not in given:
        if _agrees("Encrypt the backups, though the database stays unencrypted?", default=False):
            _save({_UNENCRYPTED: "true"})
            _make_key()
    elif _UNENCRYPTED not in given and _agrees("MNEMOBOT_DATA_KEY covers only backups. Go on so?", default=False):
        _save({_UNENCRYPTED: "true"})
    _works("Database", {}, database.database, *_STORE, "MNEMOBOT_DATABASE_URL", "MNEMOBOT_EMBEDDER", _UNENCRYPTED)


def _make_key() -> None:
    _save({"MNEMOBOT_DATA_KEY": secrets.token_urlsafe(32)})
    runtime.say(f"Copy MNEMOBOT_DATA_KEY from {ENV_FILE} to a safe place: without it, no backup can be read.")


def _backups() -> None:
    while folder := _ask("A folder for scheduled backups" + _kept("MNEMOBOT_BACKUP_DIR")):
        if _accept("Backups", {"MNEMOBOT_BACKUP_DIR": str(settings_file.expanded(folder).absolute())}, storage.backups):
            return


def _languages() -> None:
    if "MNEMOBOT_EMBEDDER" in settings_file.given():
        return
    runtime.say(
        "\nLanguages\nSearch by meaning reads only English. The multilingual embedder reads some 50 languages, "
        "but it is slower, and a download of 480 MB."
    )
    if _agrees("Do members write in other languages?", default=False):
        _accept("Embedder", {"MNEMOBOT_EMBEDDER": "multilingual"}, storage.embedder)


def _accept(topic: str, answers: Mapping[str, str], check: Callable[[Settings], Check]) -> bool:
    """Save answers if they pass a check."""
    works = _works(topic, answers, check)
    if works:
        _save(answers)
    return works


def _works(topic: str, answers: Mapping[str, str], check: Callable[[Settings], Check], *kept: str) -> bool:
    try:
        settings = _trial(answers, (*kept, *_ADDRESSES))
    except MnemobotError as error:
        runtime.say(str(error))
        return False
    return not runtime.run(report(topic, check(settings)))


def _trial(answers: Mapping[str, str], kept: tuple[str, ...]) -> Settings:
    """Read only the settings that a check needs, so that a fault in another does not keep it from being mended."""
    given = settings_file.given()
    values = {name: given[name] for name in kept if name in given}
    return settings_file.parse(values | {name: value or os.environ.get(name, "") for name, value in answers.items()})


def _opens(settings: Settings) -> bool:
    try:
        with take.as_it_is(settings.store, settings.keys):
            return True
    except MnemobotError as error:
        return not isinstance(error, WrongKeyError)


def _save(answers: Mapping[str, str]) -> None:
    values = {name: settings_file.cleaned(name, value) for name, value in answers.items()}
    env_file.update(ENV_FILE, values)
    for name, value in values.items():
        if settings_file.cleaned(name, os.environ.get(name, "")) not in ("", value):
            runtime.say(f"{name} is also set in the environment, which wins over {ENV_FILE}: unset it there.")


def _kept(name: str) -> str:
    return " (Enter keeps the one that is set)" if name in settings_file.given() else ""


def _agrees(question: str, *, default: bool) -> bool:
    answer = _ask(f"{question} [{'Y/n' if default else 'y/N'}]").lower()
    return answer in ("y", "yes") if answer else default


def _ask(prompt: str, *, secret: bool = False) -> str:
    if secret and sys.stdin.isatty():
        return getpass.getpass(f"{prompt} (hidden): ").strip()
    typer.echo(f"{prompt}: ", err=True, nl=not sys.stdin.isatty())
    return input().strip()
