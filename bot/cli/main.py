"""The entry point."""

import gc
import io
import sys
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile
from pkgutil import resolve_name
from typing import Annotated

import typer

# Each is imported only to be run or listed, since most commands need neither the chat layer nor git.
COMMANDS = {
    "setup": "bot.cli.setup:setup",
    "doctor": "bot.cli.doctor:doctor",
    "run": "bot.cli.run:run",
    "chat": "bot.cli.chat:chat",
    "web": "bot.cli.web:web",
    "import": "bot.cli.transfer:import_",
    "export": "bot.cli.transfer:export",
    "consolidate": "bot.cli.transfer:consolidate",
    "recall": "bot.cli.recall:recall",
    "forget": "bot.cli.forget:forget",
    "stats": "bot.cli.stats:stats",
    "backup": "bot.cli.backup:backup",
    "restore": "bot.cli.backup:restore",
    "reindex": "bot.cli.backup:reindex",
    "documents": "bot.cli.documents:app",
    "token": "bot.cli.tokens:app",
    "files": "bot.cli.files:app",
}


def main() -> None:
    """Run a subcommand. An expected failure is one line on standard error."""
    for stream, encoding in ((sys.stdin, "utf-8-sig"), (sys.stdout, "utf-8")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="replace")
    # What the imports make lasts as long as the process, so no collection need visit it, not even the last.
    gc.disable()
    from bot.monitoring import logs
    from memory import MnemobotError

    app = _app(COMMANDS.keys() & sys.argv[1:2] or COMMANDS)
    gc.freeze()
    gc.enable()
    logs.configure(terse=True)
    if twice := _repeated(sys.argv[1:]):
        sys.exit(f"mnemobot: {twice} is given twice, and only one could count: give it once.")
    try:
        app(prog_name="mnemobot")
    except MnemobotError as error:
        sys.exit(f"mnemobot: {error}")


def _repeated(arguments: list[str]) -> str | None:
    """Typer would take the last, and `forget --user a --user b` would look as if it had erased both."""
    options = Counter(word.partition("=")[0] for word in takewhile("--".__ne__, arguments) if word.startswith("--"))
    return next((option for option, times in options.items() if times > 1), None)


def _app(names: Iterable[str]) -> typer.Typer:
    from bot.platforms.registry import PLATFORMS

    titles = " and ".join(entry.title for entry in PLATFORMS)
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help=f"A {titles} bot with a memory that a whole community can trust.")(_options)
    for name in names:
        command = resolve_name(COMMANDS[name])
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(version("mnemobot"))
        raise typer.Exit


def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Take the options that come before a subcommand."""
