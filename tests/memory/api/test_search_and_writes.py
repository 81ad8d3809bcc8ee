"""What a surface other than chat gets from the operations alone."""

from datetime import UTC

import pytest

from memory import Rank, Viewer
from memory.api.search import UnclearSearchError
from memory.api.writes import Veto
from memory.llm.model import Job, Purpose
from memory.records.entries import Kind
from memory.records.facts import About
from memory.records.memos import MemoRequest
from memory.records.tools import Forget, Instruct, Remember, SearchArguments
from memory.text.escaping import Labels
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, dm

JOB = Job(Purpose.CHECK, GENERAL.workspace, ANA.id)


async def said(chat, memory, text):
    message = await chat.say(ANA, text)
    return [await memory.messages.find(message.place, message.id)]


async def test_a_search_finds_only_what_its_viewer_may_read(chat, memory, clock):
    await chat.say(ANA, "The quokka is a surprise", dm(ANA))
    given = SearchArguments(words="quokka")
    assert (await memory.search.everything(Viewer(dm(ANA), ANA.id), given, clock(), Labels())).items
    assert not (await memory.search.everything(Viewer(GENERAL, BO.id), given, clock(), Labels())).items
    with pytest.raises(UnclearSearchError, match="YYYY-MM-DD"):
        await memory.search.everything(Viewer(GENERAL, BO.id), SearchArguments(since="soon"), clock(), Labels())


@pytest.mark.parametrize(("value", "kept"), [("Kakoune", True), ("Emacs", False)])
async def test_a_vetted_call_still_passes_the_gate(chat, memory, value, kept):
    call = Remember(quote=f"my editor is {value}", key="editor", value=value)
    messages = await said(chat, memory, "Remember that my editor is Kakoune")
    [turn] = await memory.writes.vet(JOB, messages, UTC, Labels(), [("remember", call)])
    [verdict] = await memory.writes.remember(Viewer(GENERAL, ANA.id), turn, call, {})
    assert verdict.kept is kept


async def test_an_ending_that_the_speaker_did_not_ask_for_is_vetoed(chat, memory):
    undo = Instruct(quote="undo it", applies_to="persona", edit="undo")
    calls = [("forget", Forget(quote="forget my editor", key="editor")), ("instruct", undo)]
    assert await memory.writes.vet(JOB, await said(chat, memory, "Hello"), UTC, Labels(), calls) == [Veto.UNQUOTED] * 2


async def test_a_shared_memo_is_set_and_ended_by_the_viewers_rank(memory):
    member, admin = Viewer(GENERAL, ANA.id), Viewer(GENERAL, ADMIN.id, rank=Rank.APPOINTED)
    charter = MemoRequest(Kind.BLOCK, About.CHANNEL, "Be kind.")
    assert not (await memory.memos.set(member, charter)).kept
    assert (await memory.memos.set(admin, charter)).kept
    memo = await memory.memos.last_change(member, About.CHANNEL)
    assert not (await memory.memos.end(member, memo)).kept
    assert (await memory.memos.end(admin, memo)).kept
