"""Searching, asking and timelines, where an answer came from, and sharing a result."""

import re
from dataclasses import replace
from functools import partial

from bot.chat import servers
from bot.commands import everywhere, facts, journal
from bot.commands.base import arguments, pages, rows, subjects, syntax
from bot.commands.base.call import Call
from bot.commands.base.catalog import COMMANDS, MEMBER, action
from bot.commands.base.syntax import UsageError
from bot.protocol.views import Button, Row, View
from memory.records.entries import Kind, Question, Visibility
from memory.records.facts import Subject
from memory.records.history import Validity
from memory.text.secrets import storable
from memory.text.terms import terms

_KINDS = {"facts": Kind.FACT, "journal": Kind.JOURNAL, "messages": Kind.MESSAGE, "documents": Kind.DOCUMENT}
# A match that lies further into a text than this might be cut off.
_SURELY_SHOWN_CHARS = 200
_LEAD_CHARS = 60
_REPLY_CHARS = 150


async def search(call: Call) -> View:
    """Find records, best first."""
    query = storable(await arguments.spelt_out(call, call.options["query"]))
    kind = _KINDS.get(call.options.get("kind", ""))
    hits = await call.memory.search.best(
        call.viewer,
        Question(query, call.now),
        kind=kind,
        author=call.options.get("from"),
        limit=pages.PAGE_ROWS + 1,
        offset=pages.span(call)["offset"],
    )
    found = await call.memory.review.cite(call.viewer, (hit.entry.id for hit in hits))
    shown = [_from_the_match(rows.cited_row(call, each), query) for each in found]
    kinds = [Button(f"Only {name}", call.again(kind=name, page=None)) for name in _KINDS] if shown else []
    buttons = [Button("Every kind", call.again(kind=None, page=None))] if kind else kinds
    if shown and not call.options.keys() & {"from", "kind", "page"} and call.place.visibility is not Visibility.DM:
        buttons.append(Button("Share here", action(MEMBER, "share", line=f"search {query}")))
    return pages.page(call, f"Found for: {pages.clipped(query, 100)}", shown, "I found nothing for that.", *buttons)


async def ask(call: Call) -> View:
    """Have the model answer. Neither question nor answer is kept."""
    question = await arguments.spelt_out(call, call.options["question"])
    with call.using_the_model():
        if name := call.options.get("server"):
            server = servers.named(await servers.proved(call.memory, call.platform, call.viewer), name)
            return View(await call.responder.about(server, call.person, question), markdown=True)
        return View(await call.responder.privately(call.caller, question, shared=not call.viewer.alone), markdown=True)


async def suggest_servers(call: Call) -> list[str]:
    """List the servers that the caller may ask about from here."""
    return list(await servers.proved(call.memory, call.platform, call.viewer))


async def why(call: Call) -> View:
    """Show the quotes behind a fact, or the memories behind the last reply."""
    if "key" in call.options:
        return await _behind_a_fact(call)
    if subjects.chosen(call):
        raise UsageError(call.command, "KEY is missing.")
    reply, used = await call.memory.review.behind_last_reply(call.viewer)
    if reply is None:
        return View("I have no stored reply here.")
    said = f'my reply "{pages.clipped(" ".join(reply.text.split()), _REPLY_CHARS)}"'
    row_of = partial(rows.cited_row, call)
    return pages.listing(call, f"What I had before me for {said}", used, row_of, f"No memory stands behind {said}.")


async def _behind_a_fact(call: Call) -> View:
    held = await facts.held_meant(call)
    quoted = await call.memory.messages.get(item.record for fact in held for item in fact.claim.evidence)
    speakers = {entry.id: rows.called(call, entry.author, entry.author_name) for entry in quoted}
    shown = []
    for fact in held:
        how = "" if fact.claim.evidence else "typed in a command"
        shown.append(rows.fact_row(call, fact, how, f"confidence {fact.claim.confidence:.0%}", named=False))
        for item in fact.claim.evidence:
            link = rows.link_to(call, fact.place, item.message_id)
            shown.append(Row(f'"{item.quote}"', speakers.get(item.record, ""), rows.day(call, item.time), link))
    title = await subjects.title(call, held[0].claim.subject)
    return pages.page(call, f"Why I believe this about {title}", pages.cut(call, shown), "", total=len(shown))


def _from_the_match(row: Row, query: str) -> Row:
    """Start a long text near the first word that was searched for."""
    wanted = set(terms(query))
    at = next((word.start() for word in re.finditer(r"\w+", row.text) if wanted.intersection(terms(word[0]))), 0)
    return replace(row, text=f"…{row.text[at - _LEAD_CHARS :]}") if at > _SURELY_SHOWN_CHARS else row


async def timeline(call: Call) -> View:
    """List what held when, and what was said of a thing, earliest first."""
    span = pages.WHOLE if call.filter else pages.span(call)
    found = await call.memory.knowledge.timeline(call.viewer, subjects.meant(call), **span)
    dated = [(validity.start, _row(call, validity, found.subject)) for validity in found.values]
    dated += [(cited.entry.time, rows.cited_row(call, cited)) for cited in found.entries]
    shown = [row for _, row in sorted(dated, key=lambda pair: pair[0])]
    title = await subjects.title(call, found.subject)
    heading, empty = f"The timeline of {title}, earliest first", f"I have no timeline for {title}."
    if call.filter:
        return pages.listing(call, heading, shown, lambda row: row, empty)
    return pages.page(call, heading, shown, empty, total=found.total)


def _row(call: Call, validity: Validity, subject: Subject) -> Row:
    first = validity.versions[0]
    row = rows.fact_row(call, first, rows.learned(call, first), named=first.claim.subject != subject)
    start = rows.day(call, validity.start)
    opening = "From" if validity.start > call.now else "Since"
    held = f"{start} to {rows.day(call, validity.end)}" if validity.end else f"{opening} {start}"
    return replace(row, label=held, text=f"{row.label} = {row.text}")


_SHAREABLE = {
    "show": facts.show,
    "search": search,
    "journal": journal.read,
    "timeline": timeline,
    "ask": ask,
}


async def share(call: Call) -> View:
    """Run a command again as everyone here would see it, and post that. The post is not stored."""
    name, rest, *_ = [*call.options["line"].removeprefix(f"/{MEMBER} ").split(maxsplit=1), ""]
    if (name := name.casefold()) in everywhere.WORDS:
        return await everywhere.typed(call, rest, wide=everywhere.WORDS[name])
    if name not in _SHAREABLE:
        raise syntax.UsageError(call.command, f"Start with one of: {', '.join([*_SHAREABLE, *everywhere.WORDS])}.")
    (await call.memory.workspaces.policy(call.place.workspace)).require_on(call.place)
    command, viewer = COMMANDS[MEMBER, name], await call.writer()
    options = syntax.checked(command, syntax.parse(command, rest))
    public = replace(call, command=command, options=options, viewer=viewer)
    public = await arguments.resolved(replace(public, channels=await arguments.channel_names(call.memory, viewer)))
    view = pages.fitted(await _SHAREABLE[name](public))
    if not (view.rows or view.markdown):
        return View(f"Nothing was posted. Going by what everyone here may read: {view.text}")
    asked = storable(await arguments.spelt_out(public, options.get("question", "")))
    heading = rows.literal(f"{call.person.name} asked: {asked}" if asked else f"Shared by {call.person.name}.")
    await call.platform.post(call.place, f"{heading}\n\n{rows.rendered(view)}")
    return View("Posted, from only what everyone here may read.")
