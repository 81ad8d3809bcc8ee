from dataclasses import replace

from bot.protocol.events import Caller, Person
from memory.records.entries import Role
from tests.bot.commands.views import action, texts
from tests.standins.model import Reply
from tests.standins.platform import ADMIN, ANA, BO, GENERAL
from tests.support import files_holding


def use(chat, person, item, message):
    return chat.bot.commands.message_action(Caller(GENERAL, person), item, message)


async def test_remembered_message_gives_facts_of_its_author_and_gets_no_reply(chat, memory):
    assert texts(await use(chat, BO, "remember", chat.message(ANA, "My city is Oslo."))) == ["Oslo"]
    assert texts(await chat.command(ANA, "/memory show")) == ["Oslo"]
    assert texts(await chat.command(BO, "/memory show")) == []
    assert await memory.messages.unanswered("test") == []


async def test_only_its_author_counts_as_asking_where_nothing_is_learned_unasked(chat):
    await chat.command(ADMIN, "/memory-admin config learn-unasked off")
    said = chat.message(ANA, "My city is Oslo.")
    assert "No fact" in (await use(chat, BO, "remember", said)).text
    assert texts(await use(chat, ANA, "remember", said)) == ["Oslo"]


async def test_message_of_someone_who_opted_out_cannot_be_remembered(chat, data_dir):
    await chat.command(ANA, "/memory opt-out")
    assert "may not" in (await use(chat, ADMIN, "remember", chat.message(ANA, "My street is Zyxwomblat."))).text
    assert files_holding(data_dir, "Zyxwomblat") == []


async def test_message_is_kept_when_the_model_fails(chat, model_server):
    model_server.script = lambda body: Reply(status=500)
    assert "I stored the message" in (await use(chat, ANA, "remember", chat.message(ANA, "My city is Oslo."))).text
    assert texts(await chat.command(ANA, "/memory search Oslo")) == ["My city is Oslo."]


async def test_integrations_post_is_remembered_once_an_admin_allows_it(chat):
    post = chat.message(Person("B1", "CI"), "Build 7 failed", role=Role.INTEGRATION, integration="B1")
    assert not (await use(chat, ANA, "remember", post)).buttons
    await chat.press(ADMIN, action(await use(chat, ADMIN, "remember", post), "Allow"))
    await use(chat, ANA, "remember", post)
    assert texts(await chat.command(ANA, "/memory search build")) == ["Build 7 failed"]


async def test_only_its_author_or_an_admin_has_a_message_forgotten(chat, data_dir):
    for person, word in ((ANA, "Zyxwomblat"), (ADMIN, "Quuxington")):
        said = await chat.say(ANA, f"My street is {word}.")
        assert "Only its author" in (await use(chat, BO, "forget", said)).text
        assert files_holding(data_dir, word)
        assert "1 fact" in (await use(chat, person, "forget", said)).text
        assert files_holding(data_dir, word) == []
        assert "may not" in (await use(chat, person, "remember", said)).text


async def test_reply_of_the_bots_is_the_askers_to_have_forgotten(chat, memory):
    said = await chat.say(ANA, "Hello there")
    reply = replace(said, id=chat.platform.posts[-1].id, author=chat.platform.me, role=Role.ASSISTANT)
    assert "my own words" in (await use(chat, ANA, "remember", reply)).text
    assert "Only its author" in (await use(chat, BO, "forget", reply)).text
    await use(chat, ANA, "forget", reply)
    assert await memory.messages.find(GENERAL, reply.id) is None
