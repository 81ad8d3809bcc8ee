"""`mnemobot export`."""

import json
import os
import sys
from typing import Any

import typer

from bot.cli import runtime
from memory import MnemobotError

# JSON allows these in a string, but many programs take them for the end of a line.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


@runtime.command
async def export() -> None:
    """Write all memory, DMs included, to standard output as JSON Lines, which `import` reads back."""
    async with runtime.opened() as app:
        if not await app.memory.workspaces.all():
            runtime.say(f"{app.settings.data_dir} holds no memory. If it should, check MNEMOBOT_DATA_DIR.")
        await app.memory.transfer.export(_write)


def _write(line: dict[str, Any]) -> None:
    try:
        sys.stdout.write(json.dumps(line, ensure_ascii=False).translate(_LINE_BREAKS) + "\n")
        if line["type"] == "end":
            sys.stdout.flush()
    except OSError as error:
        # Python flushes once more as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise typer.Exit(1) from None
        raise MnemobotError(f"Cannot write the export ({error.strerror}): send it somewhere else.") from None
