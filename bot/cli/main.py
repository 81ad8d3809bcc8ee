"""The entry point."""

import gc
import io
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from bot.cli import doctor, documents, files, maintain, recall, safekeeping, serve, setup, stats, transfer
from bot.monitoring import logs
from memory import MnemobotError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(setup.setup)
app.command()(doctor.doctor)
app.command()(serve.run)
app.command()(serve.chat)
app.command("import")(transfer.import_)
app.command()(transfer.export)
app.command()(maintain.consolidate)
app.command()(recall.recall)
app.command()(maintain.forget)
app.command()(stats.stats)
app.command()(safekeeping.backup)
app.command()(safekeeping.restore)
app.command()(safekeeping.reindex)
app.add_typer(documents.app, name="documents")
app.add_typer(files.app, name="files")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(version("mnemobot"))
        raise typer.Exit


@app.callback()
def _about(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """A Discord and Slack bot with a memory that a whole community can trust."""


def main() -> None:
    """Run a subcommand. An expected failure is one line on standard error."""
    for stream, encoding in ((sys.stdin, "utf-8-sig"), (sys.stdout, "utf-8")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="replace")
    logs.configure(terse=True)
    # What the imports made lasts as long as the process, so no collection need visit it, not even the last.
    gc.freeze()
    try:
        app(prog_name="mnemobot")
    except MnemobotError as error:
        sys.exit(f"mnemobot: {error}")
