"""Records of any kind as the items of a list, and the addresses of their pages."""

from dataclasses import dataclass
from urllib.parse import urlencode

from markdown_it import MarkdownIt

from bot.commands.base import rows
from bot.commands.base.call import Call
from memory.api.search import excerpt
from memory.records.answers import Source
from memory.records.documents import citation_and_body
from memory.records.entries import Kind, Role
from memory.records.facts import Fact, Subject
from memory.records.results import Cited

_EXCERPT_CHARS = 600
_EMPHASIS = MarkdownIt("zero").enable(["emphasis", "backticks"])


@dataclass(frozen=True)
class Item:
    """`link` leads to the message in the chat, and `address` to a page of the console."""

    label: str
    text: str
    note: str
    link: str | None = None
    address: str = ""
    tag: str = ""


def of_fact(call: Call, fact: Fact, *, named: bool = True, tag: str = "") -> Item:
    """Show a fact. If `named`, its label says what it is about."""
    row = rows.fact_row(call, fact, named=named)
    return Item(row.label, row.text, row.note, row.link, f"/facts/{fact.id}", tag)


def of_record(call: Call, record: Fact | Cited, sought: str = "") -> Item:
    """Show any record. A long one is cut to where it has the words that were `sought`."""
    if isinstance(record, Fact):
        return of_fact(call, record, tag="Fact")
    entry, row = record.entry, rows.cited_row(call, record)
    label, text, address, tag = row.label, entry.text, "", ""
    if entry.kind is Kind.DOCUMENT:
        citation, text = citation_and_body(text)
        label, tag = citation.strip("[]"), "Document"
    elif entry.kind is Kind.PAGE:
        address = f"/pages/{entry.id}"
    elif entry.role is Role.ASSISTANT:
        text, address, tag = _without_markup(text), f"/replies/{entry.id}", "Reply"
    return Item(label, excerpt(text, sought, _EXCERPT_CHARS), row.note, row.link, address, tag)


def of_source(call: Call, source: Source) -> Item:
    """Show what an answer drew on."""
    return of_record(call, source.fact or Cited(source.entry, source.message))


def timeline_address(subject: Subject) -> str:
    """Return the address of a subject's timeline."""
    return f"/timeline?{urlencode({'kind': subject.about, 'about': subject.id})}"


def _without_markup(reply: str) -> str:
    return "".join(part.content for line in _EMPHASIS.parseInline(reply) for part in line.children or ())
