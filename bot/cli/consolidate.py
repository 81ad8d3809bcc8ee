"""`mnemobot consolidate`."""

import typer

from bot.cli import runtime
from bot.wording import count
from memory import MnemobotError


@runtime.command
async def consolidate() -> None:
    """Close every open episode, however short, and distil all that are pending."""
    async with runtime.opened() as app:
        await distil_pending(app)


async def distil_pending(app: runtime.App) -> None:
    """Distil every pending episode, after saying what that will cost."""
    pending = await app.memory.overview.undistilled()
    if not pending:
        typer.echo("Nothing to distil.")
        return
    calls = count(pending, "model call")
    runtime.say(f"Distilling {count(pending, 'episode')} takes at most {calls}, besides short ones for facts.")
    await app.model.check()
    with runtime.progress("Distilling", pending) as advance:
        report = await app.memory.upkeep.consolidate(advance)
    typer.echo(f"Distilled {count(report.episodes, 'episode')}, with {count(report.facts, 'new fact')}.")
    if report.failed:
        raise MnemobotError(
            f"{count(report.failed, 'episode')} still pending. {report.error} Run `mnemobot consolidate` to try again."
        )
