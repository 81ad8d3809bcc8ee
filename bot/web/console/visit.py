"""One request to the console: what was sent, who sent it, and the ways to answer."""

import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from http import HTTPStatus
from typing import Annotated
from urllib.parse import urlencode

from cachetools import TTLCache
from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from bot.commands.base import arguments, rows, syntax
from bot.commands.base.call import Call
from bot.commands.base.catalog import BUTTON, COMMANDS
from bot.commands.dispatch import HANDLERS
from bot.protocol.views import Form, View
from bot.web.console.rendering import render
from bot.web.errors import as_refusal
from bot.web.visitors import FORM_KEY_FIELD, Visiting, form_key
from memory import Memory
from memory.errors import MnemobotError, NotFoundError, StoreError
from memory.records.entries import Viewer

PAGE_ROWS = 30
_MOST_PAGES = 100_000
_NUMBER = re.compile(r"[0-9]{1,15}")
_OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]{0,8000}")
_NOT_HERE = "That is not here. It may have been erased, or be somewhere that you cannot read."


@dataclass(frozen=True)
class Notice:
    """What came of a form. After a failure it holds what was typed, so that nothing is lost."""

    text: str = ""
    failed: bool = False
    typed: Mapping[str, str] = field(default_factory=dict)


# By session, for the page that follows a form. In an address or a cookie, the text would be logged, or forged.
_notices: TTLCache[str, Notice] = TTLCache(1000, ttl=60)


@dataclass
class Visit:
    """Pages word things as the slash commands do, and so have a `call`."""

    request: Request
    call: Call
    # The fields of a form that was posted, or else those of the address.
    given: Mapping[str, str]
    notice: Notice

    @property
    def memory(self) -> Memory:
        return self.call.memory

    @property
    def viewer(self) -> Viewer:
        return self.call.viewer

    @property
    def number(self) -> int:
        """The id in the path."""
        if not _NUMBER.fullmatch(typed := self.request.path_params["number"]):
            raise NotFoundError(_NOT_HERE)
        return int(typed)

    @property
    def page(self) -> int:
        return min(max(int(self.text("page")), 1), _MOST_PAGES) if _NUMBER.fullmatch(self.text("page")) else 1

    @property
    def back(self) -> str:
        """Where to return after a form: this page or, for one that a form led to, that form's."""
        if self.request.method == "POST":
            return self.text("back") if _OWN_ADDRESS.fullmatch(self.text("back")) else "/"
        return self.link()

    def text(self, name: str) -> str:
        """Return a field, or ''."""
        return self.given.get(name, "")

    async def numbers(self, name: str) -> list[int]:
        """Return the ids in all of a form's fields of one name."""
        values = (await self.request.form()).getlist(name)
        return list(dict.fromkeys(int(each) for each in values if isinstance(each, str) and _NUMBER.fullmatch(each)))

    def span(self, size: int = PAGE_ROWS, *, more: int = 0) -> dict[str, int]:
        """Return the page's `limit` and `offset`. Asking for one `more` shows whether another page follows."""
        return {"limit": size + more, "offset": (self.page - 1) * size}

    def link(self, path: str = "", **changes: object) -> str:
        """Return this page's address, or another's with the same fields, with some of them changed."""
        kept = {name: value for name, value in {**self.given, **changes}.items() if value}
        return (path or self.request.scope["raw_path"].decode()) + (f"?{urlencode(kept)}" if kept else "")

    async def command(self, group: str, name: str, /, **options: object) -> View:
        """Do what a slash command or its button does."""
        shown = await self.press(group, name, **options)
        assert isinstance(shown, View)
        return shown

    async def press(self, group: str, name: str, /, **options: object) -> View | Form:
        """Run any handler, for the form or the one answer that it gives."""
        command = COMMANDS[group, name]
        checked = syntax.checked(command, {key: str(value) for key, value in options.items()})
        return await HANDLERS[group, name].run(replace(self.call, command=command, options=checked, back=self.back))

    async def with_groups(self) -> Call:
        """Return the call with the names of the workspace's roles."""
        return replace(self.call, groups=await self.call.platform.groups(self.viewer.place.workspace))

    def show(self, template: str, **values: object) -> Response:
        """Answer with a page."""
        call = self.call
        worded: dict[str, Callable[..., str]] = {
            "day": rows.day,
            "where": rows.where,
            "subject_of": rows.subject_of,
            "called": rows.called,
        }
        shared = {"visit": self, **{name: partial(word, call) for name, word in worded.items()}}
        return render(self.request, template, shared | values)

    def confirm(
        self, title: str, told: str, label: str, *, listed: Sequence[object] = (), cancel: str = "", erases: bool = True
    ) -> Response:
        """Ask before going ahead. The button posts the same fields to this address, with `confirm`."""
        fields = {name: value for name, value in self.given.items() if name not in (FORM_KEY_FIELD, "back", "confirm")}
        shown = {"title": title, "told": told, "label": label, "listed": listed, "erases": erases}
        return self.show("confirm.html", fields=fields, cancel=cancel or self.back, **shown)

    def go(self, address: str, notice: Notice) -> Response:
        """Send the browser on to a page, which shows a notice."""
        _notices[form_key(self.request)] = notice
        return RedirectResponse(address, HTTPStatus.SEE_OTHER)


async def _visit(request: Request, visitor: Visiting) -> Visit:
    posted, bot = request.method == "POST", visitor.bot
    sent = await request.form() if posted else request.query_params
    given = {name: _cleaned(value) for name, value in sent.items() if isinstance(value, str)}
    channels = await arguments.channel_names(visitor.memory, visitor.viewer)
    parts = (visitor.memory, bot.platform, bot.access, bot.responder)
    call = Call(*parts, visitor.caller, COMMANDS[BUTTON, "home"], {}, visitor.viewer, channels)
    return Visit(request, call, given, Notice() if posted else _notices.pop(form_key(request), Notice()))


Visited = Annotated[Visit, Depends(_visit)]
Action = Callable[[Visit], Awaitable[str | Response]]


def action(router: APIRouter, path: str) -> Callable[[Action], Action]:
    """Take a form at a path. A text that the handler returns, or its failure, is shown on the form's own page."""

    def register(handler: Action) -> Action:
        @router.post(path, name=handler.__name__)
        async def take(visit: Visited) -> Response:
            try:
                done = await handler(visit)
            except MnemobotError as error:
                if (refusal := as_refusal(error)).status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                    raise
                typed = {name: value[:10_000] for name, value in list(visit.given.items())[:20]}
                return visit.go(visit.back, Notice(str(refusal), failed=True, typed=typed))
            return visit.go(visit.back, Notice(done)) if isinstance(done, str) else done

        return handler

    return register


@contextmanager
def looking_up() -> Iterator[None]:
    """Answer alike for an id that was never used, one that is erased, and one that the viewer cannot read."""
    try:
        yield
    except StoreError:
        raise
    except MnemobotError:
        raise not_here() from None


def not_here() -> NotFoundError:
    """Return the one answer for all that cannot be shown."""
    return NotFoundError(_NOT_HERE)


def _cleaned(typed: str) -> str:
    return typed.replace("\0", "").replace("\r\n", "\n").encode(errors="replace").decode().strip()
