"""What the embedded model is shown. Its answers are tested in test_embedded_story.py."""

import pytest

from bot.app import Bot
from memory import Viewer
from memory.records.facts import About, Subject
from memory.store import records
from tests.standins.parrot import reply_prompts
from tests.standins.platform import ANA, BO, GENERAL, RANDOM, Chat, MemoryPlatform
from tests.standins.small import Small
from tests.support import serving


@pytest.fixture
async def shown(memory, model, model_server, clock):
    platform = MemoryPlatform()
    memory.model = Small(model)
    async with serving(Bot(memory, platform, burst_seconds=0)) as bot:
        chat = Chat(bot, platform, clock)
        await chat.say(ANA, "My favourite editor is Kakoune")
        await memory.knowledge.set(
            Viewer(GENERAL, ANA.id, name="Ana"), Subject(About.PERSON, ANA.id), "editor", "Kakoune"
        )
        await memory.index.catch_up()

        async def prompt(person, text):
            await chat.say(person, text, RANDOM)
            return reply_prompts(model_server)[-1]

        yield prompt


async def test_question_about_oneself_gets_own_notes_and_nobody_elses(shown):
    assert "Kakoune" not in await shown(BO, "Which editor do I like best?")
    assert "Kakoune" in (await shown(ANA, "Which editor do I like best?")).split("Notes:")[1]


async def test_question_about_oneself_reads_the_same_under_any_name(shown):
    notes = (await shown(ANA, "Which editor do I like best?")).split("Notes:")[1]
    assert "- The user's editor: Kakoune" in notes
    assert "] The user: My favourite editor is Kakoune" in notes
    assert "Ana" not in notes


async def test_a_name_that_stays_in_the_text_is_linked_to_the_asker(shown):
    assert "Question from the user (Ana): " in await shown(ANA, "Do you remember which editor Ana likes?")


async def test_only_the_askers_lines_are_relabelled(shown):
    notes = (await shown(BO, "Do you remember which editor Ana likes?")).split("Notes:")[1]
    assert "- Ana's editor: Kakoune" in notes
    assert "The user" not in notes


@pytest.mark.parametrize("question", ["Which editor does Ana like?", "tell me which editor Ana likes"])
async def test_question_about_another_gets_their_notes(shown, question):
    assert "Kakoune" in await shown(BO, question)


async def test_statement_and_general_question_are_not_held_to_the_notes(shown):
    assert (await shown(ANA, "I work at Globex")).endswith("\nI work at Globex")
    assert "Answer from the notes" not in await shown(ANA, "How do I list files?")


async def test_a_reply_to_a_statement_names_no_memory_as_its_source(shown, memory):
    await shown(ANA, "Kakoune is a fine editor.")
    reply = (await memory.messages.session(RANDOM)).turns[-1]
    sources = await memory.db.read(records.sources_of, reply.id, await memory.scope(Viewer(RANDOM, ANA.id)))
    assert [source.text for source in sources] == ["Kakoune is a fine editor."]
