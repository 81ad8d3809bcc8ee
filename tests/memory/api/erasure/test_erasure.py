from dataclasses import replace
from datetime import timedelta

import pytest

from memory import Message, Question, Viewer
from memory.records.entries import Kind, Role
from tests.memory.api.erasure.traces import ABOUT_ANA, WORD, spread, texts, values
from tests.memory.history import newest_records
from tests.standins.model import schema_name
from tests.standins.parrot import parrot, reply_prompts
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM, SECRET, dm, place
from tests.support import files_holding


async def test_deleted_message_is_in_no_file_with_all_that_came_of_it(chat, memory, data_dir):
    await chat.delete(await spread(chat, memory, data_dir))
    assert files_holding(data_dir, WORD) == []
    assert await values(memory) == []


async def test_summary_is_written_again_without_a_deleted_message(chat, memory, data_dir):
    await chat.delete(await spread(chat, memory, data_dir))
    assert not any("billing" in text for text in await texts(memory, Kind.JOURNAL))
    await memory.consolidate()
    assert any("billing" in text for text in await texts(memory, Kind.JOURNAL))
    assert files_holding(data_dir, WORD) == []


async def test_later_reply_that_does_not_repeat_a_deleted_message_stays(chat, memory, model_server):
    said = await chat.say(ANA, f"The venue is called {WORD}")
    model_server.script = lambda body: parrot(body) if schema_name(body) else "Four."
    await chat.say(BO, "What is two and two?")
    await chat.delete(said)
    assert await texts(memory, Kind.MESSAGE) == ["What is two and two?", "Four."]


async def test_reply_that_repeats_a_summary_is_still_found_after_the_summary_has_gone(memory, data_dir, clock):
    said = [
        Message(GENERAL, name, name, clock(), text)
        for name, text in (("a", f"The venue is called {WORD}"), ("b", "Lunch was delicious"))
    ]
    asked = Message(RANDOM, "q", BO.id, clock(), "Where do we meet?")
    await memory.add(said)
    await memory.consolidate()
    summary = await memory.db.read(newest_records, await memory.scope(Viewer(GENERAL, BO.id)), Kind.JOURNAL, limit=1)
    await memory.add([asked])
    reply = Message(RANDOM, "r", "bot", clock(), f"At {WORD}.", role=Role.ASSISTANT, reply_to="q")
    await memory.messages.add_reply([reply], [await memory.messages.find(RANDOM, "q")], summary)
    await memory.erasure.messages("w", "general", ["b"])
    assert await memory.messages.find(RANDOM, "r")
    await memory.erasure.messages("w", "general", ["a"])
    assert files_holding(data_dir, WORD) == []


async def test_fact_outlives_one_of_two_statements(chat, memory):
    first = await chat.say(ANA, "My editor is Kakoune.")
    second = await chat.say(ANA, "Like I said, my editor is Kakoune.")
    await chat.delete(first)
    (fact,) = await memory.facts(Viewer(GENERAL, ANA.id), ANA.id)
    assert [item.message_id for item in fact.claim.evidence] == [second.id]
    await chat.delete(second)
    assert await values(memory) == []


async def test_deleting_a_correction_brings_the_earlier_value_back(chat, memory):
    await chat.say(ANA, "My editor is Kakoune.")
    await chat.delete(await chat.say(ANA, "My editor is Helix."))
    assert await values(memory) == ["Kakoune"]


async def test_edit_erases_the_old_text_and_reads_the_new(chat, memory, data_dir):
    await chat.edit(await spread(chat, memory, data_dir), "Remember that my street is Elm Row.")
    assert files_holding(data_dir, WORD) == []
    assert await values(memory) == ["Elm Row"]
    await memory.consolidate()
    assert any("Elm Row" in text for text in await texts(memory, Kind.JOURNAL))


async def test_edit_that_changes_no_text_keeps_what_was_derived(chat, memory, data_dir):
    said = await spread(chat, memory, data_dir)
    before = [await texts(memory, kind) for kind in Kind]
    await chat.edit(said, said.text)
    assert [await texts(memory, kind) for kind in Kind] == before


@pytest.mark.parametrize("change", ["delete", "edit", "forget person"])
@pytest.mark.parametrize("call", ["Digest", "Findings", None])
async def test_erasure_during_a_model_call_leaves_nothing(chat, memory, model_server, data_dir, change, call):
    message = chat.message(ANA, f"Remember that my street is {WORD}.")
    waiting = [message]

    async def script(body):
        if schema_name(body) == call and waiting:
            waiting.clear()
            if change == "edit":
                await chat.bot.edit(replace(message, text="Never mind the street."))
            else:
                await (chat.delete(message) if change == "delete" else memory.forget("w", ANA.id))
        return parrot(body) if schema_name(body) else f"So you live on {WORD}."

    model_server.script = script
    await chat.bot.receive(message)
    await chat.bot.idle(writes=True)
    await memory.consolidate()
    assert not waiting
    assert files_holding(data_dir, WORD) == []


async def test_reply_is_not_stored_if_what_it_recalled_is_deleted_meanwhile(chat, memory, model_server, data_dir):
    said = await chat.say(ANA, f"Remember that my street is {WORD}.")

    async def script(body):
        await chat.delete(said)
        return parrot(body)

    model_server.script = script
    await chat.say(ANA, "Which street do I live on?", RANDOM)
    assert WORD in chat.last_post
    assert files_holding(data_dir, WORD) == []


async def test_forgotten_key_is_masked_everywhere_and_not_learned_again(chat, memory, data_dir):
    said = await spread(chat, memory, data_dir)
    await chat.overhear(ANA, f"The roadworks on {WORD} are loud", SECRET)
    await memory.knowledge.forget(Viewer(GENERAL, ANA.id), ABOUT_ANA, "street")
    assert files_holding(data_dir, WORD) == []
    assert "Remember that my street is [forgotten]." in await texts(memory, Kind.MESSAGE)
    # A link preview makes a platform send the unchanged message again, as an edit.
    await chat.edit(said, said.text)
    await memory.add([said.stored()])
    await memory.consolidate()
    assert await memory.knowledge.history(Viewer(GENERAL, ANA.id), ABOUT_ANA) == []
    assert files_holding(data_dir, WORD) == []


async def test_forgotten_value_is_not_recalled_from_history_imported_later(chat, memory, data_dir, clock):
    await chat.say(ANA, f"Remember that my street is {WORD}.")
    await memory.knowledge.forget(Viewer(GENERAL, ANA.id), ABOUT_ANA, "street")
    await memory.add([Message(RANDOM, "old", ANA.id, clock() - timedelta(days=9), f"My street is {WORD}.")])
    await memory.consolidate()
    assert await values(memory) == []


async def test_forgotten_key_leaves_the_same_value_of_someone_else(chat, memory):
    await chat.say(ANA, "My city is Oslo.")
    await chat.say(BO, "My city is Oslo.")
    await memory.knowledge.forget(Viewer(GENERAL, ANA.id), ABOUT_ANA, "city")
    assert await values(memory, BO) == ["Oslo"]
    assert "My city is Oslo." in await texts(memory, Kind.MESSAGE)


async def test_key_can_be_stated_again_after_it_was_forgotten(chat, memory):
    await chat.say(ANA, "My city is Oslo.")
    await memory.knowledge.forget(Viewer(GENERAL, ANA.id), ABOUT_ANA, "city")
    await chat.say(ANA, "My city is Bergen.")
    assert await values(memory) == ["Bergen"]


async def test_forgotten_person_leaves_no_text_name_or_id(chat, memory, data_dir):
    person = replace(ANA, id="u-70413", name="Quillamina")
    await chat.say(person, f"Remember that my street is {WORD}.")
    await chat.say(person, "Remember that my hobby is underwaterhockey.", dm(person))
    await chat.command(person, "/memory set pet Fluffernutter")
    await chat.command(ADMIN, f"/memory-admin set <@{person.id}> desk Northwing")
    await chat.overhear(BO, "The deploy of the billing service went well")
    await memory.consolidate()
    needles = [WORD, "underwaterhockey", "Fluffernutter", "Northwing", person.name, person.id]
    assert all(files_holding(data_dir, needle) for needle in needles)
    await memory.forget("w", person.id)
    assert [needle for needle in needles if files_holding(data_dir, needle)] == []
    assert "The deploy of the billing service went well" in await texts(memory, Kind.MESSAGE)


async def test_forgetting_a_person_in_one_workspace_leaves_the_others(chat, memory):
    elsewhere = place("general", workspace="other")
    await chat.say(ANA, "My city is Oslo.")
    await chat.say(ANA, "My city is Bergen.", elsewhere)
    await memory.forget("w", ANA.id)
    assert await values(memory, where=elsewhere) == ["Bergen"]
    await memory.erasure.person(None, ANA.id)
    assert await values(memory, where=elsewhere) == []


async def test_preview_counts_what_forgetting_takes_and_names_the_shared_facts(chat, memory):
    await chat.say(ANA, "Remember that the owner of billing is Priya.")
    await memory.consolidate()
    preview = await memory.erasure.preview("w", ANA.id)
    assert [fact.claim.value for fact in preview.shared] == ["Priya"]
    assert await memory.forget("w", ANA.id) == preview


@pytest.mark.parametrize("gone", ["thread", "channel", "workspace"])
async def test_deleted_place_goes_with_what_was_said_of_it_elsewhere(chat, memory, data_dir, gone):
    await chat.say(ANA, f"Remember that my street is {WORD}.", replace(GENERAL, thread="t1"))
    await chat.say(ANA, "Which street do I live on?", RANDOM)
    await memory.consolidate()
    assert WORD in chat.last_post
    if gone == "workspace":
        await chat.bot.workspace_left("w")
    else:
        await chat.bot.place_deleted("w", "t1" if gone == "thread" else "general")
    assert files_holding(data_dir, WORD) == []
    assert ("Which street do I live on?" in await texts(memory, Kind.MESSAGE)) == (gone != "workspace")


@pytest.mark.parametrize("erased", ["message", "person", "channel", "never stored"])
async def test_erased_message_does_not_return_by_import_or_second_delivery(chat, memory, model_server, erased):
    message = chat.message(ANA, f"Remember that my street is {WORD}.")
    if erased != "never stored":
        await chat.bot.receive(message)
        await chat.bot.idle(writes=True)
    if erased == "person":
        await memory.forget("w", ANA.id)
    elif erased == "channel":
        await memory.erasure.place("w", "general", deleted=False)
    else:
        await chat.delete(message)
    asked = len(reply_prompts(model_server))
    assert (await memory.add([message.stored()])).barred == 1
    await chat.bot.receive(message)
    await chat.bot.idle(writes=True)
    assert await texts(memory, Kind.MESSAGE) == []
    assert len(reply_prompts(model_server)) == asked


async def test_bots_reply_to_an_erased_message_does_not_return_by_import(memory, data_dir, clock):
    asked = Message(GENERAL, "q", ANA.id, clock() - timedelta(days=1), f"My street is {WORD}.")
    answer = Message(GENERAL, "a", "bot", asked.time + timedelta(seconds=2), f"{WORD}!", role=Role.ASSISTANT)
    await memory.add([asked, answer])
    await memory.forget("w", ANA.id)
    await memory.add([asked, answer])
    assert files_holding(data_dir, WORD) == []


async def test_forgotten_person_is_remembered_again_from_then_on(chat, memory):
    await chat.say(ANA, "My city is Oslo.")
    await memory.forget("w", ANA.id)
    await chat.say(ANA, "My city is Bergen.")
    assert await values(memory) == ["Bergen"]


async def test_person_who_opted_out_is_answered_and_not_stored(chat, memory, data_dir):
    await memory.erasure.opt_out("w", ANA.id)
    meanwhile = await chat.say(ANA, f"Remember that my street is {WORD}.")
    assert chat.last_post
    assert files_holding(data_dir, WORD) == []
    await memory.erasure.opt_in("w", ANA.id)
    assert (await memory.add([meanwhile.stored()])).barred == 1
    await chat.say(ANA, "My city is Bergen.")
    assert await values(memory) == ["Bergen"]


async def test_retention_ends_old_text_and_keeps_what_was_derived(chat, memory, model_server, data_dir, clock):
    said = await chat.say(ANA, f"My city is Oslo. The weather there is {WORD}.")
    model_server.script = lambda body: {"summary": "Ana spoke of Oslo.", "facts": []}
    await memory.consolidate()
    await memory.workspaces.change_policy("w", lambda policy: policy.model_copy(update={"retention_days": 30}))
    clock.skip(days=29)
    await memory.upkeep.expire()
    assert files_holding(data_dir, WORD)
    clock.skip(days=2)
    await memory.upkeep.expire()
    await memory.add([said.stored()])
    assert files_holding(data_dir, WORD) == []
    (fact,) = await memory.facts(Viewer(GENERAL, ANA.id), ANA.id)
    assert [item.message_id for item in fact.claim.evidence] == [said.id]
    assert "Oslo" in (await memory.recall(Viewer(RANDOM, BO.id), Question("Who spoke of Oslo?", clock()))).context
    await chat.delete(said)
    assert files_holding(data_dir, "Oslo") == []


async def test_deleted_journal_entry_is_not_written_again(chat, memory):
    await chat.overhear(BO, "The deploy of the billing service went well")
    await memory.consolidate()
    scope = await memory.scope(Viewer(GENERAL, ADMIN.id))
    (entry,) = await memory.db.read(newest_records, scope, Kind.JOURNAL, limit=5)
    await memory.erasure.records([entry.id])
    await memory.consolidate()
    assert await texts(memory, Kind.JOURNAL) == []
