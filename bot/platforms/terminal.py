"""The bot in a terminal: one person in one conversation, with every line addressed to it."""

import asyncio
import re
import sys
import threading
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from bot.platforms.local import LocalPlatform
from bot.protocol.events import Caller, Incoming, Person
from bot.protocol.platform import CommandHandler, Core, Draft, Posted
from bot.protocol.views import Button, Field, Form, Row, View
from memory.clock import Clock, wall_clock
from memory.records.entries import Place

PROMPT = "> "
_COMMAND = re.compile(r"/[a-z][\w-]*(?:\s|$)", re.IGNORECASE)
# Stored text is other people's, and must not drive the terminal.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class TerminalPlatform(LocalPlatform):
    """Replies go to standard output, and notices to standard error."""

    name = "terminal"

    def __init__(self, place: Place, person: Person, clock: Clock = wall_clock) -> None:
        self._caller = Caller(replace(place, platform=self.name), person)
        self._clock = clock
        self._interactive = sys.stdin.isatty()
        self._prompting = False

    async def serve(self, core: Core) -> None:
        """Take lines until the input ends, then finish the writes that they signalled."""
        while (line := await self._read(PROMPT)) is not None and line not in ("/quit", "/exit"):
            if _COMMAND.match(line):
                await core.idle(writes=True)
                await self._command(core.commands, line)
            elif line:
                await core.receive(self._incoming(line))
                await core.idle(writes=not self._interactive)
        await core.idle(writes=True)

    @asynccontextmanager
    async def reply(self, message: Incoming) -> AsyncIterator[Draft]:
        yield _Printing(streams=sys.stdout.isatty(), here=self._is_here(message.place))

    async def post(
        self, place: Place, text: str, *, ping: str | None = None, buttons: Sequence[Button] = ()
    ) -> Sequence[Posted]:
        where = "" if place == self._caller.place else f"[#{place.channel}] "
        _write(f"{where}{f'@{ping} ' if ping else ''}{text}\n")
        _offer(buttons)
        return [Posted(uuid.uuid4().hex, text)]

    async def acknowledge(self, message: Incoming) -> None:
        if self._is_here(message.place):
            # Above the prompt, if one is waiting.
            sys.stderr.write(f"\r(remembered)\n{PROMPT}" if self._prompting else "(remembered)\n")
            sys.stderr.flush()

    async def join(self, place: Place) -> None:
        return None

    def _incoming(self, line: str) -> Incoming:
        text = line.removeprefix(f"@{self.me.name} ").strip()
        place, person = self._caller.place, self._caller.person
        return Incoming(place, uuid.uuid4().hex, person, self._clock(), text, addressed=True, implied=text == line)

    def _is_here(self, place: Place) -> bool:
        """Writes left pending by a chat in another channel are finished in this one, but are not its business."""
        return place == self._caller.place

    async def _command(self, commands: CommandHandler, line: str) -> None:
        word, _, action = line.partition(" ")
        if word == "/press":
            shown = await commands.press(self._caller, action.strip())
        else:
            shown = await commands.command_line(self._caller, line)
        while isinstance(shown, Form):
            _write(f"{shown.title}\n")
            values = {field.name: await self._read(_asking(field)) or field.value for field in shown.fields}
            shown = await commands.press(self._caller, shown.action, values)
        _write(_rendered(shown) + "\n")
        if shown.file:
            # It is not saved, as a copy on disk would outlive an erasure.
            _write(f"{shown.file.name}:\n{shown.file.data.decode(errors='replace')}\n")

    async def _read(self, prompt: str) -> str | None:
        """Read a line on a daemon thread, since a blocked read cannot be cancelled and must not hold up the exit."""
        loop = asyncio.get_running_loop()
        lines: asyncio.Queue[str] = asyncio.Queue()

        def read() -> None:
            line = sys.stdin.readline()
            if not loop.is_closed():
                loop.call_soon_threadsafe(lines.put_nowait, line)

        if self._interactive:
            _write(prompt)
        self._prompting = self._interactive
        threading.Thread(target=read, daemon=True).start()
        line = await lines.get()
        self._prompting = False
        return line.strip() if line else None


class _Printing:
    """A reply that streams to a screen, and is printed whole to a pipe."""

    def __init__(self, *, streams: bool, here: bool) -> None:
        self._streams = streams
        self._here = here
        self._shown = ""

    def update(self, text: str) -> None:
        if self._streams:
            self._show(text)

    async def finish(self, text: str, buttons: Sequence[Button] = ()) -> Sequence[Posted]:
        self._show(f"{text}\n")
        _offer(buttons if self._here else ())
        return [Posted(uuid.uuid4().hex, text)]

    def _show(self, text: str) -> None:
        if self._here:
            _write(text.removeprefix(self._shown) if text.startswith(self._shown) else f"\n{text}")
        self._shown = text


def _asking(field: Field) -> str:
    if field.picks:
        return f"{field.label} (names, or none; Enter for {field.value or 'none'}): "
    if field.choices:
        listed = "".join(f"  {value}: {label}\n" for value, label in field.choices)
        return f"{field.label}\n{listed}Which? (Enter for {field.value}): "
    return f"{field.label}: "


def _rendered(view: View) -> str:
    return "\n".join(filter(None, [view.text, *map(_row, view.rows), *map(_button, view.buttons)]))


def _button(button: Button) -> str:
    return f"[{button.label}] /press {button.action}"


def _offer(buttons: Sequence[Button]) -> None:
    """Show a post's buttons as a notice, so that a pipe gets its text alone."""
    sys.stderr.writelines(f"{_CONTROLS.sub('', _button(button))}\n" for button in buttons)
    sys.stderr.flush()


def _row(row: Row) -> str:
    if row.heading:
        return "\n".join([f"{row.label}: {row.text}".strip(), *map(_button, row.buttons)])
    label = f"{row.label}: " if row.label else ""
    note = f"  ({row.note})" if row.note else ""
    return f"  {label}{row.text}{note}"


def _write(text: str) -> None:
    sys.stdout.write(_CONTROLS.sub("", text))
    sys.stdout.flush()
