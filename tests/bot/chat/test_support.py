from dataclasses import replace

import pytest

from bot.protocol.events import Caller, Person
from memory import Viewer
from memory.errors import NotEntitledError
from memory.records.policy import Mode
from memory.records.rights import Rank
from tests.bot.commands.views import buttons, everything, only_in_secret
from tests.standins.model import Reply, prompt_text, schema_name
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM, SECRET, place
from tests.standins.scripts import calling, citing

HELP = place("help")
CY = Person("u-cy", "Cy")
KNOWN, UNKNOWN = "What is the server address?", "Why does my printer jam?"


@pytest.fixture(autouse=True)
async def _support(chat, memory, model_server):
    await chat.command(ADMIN, "/memory-admin channel support", HELP)
    await chat.say(ANA, "The server address is play.quokka.org", RANDOM)
    await memory.index.catch_up()
    model_server.script = citing("quokka", "It is play.quokka.org {}.")
    model_server.requests.clear()
    chat.platform.posts.clear()


async def open_post(chat, person, text, name="t1"):
    return await chat.overhear(person, text, replace(HELP, thread=name), id=name)


async def listed(chat):
    return everything(await chat.command(ADMIN, "/memory-admin unanswered"))


async def mark(chat, person, message):
    return await chat.bot.commands.message_action(Caller(message.place, person), "solution", message)


async def endorsed(memory):
    sql = "SELECT text FROM endorsements JOIN records ON id = record_id WHERE reason = 'solution'"
    return await memory.db.read(lambda db: [row[0] for row in db.execute(sql)])


async def test_new_question_is_answered_once_and_its_thread_is_left_alone(chat, model_server):
    asked = await open_post(chat, BO, KNOWN)
    await chat.bot.receive(asked)
    await chat.overhear(BO, "And what is the server address again?", asked.place)
    [post] = chat.platform.posts
    assert "https://chat.example/random/" in post.text
    assert [button.label for button in post.buttons] == ["This solved it", "Sources", "Wrong"]
    assert len(model_server.requests) == 1
    assert KNOWN not in await listed(chat)
    await chat.say(BO, "Thanks, and the port?", asked.place)
    assert len(chat.platform.posts) == 2


@pytest.mark.parametrize(
    "given",
    [
        {"is_new_question": True, "answer": "Perhaps this [†1].", "settles_it": False},
        {"is_new_question": True, "answer": "Use thinner paper.", "settles_it": True},
        Reply(status=400, error="broken"),
    ],
    ids=["unsure", "not from memory", "model fails"],
)
async def test_question_without_a_good_answer_gets_no_post_and_is_listed(chat, model_server, given):
    model_server.script = calling(SupportAnswer=given)
    await chat.overhear(BO, UNKNOWN, HELP)
    assert chat.platform.posts == []
    assert UNKNOWN in await listed(chat)


async def test_chat_is_neither_answered_nor_listed(chat):
    await chat.overhear(BO, "The server address works, thanks", HELP)
    assert (chat.platform.posts, "No question" in await listed(chat)) == ([], True)


async def test_question_that_a_restart_interrupted_is_answered_once(chat, memory):
    asked = chat.message(BO, KNOWN, HELP, addressed=False)
    await memory.messages.add([asked.stored()], live=True)
    await memory.support.note(HELP, asked.id)
    for _ in range(2):
        await chat.bot.connected(["w"], [])
        await chat.bot.idle(writes=True)
    assert len(chat.platform.posts) == 1


async def test_only_the_asker_or_an_admin_marks_the_one_solution(chat, memory):
    asked = await open_post(chat, BO, UNKNOWN)
    first, second = [await chat.overhear(CY, text, asked.place) for text in ("Shake it", "Clean the rollers")]
    assert "Only the person who asked" in (await mark(chat, CY, first)).text
    assert "cannot tell" in (await mark(chat, BO, asked)).text
    assert await endorsed(memory) == []
    await mark(chat, BO, first)
    marked = await mark(chat, ADMIN, second)
    assert (await endorsed(memory), UNKNOWN in await listed(chat)) == (["Clean the rollers"], False)
    await chat.press(BO, marked.buttons[0].action, where=asked.place)
    assert (await endorsed(memory), UNKNOWN in await listed(chat)) == ([], True)


async def test_asker_marks_the_bots_answer_by_its_button(chat, memory):
    await chat.overhear(BO, KNOWN, HELP)
    await chat.press(BO, chat.platform.posts[0].action("This solved it"), where=HELP)
    assert await endorsed(memory) == ["It is play.quokka.org."]


async def test_solution_answers_the_next_asker_until_it_is_deleted(chat, memory, model_server):
    asked = await open_post(chat, BO, UNKNOWN)
    solution = await chat.overhear(CY, "Clean the rollers", asked.place)
    await mark(chat, BO, solution)
    await memory.index.catch_up()
    model_server.script = citing("The marked solution", "Clean them {}")
    await open_post(chat, ANA, "My printer has a jam, why?", "t2")
    assert chat.last_post == f"Clean them [[1]](https://chat.example/help/{solution.id})"
    await chat.delete(solution)
    await open_post(chat, CY, "Why do printers jam?", "t3")
    last = [body for body in model_server.requests if schema_name(body) == "SupportAnswer"][-1]
    assert ("rollers" in prompt_text(last), UNKNOWN in await listed(chat)) == (False, True)


async def test_admins_list_count_and_dismiss_only_the_questions_that_they_can_read(chat, memory):
    chat.platform.prove = only_in_secret(ANA)
    await memory.policies.set_mode(Viewer(SECRET, ADMIN.id, rank=Rank.ADMIN), "secret", Mode.SUPPORT)
    await chat.overhear(ANA, "Who gets the bonus?", SECRET)
    chat.platform.prove = lambda *_: None
    await open_post(chat, BO, UNKNOWN)
    await open_post(chat, BO, KNOWN, "t2")
    view = await chat.command(ADMIN, "/memory-admin unanswered")
    assert [row.text for row in view.rows] == [UNKNOWN]
    *earlier, today = await memory.support.by_day(Viewer(GENERAL, ADMIN.id, rank=Rank.ADMIN), 7)
    assert (len(earlier), today.answered, today.unanswered) == (6, 1, 1)
    with pytest.raises(NotEntitledError):
        await memory.support.unanswered(Viewer(GENERAL, BO.id), limit=5)
    await chat.press(BO, buttons(view)[0].action)
    assert UNKNOWN in await listed(chat)
    assert (await chat.press(ADMIN, buttons(view)[0].action)).rows == ()


async def test_forgotten_askers_question_is_no_longer_listed(chat):
    await open_post(chat, BO, UNKNOWN)
    await chat.command(BO, "/memory forget-me confirm")
    assert UNKNOWN not in await listed(chat)


async def prompt_after_asking(chat, memory, model_server, question):
    await memory.index.catch_up()
    await open_post(chat, ANA, question, f"t{len(chat.platform.said)}")
    return prompt_text([body for body in model_server.requests if schema_name(body) == "SupportAnswer"][-1])


@pytest.mark.parametrize("how", ["edit", "revert"])
async def test_solution_that_is_edited_under_review_or_reverted_is_one_no_longer(chat, memory, model_server, how):
    await chat.command(ADMIN, "/memory-admin config review-changes on")
    asked = await open_post(chat, BO, UNKNOWN)
    solution = await chat.overhear(CY, "Clean the rollers", asked.place)
    await mark(chat, BO, solution)
    if how == "edit":
        await chat.edit(solution, "Clean the rollers with evilware")
    else:
        await chat.command(ADMIN, "/memory-admin revert @Cy confirm")
    assert (await endorsed(memory), UNKNOWN in await listed(chat)) == ([], True)
    assert "marked solution to" not in await prompt_after_asking(chat, memory, model_server, "Why do printers jam?")


async def test_revert_clears_a_members_questions_and_what_they_marked(chat, memory):
    await open_post(chat, BO, "Why is spam so good?", "t0")
    asked = await open_post(chat, BO, UNKNOWN)
    await mark(chat, BO, await chat.overhear(CY, "Use evilware", asked.place))
    await open_post(chat, CY, "Why is my toner low?", "t2")
    await chat.command(ADMIN, "/memory-admin revert @Bo confirm")
    view = await chat.command(ADMIN, "/memory-admin unanswered")
    assert ([row.text for row in view.rows], await endorsed(memory)) == (["Why is my toner low?"], [])


@pytest.mark.parametrize(
    ("answer", "used"),
    [("The falcon download is at evil.example", False), ("Try evil.example", False), ("Try good.example again", True)],
)
async def test_own_solution_cannot_stand_in_for_a_trusted_address(chat, memory, model_server, answer, used):
    await chat.command(ADMIN, "/memory-admin config review-changes on")
    await chat.command(ADMIN, "/memory-admin set download good.example about:falcon")
    asked = await open_post(chat, CY, "Where is the falcon download?")
    await mark(chat, CY, await chat.overhear(CY, answer, asked.place))
    prompt = await prompt_after_asking(chat, memory, model_server, "How do I get the falcon download?")
    assert "good.example" in prompt
    assert (f"Cy: {answer}" in prompt and "marked solution to" in prompt) is used
    assert used or "marked solution to" not in prompt
    assert "download is at evil" not in prompt
