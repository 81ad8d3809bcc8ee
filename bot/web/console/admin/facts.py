"""All facts, filtered, and changing many at once. Each change has a preview."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from fastapi import APIRouter, Response

from bot.commands.base import rows
from bot.commands.base.catalog import BUTTON
from bot.web.console import filters
from bot.web.console.facts import value_field
from bot.web.console.visit import Notice, Visit, Visited, action
from bot.web.errors import as_refusal
from bot.wording import count
from memory.api.reverts import Reverted
from memory.errors import MnemobotError
from memory.records.facts import Fact
from memory.records.pages import EVERYTHING

router = APIRouter(prefix="/facts")

PAGE_FACTS = 50
_COUNTED_AHEAD = 200
_FINAL = "There is no undo."


@dataclass(frozen=True)
class Change:
    """What would become of one fact. With no `after`, it goes, or stays as it is."""

    label: str
    before: str
    after: str
    note: str


@dataclass(frozen=True)
class Bulk:
    """One kind of change. `apply` makes it to one fact, and returns what there is to tell."""

    verb: str
    done: str
    told: str
    preview: Callable[[Visit, Fact], Awaitable[Change]]
    apply: Callable[[Visit, Fact], Awaitable[str | None]]


@router.get("")
async def facts(visit: Visited) -> Response:
    """List the facts that hold, newest first."""
    wanted, offset = await filters.wanted(visit), visit.span(PAGE_FACTS)["offset"]
    filtered, count_to = wanted != EVERYTHING, offset + _COUNTED_AHEAD
    span = slice(offset, offset + PAGE_FACTS)
    found = await visit.memory.knowledge.page_to_moderate(visit.viewer, wanted, span, count_to)
    at_least = count_to if filtered and found.total >= count_to else 0
    return visit.show("admin/facts.html", found=found, size=PAGE_FACTS, filtered=filtered, at_least=at_least)


@action(router, "/preview")
async def preview(visit: Visit) -> Response:
    """Show what a change would do to each chosen fact."""
    name, chosen = visit.text("do"), await _chosen(visit)
    if name == "revert":
        changes = restored(visit, await visit.memory.reverts.preview_versions(visit.viewer, [f.id for f in chosen]))
        verb, told = "Revert", f"Each of these values is taken back, and the one before it holds again. {_FINAL}"
    else:
        bulk, chosen = _bulk(name), _one_of_each(chosen, by_place=name == "edit")
        changes, verb, told = [await bulk.preview(visit, fact) for fact in chosen], bulk.verb, bulk.told
    changing = sum(bool(each.after) for each in changes) or len(changes)
    label = f"{verb} {count(changing, 'fact')}"
    return visit.show("admin/bulk.html", label=label, told=told, changes=changes, ids=[fact.id for fact in chosen])


@action(router, "/apply")
async def apply(visit: Visit) -> Response | str:
    """Make a change that was previewed. One fact's failure does not stop the rest."""
    name, chosen = visit.text("do"), await _chosen(visit)
    if name == "revert":
        reverted = await visit.memory.reverts.revert_versions(visit.viewer, [fact.id for fact in chosen])
        return f"Reverted {count(len(reverted.facts), 'fact')}."
    bulk, done, left = _bulk(name), 0, []
    for fact in _one_of_each(chosen, by_place=name == "edit"):
        try:
            problem = await bulk.apply(visit, fact)
        except MnemobotError as error:
            problem = str(as_refusal(error))
        done += not problem
        left += [f"{_label(visit, fact)}: {problem}"] if problem else []
    return visit.go(visit.back, Notice("\n".join([f"{bulk.done} {count(done, 'fact')}.", *left]), failed=not done))


def restored(visit: Visit, reverted: Reverted) -> list[Change]:
    """Show what holds again after a revert."""
    return [
        _change(visit, each.taken, ", ".join(fact.claim.value for fact in each.values) or "(no value)")
        for each in reverted.facts
    ]


async def _chosen(visit: Visit) -> list[Fact]:
    numbers = (await visit.numbers("shown" if visit.text("all") else "fact"))[:PAGE_FACTS]
    if found := [each for each in await visit.memory.review.cite(visit.viewer, numbers) if isinstance(each, Fact)]:
        return found
    raise MnemobotError("Tick at least one fact first.")


def _one_of_each(chosen: Sequence[Fact], *, by_place: bool) -> list[Fact]:
    """A fact with several values is listed once for each."""
    return list({(f.claim.subject, f.claim.key, f.place if by_place else None): f for f in chosen}.values())


def _label(visit: Visit, fact: Fact) -> str:
    return rows.fact_row(visit.call, fact, named=True).label


def _change(visit: Visit, fact: Fact, after: str = "", note: str = "") -> Change:
    row = rows.fact_row(visit.call, fact, note, named=True)
    return Change(row.label, row.text, after, row.note)


async def _edited(visit: Visit, fact: Fact) -> tuple[str, str, str]:
    """Return a fact's text, its new text, and who can read that."""
    field, old, new = await value_field(visit, fact), visit.text("find"), visit.text("replace")
    return field.value, (field.value.replace(old, new).strip() if old else new) or field.value, field.label


async def _preview_edit(visit: Visit, fact: Fact) -> Change:
    before, after, audience = await _edited(visit, fact)
    return Change(_label(visit, fact), before, after * (after != before), audience if after != before else "No change")


async def _edit(visit: Visit, fact: Fact) -> str | None:
    before, after, _ = await _edited(visit, fact)
    if after == before:
        return "It stays as it was."
    told = await visit.command(BUTTON, "edit", fact=fact.id, value=after)
    held = await visit.memory.knowledge.current(visit.viewer, fact.claim.subject, fact.claim.key)
    return None if any(each.id > fact.id and each.claim.speaker == visit.viewer.user for each in held) else told.text


async def _as_it_is(visit: Visit, fact: Fact) -> Change:
    return _change(visit, fact)


async def _lock(visit: Visit, fact: Fact) -> None:
    call, knowledge = visit.call, visit.memory.knowledge
    everyone = await call.access.viewer(await knowledge.place_to_edit(call.viewer, fact), call.person, alone=False)
    await knowledge.lock(call.viewer, everyone, fact.claim.subject, fact.claim.key)


async def _unlock(visit: Visit, fact: Fact) -> None:
    await visit.memory.knowledge.unlock(visit.viewer, fact.claim.subject, fact.claim.key)


async def _preview_erase(visit: Visit, fact: Fact) -> Change:
    versions = await visit.memory.knowledge.erasable(visit.viewer, fact.claim.subject, fact.claim.key)
    return _change(visit, fact, note=f"{count(len(versions), 'version')} that you can read")


async def _erase(visit: Visit, fact: Fact) -> str | None:
    erased = await visit.memory.knowledge.forget(visit.viewer, fact.claim.subject, fact.claim.key)
    return None if erased else "It is gone already, or was stated outside this workspace."


_BULK = {
    "edit": Bulk("Edit", "Edited", "Each new value is stated by you, where the old one was.", _preview_edit, _edit),
    "lock": Bulk(
        "Lock", "Locked", "Only admins can change these. A member's value waits for review.", _as_it_is, _lock
    ),
    "unlock": Bulk("Unlock", "Unlocked", "Members can change these again.", _as_it_is, _unlock),
    "erase": Bulk("Erase", "Erased", f"These go with all their earlier values. {_FINAL}", _preview_erase, _erase),
}


def _bulk(name: str) -> Bulk:
    if name not in _BULK:
        raise MnemobotError("Choose what to do with the facts.")
    return _BULK[name]
