"""A subject's story."""

from dataclasses import replace

from bot.chat.access import Rank
from bot.commands import pages, rows, subjects
from bot.commands.call import Call
from bot.protocol.views import Row, View
from memory.facts import About, Subject
from memory.tenures import Tenure


async def timeline(call: Call) -> View:
    """List what held when, and what was said of a thing, earliest first."""
    subject = subjects.meant(call)
    if subject.about is About.THING:
        subject = await call.memory.stories.person_called(call.viewer, subject.id) or subject
    story = await call.memory.stories.of(call.viewer, subject)
    told = [tenure for tenure in (*story.own, *story.linked) if _may_list(call, tenure.fact.claim.subject, subject)]
    dated = [(tenure.start, _row(call, tenure, subject)) for tenure in told]
    dated += [(cited.entry.time, rows.cited_row(call, cited)) for cited in story.entries]
    shown = [row for _, row in pages.cut(call, sorted(dated, key=lambda pair: pair[0]))]
    title = await subjects.title(call, subject)
    return pages.page(call, f"The story of {title}, earliest first", shown, f"I know no story of {title}.")


def _may_list(call: Call, of: Subject, asked: Subject) -> bool:
    """As with `show`, only an admin is given another member's own facts as a list."""
    return of.shared or of != asked or of.id == call.person.id or call.rank > Rank.MEMBER


def _row(call: Call, tenure: Tenure, subject: Subject) -> Row:
    first = tenure.versions[0]
    row = rows.fact_row(call, first, rows.learned(call, first), named=first.claim.subject != subject)
    start = rows.day(call, tenure.start)
    opening = "From" if tenure.start > call.now else "Since"
    held = f"{start} to {rows.day(call, tenure.end)}" if tenure.end else f"{opening} {start}"
    return replace(row, label=held, text=f"{row.label} = {row.text}")
