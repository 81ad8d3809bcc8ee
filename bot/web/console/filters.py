"""From the fields above a list to its filter."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta

from bot.commands.base import subjects
from bot.web.console.visit import Notice, Visit
from memory.errors import MnemobotError, StoreError
from memory.records.facts import About, Subject
from memory.records.pages import ListFilter
from memory.text.secrets import storable

MAX_WORDS_CHARS = 500
# No platform gives anyone such an id.
_NOTHING = ListFilter(author="(nobody)")


async def wanted(visit: Visit) -> ListFilter:
    """Read every field. If one cannot be read, the page says why, and lists nothing."""
    try:
        return ListFilter(
            words(visit, "words"),
            await person(visit) or "",
            visit.text("channel"),
            midnight(visit, "since"),
            midnight(visit, "until", days_after=1),
            await _subject(visit),
        )
    except StoreError:
        raise
    except MnemobotError as error:
        visit.notice = Notice(str(error), failed=True)
        return _NOTHING


def words(visit: Visit, name: str) -> str:
    """Read words to search for."""
    return storable(visit.text(name)[:MAX_WORDS_CHARS])


def midnight(visit: Visit, name: str, days_after: int = 0) -> datetime | None:
    """Read a day, and return when it begins in the viewer's zone."""
    if not visit.text(name):
        return None
    try:
        day = date.fromisoformat(visit.text(name))
    except ValueError:
        day = date.min
    if not 1971 <= day.year <= 9000:
        raise MnemobotError("I cannot read that as a day. Write it like 2025-03-01.")
    return datetime.combine(day + timedelta(days_after), time(), visit.call.person.timezone)


async def person(visit: Visit) -> str | None:
    """Read the `author`, by name. A link adds their id, which tells namesakes apart."""
    name, hinted = visit.text("author").removeprefix("@"), visit.text("author_id")
    if not name:
        return None
    if hinted and (await visit.memory.stats.names(visit.viewer, [hinted])).get(hinted) == name:
        return hinted
    return await _called(visit, name)


async def _called(visit: Visit, name: str) -> str:
    found = await visit.memory.stats.called(visit.viewer, name)
    if len(found) > 1:
        raise MnemobotError("Several members go by that name. In the list of facts, pick the one that you mean.")
    if not found:
        raise MnemobotError("I know no member of that name. Write it as it stands in the chat.")
    return found.pop()


async def _subject(visit: Visit) -> Subject | None:
    typed = visit.text("subject")
    if typed.startswith("@"):
        return Subject(About.PERSON, await _called(visit, typed[1:]))
    if typed.startswith("#"):
        named = (key for key, name in visit.call.channels.items() if name.casefold() == typed[1:].casefold())
        return Subject(About.CHANNEL, next(named, ""))
    return subjects.chosen(replace(visit.call, options={"about": typed}))
