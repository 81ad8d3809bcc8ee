"""Erasure and consent reach the copies of someone's words that other features make."""

from dataclasses import replace

import pytest

from bot.protocol.events import Attachment
from memory.records.entries import Kind, Viewer
from memory.records.facts import Outcome
from memory.records.rights import Rank
from memory.store import facts
from tests.standins.model import default_script, schema_name
from tests.standins.parrot import parrot
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM
from tests.standins.scripts import calling
from tests.support import files_holding

WORD = "Zyxwomblat"
THREAD = replace(GENERAL, thread="t1")


def file(name, text):
    async def read():
        return text.encode()

    return (Attachment(name, "text/plain", len(text), read),)


async def accept_what_waits(chat, memory):
    (waiting,) = await memory.review.writes(Viewer(GENERAL, ADMIN.id, rank=Rank.ADMIN), Outcome.WAITING, limit=5)
    await chat.command(ADMIN, f"/memory-admin review accept {waiting.id}")


@pytest.mark.parametrize("erasure", ["delete", "edit", "forget-me"])
@pytest.mark.parametrize("where", [GENERAL, THREAD], ids=["quoted", "thread"])
async def test_reply_goes_with_an_unstored_message_that_it_repeats(chat, model_server, data_dir, where, erasure):
    said = await chat.overhear(ANA, f"I live on {WORD}", where)
    quoted = None if where.thread else said
    model_server.script = calling(then="Quokkas are marsupials.")
    await chat.say(BO, "Tell me about an animal", where, quoted=quoted)
    model_server.script = calling(then=f"She lives on {WORD}.")
    await chat.say(BO, "What does this say?", where, quoted=quoted)
    assert files_holding(data_dir, WORD)
    if erasure == "delete":
        await chat.bot.delete("w", where.thread or where.channel, [said.id])
    elif erasure == "edit":
        await chat.edit(said, "Never mind")
    else:
        await chat.command(ANA, "/memory forget-me confirm")
    assert files_holding(data_dir, WORD) == []
    assert files_holding(data_dir, "marsupials")


async def test_reply_is_not_stored_if_the_message_that_it_quotes_is_deleted_meanwhile(chat, model_server, data_dir):
    said = await chat.overhear(ANA, f"I live on {WORD}")

    async def script(body):
        await chat.delete(said)
        return default_script(body) if schema_name(body) else f"She lives on {WORD}."

    model_server.script = script
    await chat.say(BO, "What does this say?", quoted=said)
    assert WORD in chat.last_post
    assert files_holding(data_dir, WORD) == []


async def test_forgotten_value_is_masked_in_a_documents_name(chat, data_dir):
    await chat.command(ANA, f"/memory set street {WORD}")
    await chat.say(ANA, "The lease", attachments=file(f"{WORD}.md", "The rent is due monthly."))
    await chat.command(ANA, "/memory forget street")
    assert files_holding(data_dir, WORD) == []


async def test_refused_write_keeps_no_words_that_the_model_took_from_elsewhere(chat, model_server, data_dir):
    said = await chat.say(ANA, f"We meet at {WORD}", RANDOM)
    model_server.script = calling(("remember", {"key": "venue", "value": WORD}))
    await chat.say(BO, "Remember where we meet")
    await chat.delete(said)
    assert files_holding(data_dir, WORD) == []


@pytest.mark.parametrize("waits", [False, True])
async def test_retraction_goes_with_the_message_whose_value_it_bears(chat, memory, model_server, data_dir, waits):
    model_server.script = calling(("remember", {"key": "car", "value": WORD}))
    said = await chat.say(ANA, f"I drive a {WORD}")
    held = await memory.facts(Viewer(GENERAL, ANA.id), ANA.id)
    await memory.db.write(facts.set_locked, [fact.id for fact in held], locked=waits)
    model_server.script = calling(("remember", {"quote": "I sold my car", "key": "car", "ends": WORD}))
    await chat.say(ANA, "I sold my car")
    if waits:
        await accept_what_waits(chat, memory)
    assert await memory.facts(Viewer(GENERAL, ANA.id), ANA.id) == []
    await chat.delete(said)
    assert files_holding(data_dir, WORD) == []


async def test_summary_takes_no_value_from_the_facts_that_its_prompt_held(chat, memory, model_server):
    await chat.command(ANA, f"/memory set street {WORD}", RANDOM)
    await chat.say(ANA, "The roadworks outside my house are loud")
    digest = {"summary": f"Ana complained of roadworks. She lives on {WORD}.", "facts": []}
    model_server.script = lambda _: digest
    await memory.consolidate()
    (number,) = await memory.journal.newest(Viewer(GENERAL, ANA.id), None, limit=5)
    assert (await memory.journal.entry(Viewer(GENERAL, ANA.id), number)).text == "Ana complained of roadworks."


async def test_dropped_instruction_is_gone_from_the_verdict_on_its_repeat(chat, data_dir):
    for _ in range(2):
        await chat.command(ANA, f"/memory instructions add Sign off with {WORD}")
    (instruction,) = (await chat.command(ANA, "/memory instructions")).rows
    await chat.command(ANA, f"/memory instructions drop {instruction.buttons[0].label.split()[-1]}")
    assert files_holding(data_dir, WORD) == []


@pytest.mark.parametrize("accepted", [False, True])
async def test_models_wording_of_a_block_goes_with_what_it_repeats(chat, memory, model_server, data_dir, accepted):
    said = await chat.say(ANA, f"We meet at {WORD}")
    unrelated = await chat.say(BO, "The charter of our club is short")
    call = {"quote": "put the venue into the charter", "applies_to": "charter", "text": f"Meet at {WORD}."}
    model_server.script = calling(("instruct", call))
    await chat.say(ADMIN, "Please put the venue into the charter")
    if accepted:
        await accept_what_waits(chat, memory)
    await chat.delete(unrelated)
    assert WORD in repr(await chat.command(ADMIN, "/memory-admin audit"))
    await chat.delete(said)
    assert files_holding(data_dir, WORD) == []


async def test_dreamt_lesson_goes_with_a_message_that_it_repeats_without_citing(chat, memory, model_server, data_dir):
    said = await chat.say(ANA, f"The wiki moved to {WORD}")
    await chat.say(BO, "No, that link is old")
    ideas = {"ideas": [{"kind": "lesson", "text": f"Point people to {WORD}.", "lines": [3]}]}
    model_server.script = lambda body: ideas if schema_name(body) == "Ideas" else default_script(body)
    await memory.dreamer.dream("w")
    await accept_what_waits(chat, memory)
    assert await memory.memos.standing(Viewer(GENERAL, BO.id), [Kind.LESSON])
    await chat.delete(said)
    assert files_holding(data_dir, WORD) == []


async def test_typed_value_is_forgotten_after_a_dream_filed_it_under_another_key(chat, memory, model_server, data_dir):
    await chat.command(ANA, "/memory set street Elm")
    await chat.command(ANA, f"/memory set road {WORD}")
    model_server.script = lambda _: {"pairs": [{"one": 1, "other": 2, "relation": "same"}]}
    await memory.dreamer.dream("w")
    assert WORD in repr(await chat.command(ANA, "/memory history street"))
    await chat.command(ANA, "/memory forget street")
    assert files_holding(data_dir, WORD) == []


@pytest.mark.parametrize("erasure", ["delete", "edit"])
async def test_message_past_its_retention_still_takes_what_came_of_it(
    chat, memory, model_server, data_dir, clock, erasure
):
    model_server.script = parrot
    said = await chat.say(ANA, f"Remember that my street is {WORD}.")
    await chat.command(ADMIN, "/memory-admin config retention-days 30 confirm")
    clock.skip(days=31)
    await memory.upkeep.expire()
    await chat.edit(said, said.text)
    await chat.say(BO, "Which street does Ana live on?", RANDOM)
    assert WORD in chat.last_post
    await (chat.delete(said) if erasure == "delete" else chat.edit(said, "Never mind the quokka"))
    assert files_holding(data_dir, WORD) == files_holding(data_dir, "quokka") == []


@pytest.mark.parametrize(("person", "line"), [(ANA, "/memory opt-out"), (ADMIN, "/memory-admin channel off")])
async def test_edit_stores_nothing_new_once_storing_has_stopped(chat, data_dir, person, line):
    said = await chat.say(ANA, "I have a quokka")
    await chat.command(person, line)
    await chat.edit(said, said.text)
    assert files_holding(data_dir, "quokka")
    await chat.edit(said, f"I live on {WORD}")
    assert files_holding(data_dir, WORD) == files_holding(data_dir, "quokka") == []
