"""The first page: searching, and asking with citations."""

from urllib.parse import urlencode

from fastapi import APIRouter, Response
from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.web.console import filters, items
from bot.web.console.visit import Notice, Visit, Visited, action
from memory.errors import MnemobotError
from memory.records.entries import Kind, Question
from memory.records.facts import Outcome
from memory.records.pages import SHARED, ListFilter

router = APIRouter()

KINDS = {"facts": Kind.FACT, "messages": Kind.MESSAGE, "journal": Kind.JOURNAL, "documents": Kind.DOCUMENT}
MAX_QUESTION_CHARS = 2000
_HITS = 15
_MOST_PAGES = 50
_LATEST = 6
# A model repeats what it reads, so its text gets no HTML and no pictures.
_MARKDOWN = MarkdownIt("commonmark", {"html": False, "breaks": True}).disable("image")


@router.get("/")
async def search(visit: Visited) -> Response:
    """Find records, best first. With no words, show what is new."""
    memory, call, query = visit.memory, visit.call, filters.words(visit, "q")
    if not query:
        latest = await memory.knowledge.page(visit.viewer, ListFilter(about=SHARED), limit=_LATEST, newest_first=True)
        waits = visit.viewer.is_admin and await memory.review.writes(visit.viewer, Outcome.WAITING, limit=1)
        return visit.show("home.html", latest=[items.of_fact(call, fact) for fact in latest.items], waits=waits)
    question, kind, span = Question(query, call.now), KINDS.get(visit.text("kind")), visit.span(_HITS, more=1)
    within = visit.page <= _MOST_PAGES
    hits = await memory.search.best(visit.viewer, question, kind=kind, author=None, **span) if within else []
    found = await memory.review.cite(visit.viewer, (hit.entry.id for hit in hits[:_HITS]))
    shown = [items.of_record(call, each, query) for each in found]
    return visit.show("search.html", found=shown, kinds=KINDS, more=len(hits) > _HITS)


@action(router, "/search")
async def submit(visit: Visit) -> Response:
    """Turn the search box into an address that can be kept."""
    return visit.go(f"/?{urlencode({'q': filters.words(visit, 'q')})}", Notice())


@action(router, "/ask")
async def ask(visit: Visit) -> Response:
    """Have the model answer. Neither question nor answer is kept."""
    call, question = visit.call, visit.text("q")
    if not 0 < len(question) <= MAX_QUESTION_CHARS:
        raise MnemobotError(f"Type a question of at most {MAX_QUESTION_CHARS:,} characters.")
    with call.using_the_model():
        answer = await call.responder.unkept(visit.viewer, call.person, question)
    text = "\n".join(line for line in answer.text.split("\n") if line not in answer.added)
    sources = [items.of_source(call, source) for source in answer.cited]
    marks = {added.partition("](")[2].removesuffix(")"): added[1:].partition("](")[0] for added in answer.added}
    return visit.show("answer.html", answer=Markup(_MARKDOWN.render(text)), sources=sources, marks=marks)
