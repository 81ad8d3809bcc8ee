"""Listing and reading standing pages."""

from bot.commands.base import catalog, pages, rows
from bot.commands.base.call import Call
from bot.protocol.views import Button, Row, View
from memory.records.briefings import Page, Point
from memory.records.facts import Fact

_NONE_YET = "There are no pages yet. Once a day I write one for each project or topic that keeps coming up."


async def read(call: Call) -> View:
    """List the pages that the caller can read, or show one."""
    if "topic" in call.options:
        return _shown(call, await call.memory.pages.one(call.viewer, call.options["topic"]))
    found = await call.memory.pages.all(call.viewer)

    def row_of(page: Page) -> Row:
        return Row(page.entry.text.partition("\n")[0], page.topic, _state(call, page), buttons=(_button(page),))

    return pages.listing(call, "Pages", found, row_of, _NONE_YET)


async def open_listed(call: Call) -> View:
    """Show a listed page."""
    return _shown(call, await call.memory.pages.one(call.viewer, int(call.options["number"])))


async def suggest_topics(call: Call) -> list[str]:
    """List the topics that have a page."""
    return [page.topic for page in await call.memory.pages.all(call.viewer)]


def _shown(call: Call, page: Page) -> View:
    back = Button("All pages", catalog.action(catalog.MEMBER, "pages"))
    return View(f"{page.topic}: {_state(call, page)}", tuple(_row(call, point) for point in page.points), (back,))


def _state(call: Call, page: Page) -> str:
    outdated = "; out of date, so I do not use it until I have written it again" * page.outdated
    return f"written {rows.day(call, page.entry.time)}{outdated}"


def _button(page: Page) -> Button:
    return Button(f"Read {page.topic}", catalog.action(catalog.BUTTON, "page", number=page.entry.id))


def _row(call: Call, point: Point) -> Row:
    notes = (
        f"{each.speaker_name or 'Someone'} in {rows.where(call, each.place)}, {rows.day(call, each.claim.time)}"
        if isinstance(each, Fact)
        else f"{rows.where(call, each.entry.place)}, {rows.day(call, each.entry.time)}"
        for each in point.sources
    )
    link = next((rows.link_to(call, *at) for at in rows.messages_behind(point.sources)), None)
    return Row(point.text, note="; ".join(dict.fromkeys(notes)), link=link)
