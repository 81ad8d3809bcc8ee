"""The API's routes that write and erase, for tokens that may."""

from http import HTTPStatus
from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, Depends, UploadFile

from bot.commands.base import rows
from bot.documents import reading
from bot.web.api import answers
from bot.web.api.answers import Document, Erased, Record, Stated
from bot.web.api.arguments import Confirmation, Id, NewFact, NewMessage, subject_of
from bot.web.api.reading import readable_fact
from bot.web.errors import WebError
from bot.web.site import Visitor
from bot.web.visitors import Visiting
from memory.errors import MnemobotError, NotEntitledError
from memory.records.facts import Change, Outcome, same_value

router = APIRouter()


async def writer(visitor: Visiting) -> Visitor:
    """Refuse a token that only reads."""
    visitor.memory.grants.require_writes(visitor.grant)
    return visitor


Writing = Annotated[Visitor, Depends(writer)]


@router.post("/facts", tags=["facts"])
async def state_fact(visitor: Writing, new: NewFact) -> Stated:
    """State a fact as the token's owner. It is checked as one from `/memory set` is."""
    await visitor.require_right_to_post()
    knowledge, viewer, subject = visitor.memory.knowledge, visitor.viewer, subject_of(visitor, new.about)
    verdict = await knowledge.set(viewer, subject, new.key, new.value, change=Change.ADD if new.add else Change.SET)
    if verdict.outcome is Outcome.WAITING:
        return Stated(outcome="waiting", message=f"It waits for an admin: {rows.reason(verdict)}.", fact=None)
    if not verdict.kept:
        raise MnemobotError(f"Not saved: {rows.reason(verdict)}.")
    held = await knowledge.current(viewer, subject, verdict.claim.key)
    fact = next((each for each in held if same_value(each.claim.value, verdict.claim.value)), None)
    channel = answers.channel_of(viewer.place)
    return Stated(
        outcome="stored" if verdict.outcome is Outcome.ACCEPTED else "known",
        message=f"Saved for whoever can read #{channel.name}." if channel else "Saved for the token's owner alone.",
        fact=answers.fact_of(visitor, fact) if fact else None,
    )


@router.delete("/facts/{fact}", tags=["facts"])
async def erase_fact(visitor: Writing, fact: Id) -> Erased:
    """Erase every version of a fact of the owner's, and mask its values in what is stored. There is no undo."""
    claim = (await readable_fact(visitor, fact)).claim
    return Erased(facts=len(await visitor.memory.knowledge.forget(visitor.viewer, claim.subject, claim.key)))


@router.post("/messages", tags=["messages"], status_code=HTTPStatus.CREATED)
async def add_message(visitor: Writing, new: NewMessage) -> Record:
    """Store a message of the owner's. It is searchable at once, is read for facts later, and is posted nowhere."""
    await visitor.require_right_to_post()
    stored = await visitor.memory.submissions.add_message(visitor.viewer, new.text, new.reference)
    return answers.record_of(visitor, stored)


@router.delete("/messages/{message}", tags=["messages"])
async def erase_message(visitor: Writing, message: Id) -> Erased:
    """Erase a message of the owner's from memory, with all that came of it. There is no undo."""
    return Erased.of(await visitor.memory.submissions.erase_message(visitor.viewer, message))


@router.post("/documents", tags=["documents"], status_code=HTTPStatus.CREATED)
async def add_document(visitor: Writing, file: UploadFile) -> Document:
    """Keep a PDF, Office, HTML, CSV or text file, in place of the owner's earlier one of that name."""
    await visitor.require_right_to_post()
    name = reading.title(PurePosixPath(file.filename or "").name) or "untitled"
    try:
        contents = await reading.read(name, await file.read())
    except reading.UnreadableError as error:
        raise MnemobotError(f"That file cannot be kept: {error}.") from None
    kept = await visitor.memory.documents.upload(visitor.viewer, visitor.viewer.place.channel, contents)
    return answers.document_of(visitor, kept.document)


@router.delete("/documents/{document}", tags=["documents"], status_code=HTTPStatus.NO_CONTENT)
async def erase_document(visitor: Writing, document: Id) -> None:
    """Erase a document that the owner shared. There is no undo."""
    found = await visitor.memory.submissions.document(visitor.viewer, document)
    await visitor.memory.documents.remove(visitor.viewer, str(found.entry.id))


@router.post("/me/forget", tags=["token"])
async def forget_owner(visitor: Writing, given: Confirmation) -> Erased:
    """Erase all that the owner wrote in the workspace, every fact about them, and their tokens. There is no undo."""
    if visitor.grant.channel:
        raise NotEntitledError("A token for one channel cannot erase its owner: use /memory forget-me.")
    if given.confirm != f"forget {visitor.viewer.user}":
        raise MnemobotError("Nothing was erased. Give as confirm the word forget, a space, and the owner's id.")
    erased = await visitor.memory.privacy.forget_me(visitor.viewer)
    if erased.unreached:
        message = "The owner is forgotten only in part, as some servers are out of reach: use /memory forget-me later."
        raise WebError(HTTPStatus.SERVICE_UNAVAILABLE, message)
    return Erased.of(erased)
