"""What a member can do about their own data, its export included, and an admin's purge."""

import gzip
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from bot.commands.base import arguments, pages, rows
from bot.commands.base.call import Call
from bot.commands.base.catalog import ADMIN, BUTTON, MEMBER, action
from bot.commands.base.syntax import UsageError
from bot.protocol.views import Button, Download, View
from bot.wording import count, counted, spaced
from memory.api.privacy import PersonalData
from memory.records.entries import Kind, Place, Visibility
from memory.records.facts import Claim, Fact, holding
from memory.records.results import Erased
from memory.records.trust import HANDOVER_DAYS
from memory.text.times.schedules import Schedule

FILE_NAME = "my-memory.jsonl"
# Under the 10 MB that the strictest platform takes.
_MOST_PLAIN_BYTES = 8 * 2**20

_Line = dict[str, object]


async def opt_out(call: Call) -> View:
    """Store nothing more of the caller's."""
    if unreached := await call.memory.privacy.opt_out(call.viewer):
        return View(f"You have opted out only in part. {_missed(unreached, 'opt-out')}")
    return View(
        f"From now on I store nothing of yours {_where(call)}. I still answer you, and keep neither side of it.\n"
        "What I stored before stays until you use /memory forget-me. /memory opt-in ends this."
    )


async def opt_in(call: Call) -> View:
    """End the caller's opt-out."""
    if not await call.memory.privacy.opt_in(call.viewer):
        return View("You had not opted out.")
    if await call.memory.erasure.opted_out(None, call.person.id):
        return View(
            "I remember what you say in this workspace again, from now on.\n"
            "The opt-out that you gave in a DM still holds elsewhere, until you use /memory opt-in in that DM."
        )
    return View("I remember what you say again, from now on.")


async def forget_me(call: Call) -> View:
    """Erase the caller, after a preview."""
    erased = await call.memory.privacy.preview_forget_me(call.viewer)
    offered = await call.memory.privacy.handover(call.viewer)
    if not call.confirmed:
        keep = "An admin can adopt a shared fact first, so that it stays."
        asked = f"This erases all that you wrote {_where(call)}, and every fact about you: {counted(erased)}."
        elsewhere = await call.memory.privacy.preview_other_shards(call.viewer)
        if elsewhere.messages:
            asked += f" From other servers it takes {count(elsewhere.messages, 'message')} more, and their facts."
        if elsewhere.unreached:
            asked += f"\n{_missed(elsewhere.unreached, 'forget-me')}"
        if offered:
            return _offer(call, asked, offered)
        return _preview(call, asked, erased, keep, f"/{MEMBER} forget-me confirm", "Forget me")
    hand_over = bool(offered) and "shared" in call.options
    left = f"{count(len(offered), 'shared fact waits', 'shared facts wait')} for an admin, without your name.\n"
    if unreached := (await call.memory.privacy.forget_me(call.viewer, hand_over=hand_over)).unreached:
        return View(f"You are forgotten only in part. {_missed(unreached, 'forget-me')}")
    others = ", and all that other servers held" if call.memory.privacy.reaches_other_shards(call.viewer) else ""
    return View(
        f"You are forgotten {_where(call)}. I erased {counted(erased)}{others}.\n{left * hand_over}"
        "I will remember what you say from now on, unless you use /memory opt-out."
    )


def _offer(call: Call, asked: str, offered: list[Fact]) -> View:
    """Nothing is handed over unless the person chooses that."""
    heading = (
        f"{asked}\nThere is no undo. You can leave the shared facts below for an admin to adopt, without your name or "
        f"your messages. I do not use them meanwhile, and erase those that nobody adopts in {HANDOVER_DAYS} days.\n"
        f"To go ahead and leave them: /{MEMBER} forget-me hand-over confirm\n"
        f"To erase them too: /{MEMBER} forget-me confirm\nFacts that you could leave"
    )
    leave = Button("Forget me, and leave these", call.again(page=None, shared="hand-over", confirm="confirm"), "danger")
    erase = Button("Forget me, and erase these", call.again(page=None, shared=None, confirm="confirm"), "danger")
    return pages.listing(call, heading, offered, lambda fact: rows.fact_row(call, fact, named=True), "", leave, erase)


async def purge(call: Call) -> View:
    """Erase a member or a channel, after a preview."""
    user, channel = call.options.get("user"), call.options.get("channel")
    if not (user or channel) and call.place.visibility is Visibility.DM:
        channel = call.place.channel
    if user and not channel:
        return await _purge_member(call, user)
    if channel and not user:
        return await _purge_channel(call, channel)
    raise UsageError(call.command, "Name either a member or a channel.")


async def _purge_member(call: Call, user: str) -> View:
    name = await arguments.name_of(call, user)
    if not call.confirmed:
        erased = await call.memory.privacy.preview_purge_member(call.viewer, user)
        typed = f"@{name}" if await call.memory.stats.called(call.viewer, name) == {user} else "@USER"
        return _purge_preview(call, f"all that {name} wrote, and every fact about them", erased, typed)
    await call.memory.privacy.purge_member(call.viewer, user)
    return View(f"{name} is erased from this workspace's memory.")


async def _purge_channel(call: Call, channel: str) -> View:
    name = rows.channel_called(call, channel)
    if not call.confirmed:
        erased = await call.memory.privacy.preview_purge_channel(call.viewer, channel)
        typed = name if name.startswith("#") else "" if channel == call.place.channel else "#CHANNEL"
        return _purge_preview(call, f"all that I have of {name}, with its threads", erased, typed)
    await call.memory.privacy.purge_channel(call.viewer, channel)
    return View(f"All that I had of {name} is erased. Its mode stays as it was.")


def _purge_preview(call: Call, what: str, erased: Erased, target: str) -> View:
    asked = f"This erases {what}, whether or not you can read it. Of what you can read, that is {counted(erased)}."
    typed = " ".join(filter(None, [f"/{ADMIN} purge", _quoted(target), "confirm"]))
    return _preview(call, asked, erased, "Adopt a shared fact first to keep it.", typed, "Purge")


def _preview(call: Call, asked: str, erased: Erased, keep: str, typed: str, label: str) -> View:
    # Adopting keeps a fact's place, so it cannot outlive that.
    adoptable = "user" in call.options or call.command.group == MEMBER
    held = {fact.id for fact in holding(erased.shared, now=call.memory.clock())}
    shown = [
        rows.fact_row(call, fact, named=True, buttons=_adopting(call, fact) if fact.id in held else ())
        for fact in pages.cut(call, sorted(erased.shared, key=lambda fact: fact.id not in held))
    ]
    text = f"{asked}\nThere is no undo. To go ahead: {typed}"
    heading = f"{text}\n{keep} These shared facts would go" if adoptable else f"{text}\nThese shared facts would go"
    view = pages.page(call, heading, shown, text, total=len(erased.shared))
    return replace(view, buttons=(*view.buttons, Button(label, call.again(page=None, confirm="confirm"), "danger")))


def _adopting(call: Call, fact: Fact) -> tuple[Button, ...]:
    name = f"{rows.subject_of(call, fact)} {spaced(fact.claim.key)}"
    return (Button(f"Adopt {name}", action(BUTTON, "adopt", fact=fact.id)),) if "user" in call.options else ()


def _missed(stores: tuple[str, ...], command: str) -> str:
    return (
        f"I cannot reach the memory of some servers from here ({', '.join(stores)}). "
        f"Use /{MEMBER} {command} in each server that we share, or ask my operator."
    )


def _where(call: Call) -> str:
    return "anywhere" if call.place.is_own_workspace else "in this workspace"


def _quoted(target: str) -> str:
    return f'{target[0]}"{target[1:]}"' if " " in target else target


async def export(call: Call) -> View:
    """Send the caller all that they wrote, and the readable facts about them, as JSON Lines."""
    own = await call.memory.privacy.export(call.viewer)
    data = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in _lines(call, own)).encode()
    file = (
        Download(FILE_NAME, data)
        if len(data) <= _MOST_PLAIN_BYTES
        else Download(f"{FILE_NAME}.gz", gzip.compress(data))
    )
    messages = count(sum(entry.kind is Kind.MESSAGE for entry in own.entries), "message")
    partial = call.memory.privacy.reaches_other_shards(call.viewer)
    rest = " Some servers keep their memory apart: use this command in each of them too." if partial else ""
    return View(f"Your data: {messages} and {count(len(own.facts), 'version')} of facts.{rest}", file=file)


def _lines(call: Call, own: PersonalData) -> Iterator[_Line]:
    yield {"type": "person", "id": call.person.id, "names": own.names}
    for token in own.tokens:
        dates = {"created": token.created.isoformat(), "expires": token.expires.isoformat()}
        yield {"type": "token", "workspace": token.workspace, "name": token.label, "writes": token.writes, **dates}
    beside = _beside(own)
    for fact in own.facts:
        more = {"locked": fact.locked, **beside.get(fact.id, {})}
        yield {"type": "fact", **_place(call, fact.place), **_claim(fact.claim), **more}
    for proposal in own.proposals:
        if not (verdict := proposal.verdict).kept:
            outcome = {"outcome": verdict.outcome, "reason": verdict.reason}
            yield {"type": "proposal", **_place(call, proposal.place), **_claim(verdict.claim), **outcome}
    for entry in own.entries:
        said = {"id": entry.message_id or str(entry.id), "author": entry.author, "time": entry.time.isoformat()}
        yield {"type": entry.kind, **_place(call, entry.place), **said, "text": entry.text, **beside.get(entry.id, {})}


def _beside(own: PersonalData) -> dict[int, _Line]:
    """Gather, by record, what only some records have."""
    found: dict[int, _Line] = defaultdict(dict)
    marks: dict[int, list[_Line]] = defaultdict(list)
    for record, reason, role in own.marks:
        marks[record].append({"mark": reason, **({"role": role} if role else {})})
        found[record]["marks"] = marks[record]
    for record, state in own.questions.items():
        found[record]["question"] = state
    for memo in (each for each in own.memos if each.due):
        repeats = {"repeats": str(Schedule.read(memo.repeat))} if memo.repeat else {}
        found[memo.entry.id] |= {"due": memo.due and memo.due.isoformat(), **repeats}
    for fact in (each for each in own.facts if each.everywhere):
        found[fact.id]["everywhere"] = True
    return found


def _place(call: Call, place: Place) -> _Line:
    name = {"channel_name": place.name} if place.name and rows.is_readable(call, place) else {}
    thread = {"thread": place.thread} if place.thread else {}
    return {"workspace": place.workspace, "channel": place.channel, **name, **thread}


def _claim(claim: Claim) -> _Line:
    return {
        "about": claim.subject.about,
        "subject": claim.subject.id,
        "key": claim.key,
        "value": claim.value,
        "change": claim.change,
        "speaker": claim.speaker,
        "time": claim.time.isoformat(),
        "until": claim.until and claim.until.isoformat(),
        "sources": [item.message_id for item in claim.evidence],
    }
