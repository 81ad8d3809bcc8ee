"""The audience rule and erasure, for every kind of memo."""

import pytest

from memory.records.entries import Kind, Viewer
from memory.records.memos import COMMITMENTS, GUIDANCE
from tests.standins.platform import ADMIN, BO, GENERAL, SECRET, dm
from tests.standins.scripts import calling, last_reply_request, obliging, prompt_for
from tests.support import files_holding

KINDS = (*GUIDANCE, *COMMITMENTS)
SAID = {
    "persona": "set your persona to: You are a quokka.",
    "charter": "set the charter to: We plan the quokka launch.",
    "instruction": "from now on sign with quokka",
    "shared instruction": "on this server, always sign with quokka",
    "lesson": "when I ask about the launch, say quokka",
    "reminder": "remind me in 1 hour to feed the quokka",
    "promise": "I'll send the quokka tomorrow",
}
TYPED = {
    "persona": "/memory-admin block persona set You are a quokka.",
    "charter": "/memory-admin block charter set We plan the quokka launch.",
    "instruction": "/memory instructions add sign with quokka",
    "lesson": "/memory instructions add when I ask about the launch, say quokka",
    "reminder": "/memory remind in 1 hour feed the quokka",
}


@pytest.fixture(autouse=True)
def _obliging(model_server):
    model_server.script = obliging()


@pytest.fixture
def traces(memory, data_dir):
    async def swept():
        await memory.index.catch_up()
        await memory.upkeep.sweep(early=True)
        return files_holding(data_dir, "quokka")

    return swept


async def stored(memory, where=GENERAL):
    return await memory.memos.standing(Viewer(where, ADMIN.id), KINDS)


async def put_to_use(chat, model_server, clock):
    """Have replies repeat the memo, and a reminder fire."""
    await prompt_for(chat, model_server, ADMIN, GENERAL)
    model_server.script = calling(then="Quokka!")
    await chat.say(ADMIN, "what about the launch?")
    clock.skip(minutes=61)
    await chat.bot.connected(["w"], [])
    await chat.bot.idle(writes=True)


def test_every_kind_of_memo_is_covered():
    assert {Kind.BLOCK if label in ("persona", "charter") else Kind(label.split()[-1]) for label in SAID} == {*KINDS}


@pytest.mark.parametrize("where", [SECRET, dm(ADMIN)], ids=["private", "dm"])
@pytest.mark.parametrize("label", SAID)
async def test_a_memo_made_in_private_stays_there(chat, memory, model_server, clock, label, where):
    await chat.say(ADMIN, SAID[label], where)
    (memo,) = await stored(memory, where)
    await memory.index.catch_up()
    model_server.script = calling(("search_memory", {"words": "launch"}), ("search_memory", {"around": memo.entry.id}))
    shown = []
    for person, place in ((ADMIN, GENERAL), (BO, GENERAL), (BO, dm(BO))):
        await chat.say(person, "what about the launch?", place)
        shown.append(last_reply_request(model_server))
    shown += [await chat.command(BO, f"/memory {line}") for line in ("reminders", "instructions", "search launch")]
    shown.append(await chat.command(ADMIN, "/memory-admin block persona history"))
    clock.skip(minutes=61)
    await chat.bot.connected(["w"], [])
    await chat.bot.idle(writes=True)
    assert "quokka" not in repr([*shown, *(post for post in chat.platform.posts if post.place != where)])


@pytest.mark.parametrize("erasure", ["delete", "edit", "person", "channel"])
@pytest.mark.parametrize("label", SAID)
async def test_a_memo_leaves_no_bytes_once_its_source_is_erased(
    chat, memory, model_server, clock, traces, label, erasure
):
    message = await chat.say(ADMIN, SAID[label])
    assert len(await stored(memory)) == 1
    await put_to_use(chat, model_server, clock)
    if erasure == "delete":
        await chat.delete(message)
    elif erasure == "edit":
        await chat.edit(message, "oops")
    elif erasure == "person":
        await memory.forget("w", ADMIN.id)
    else:
        await chat.bot.place_deleted("w", GENERAL.channel)
    assert await stored(memory) == []
    assert await traces() == []


@pytest.mark.parametrize("label", TYPED)
async def test_a_typed_memo_leaves_no_bytes_once_its_author_is_forgotten(
    chat, memory, model_server, clock, traces, label
):
    await chat.command(ADMIN, TYPED[label])
    await put_to_use(chat, model_server, clock)
    model_server.script = calling(then="Quokka!")
    if label not in ("instruction", "lesson"):
        await chat.say(BO, "say that again?")
    assert await traces() != []
    await memory.forget("w", ADMIN.id)
    assert await traces() == []


@pytest.mark.parametrize("label", ["instruction", "lesson", "reminder"])
async def test_dropping_a_typed_memo_leaves_no_bytes(chat, traces, label):
    await chat.command(ADMIN, TYPED[label])
    listing = await chat.command(ADMIN, "/memory reminders" if label == "reminder" else "/memory instructions")
    await chat.press(ADMIN, listing.rows[0].buttons[0].action)
    assert await traces() == []


@pytest.mark.parametrize("label", TYPED)
async def test_forgetting_a_fact_masks_it_in_memos(chat, traces, label):
    await chat.command(ADMIN, "/memory set mascot quokka")
    await chat.command(ADMIN, TYPED[label])
    await chat.command(ADMIN, "/memory forget mascot")
    assert await traces() == []


async def test_an_edit_of_a_block_goes_with_the_words_that_it_built_on(chat, traces):
    message = await chat.say(ADMIN, SAID["persona"])
    await chat.command(ADMIN, "/memory-admin block persona add Be brief.")
    await chat.delete(message)
    assert await traces() == []


async def test_adding_to_a_private_persona_does_not_publish_it(chat, model_server):
    await chat.say(ADMIN, SAID["persona"], SECRET)
    assert "holds only where" in (await chat.command(ADMIN, "/memory-admin block persona add Be brief.", SECRET)).text
    assert "quokka" not in "".join(await prompt_for(chat, model_server, BO, GENERAL))


async def test_nothing_is_kept_for_someone_who_opted_out(chat, memory, traces):
    await memory.erasure.opt_out("w", ADMIN.id)
    for label in TYPED:
        await chat.say(ADMIN, SAID[label])
        assert "opted out" in (await chat.command(ADMIN, TYPED[label])).text
    assert await traces() == []
