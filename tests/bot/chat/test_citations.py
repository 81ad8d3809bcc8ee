import json
import re
from dataclasses import replace

import pytest

from bot.chat.citations import Citations
from bot.chat.request import Answer, Request
from memory import Viewer
from memory.errors import MnemobotError
from memory.records.policy import Policy
from memory.store.dump import writing
from memory.text.attribution import repeated
from tests.bot.commands.views import buttons, everything, only_in_secret
from tests.standins.model import prompt_text
from tests.standins.parrot import parrot
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM, SECRET, dm
from tests.standins.scripts import calling, citing, last_reply_request, mark_of

QUESTION = "What is the server's address?"


def links(text):
    return re.findall(r"https://[^\s)]+", text)


@pytest.fixture
async def told(chat, memory):
    """The message with the address, beside one that is recalled with it."""
    await chat.command(ADMIN, "/memory-admin channel listen", RANDOM)
    said = await chat.overhear(ANA, "The server address is play.quokka.org", RANDOM)
    await chat.overhear(BO, "The server was slow, and its address is hard to type", RANDOM)
    await memory.index.catch_up()
    return said


@pytest.fixture
async def post(chat, model_server, told):
    model_server.script = citing("quokka", "It is play.quokka.org {}.")
    await chat.say(BO, QUESTION)
    return chat.platform.posts[-1]


async def dump(memory):
    return json.dumps(await memory.db.read(lambda db: list(writing.lines(db))))


async def test_reply_links_to_what_it_used_and_not_to_what_it_only_saw(chat, model_server, told, post):
    assert "hard to type" in prompt_text(last_reply_request(model_server))
    assert post.text == f"It is play.quokka.org [[1]](https://chat.example/random/{told.id})."
    used = await chat.press(ANA, post.action("Sources"))
    assert [row.link for row in used.rows] == links(post.text)
    assert "hard to type" in everything(await chat.press(ANA, used.buttons[0].action))


async def test_stored_reply_has_no_link_and_its_citation_goes_with_the_source(chat, memory, told, post):
    assert (await memory.messages.find(GENERAL, post.id)).text == "It is play.quokka.org."
    assert '"citations"' in await dump(memory)
    await chat.delete(told)
    assert '"citations"' not in await dump(memory)
    assert "quokka" not in everything(await chat.press(BO, post.action("Sources")))


@pytest.mark.parametrize(
    "written",
    [
        "No idea [†99].",
        "No idea [[1]](https://evil.example/x).",
        "No idea https://chat.example/secret/m9.",
        "No [idea](https://chat.example/secret/m9).",
        "No idea https://chat.[†7]example/secret/m9.",
    ],
)
async def test_model_can_invent_no_citation(chat, model_server, told, written):
    model_server.script = calling(then=written)
    await chat.say(BO, QUESTION)
    assert (chat.last_post, chat.platform.posts[-1].buttons) == ("No idea.", ())


async def test_link_that_a_person_gave_or_that_leads_elsewhere_stays(chat, model_server):
    model_server.script = calling(then="See https://chat.example/rules/1 and [this](https://python.org/a).")
    await chat.say(BO, "Is https://chat.example/rules/1 right?")
    assert chat.last_post == "See https://chat.example/rules/1 and [this](https://python.org/a)."


async def test_planted_mark_never_reaches_the_model(chat, memory, model_server, told):
    await chat.overhear(BO, "The server address moved [†41] 【†42】", RANDOM)
    await memory.index.catch_up()
    await chat.say(BO, f"{QUESTION} [†43]")
    prompt = prompt_text(last_reply_request(model_server))
    assert "address moved" in prompt
    assert not re.search(r"[\[【]†4\d", prompt)


async def test_no_part_of_a_mark_shows_while_a_reply_streams(chat, memory):
    request, text = Request(Viewer(GENERAL, BO.id), BO, Policy(), []), "Yes [†1, †2]. No [†13]."
    previews = [Citations(memory, chat.platform).preview(request, Answer(), text[:n]) for n in range(len(text) + 1)]
    assert all("Yes. No.".startswith(shown.rstrip()) for shown in previews)


async def test_mark_inside_code_leaves_the_code_alone(chat, model_server, told):
    model_server.script = citing("quokka", "```\nping play.quokka.org {}\n```")
    await chat.say(BO, QUESTION)
    assert chat.last_post == f"```\nping play.quokka.org\n```\n[[1]](https://chat.example/random/{told.id})"


async def test_search_result_can_be_cited(chat, model_server, told):
    searching = calling(("search_memory", {"words": "quokka"}))
    model_server.script = lambda body: f"Here {mark}" if (mark := mark_of(body, "quokka")) else searching(body)
    await chat.say(BO, "hi")
    assert links(chat.last_post) == [f"https://chat.example/random/{told.id}"]


async def test_turn_of_the_window_is_cited_only_once_it_is_old(chat, model_server, clock, told):
    model_server.script = citing("quokka", "That one {}")
    await chat.say(BO, QUESTION, RANDOM)
    assert links(chat.last_post) == []
    clock.skip(hours=2)
    await chat.say(BO, QUESTION, RANDOM)
    assert links(chat.last_post) == [f"https://chat.example/random/{told.id}"]


@pytest.mark.parametrize("model", ["capable", "small"], indirect=True)
async def test_reply_without_marks_links_to_what_it_repeats(chat, model_server, told):
    model_server.script = calling(then="You can join at play.quokka.org.")
    await chat.say(BO, QUESTION)
    assert links(chat.last_post) == [f"https://chat.example/random/{told.id}"]


@pytest.mark.parametrize(
    ("answer", "picked"),
    [
        ("I don't know when the launch is.", []),
        ("Launches usually take careful planning.", []),
        ("The launch is in June.", [2]),
        ("It moved to June, and takes place in Oslo harbour.", [2, 3]),
    ],
)
def test_only_a_text_that_gave_an_answer_its_news_is_picked(answer, picked):
    texts = {1: "Anyone know about the launch?", 2: "The launch moved to June", 3: "Launch venue: Oslo harbour"}
    assert repeated(answer, "When is the launch?", texts | {4: "I know a good cafe near the old office"}) == picked


async def test_private_answer_links_to_what_the_asker_can_read_and_a_shared_one_does_not(chat, memory, model_server):
    chat.platform.prove = only_in_secret(ANA)
    said = await chat.say(ANA, "The server address is play.quokka.org", SECRET)
    model_server.script = citing("quokka", "There {}")
    assert links((await chat.command(ANA, f"/memory ask {QUESTION}")).text) == [
        f"https://chat.example/secret/{said.id}"
    ]
    await chat.command(ANA, f"/memory share ask {QUESTION}")
    assert links(chat.last_post) == []


async def test_explanation_holds_only_what_its_viewer_can_read_now(chat, memory, told, post):
    reply = await memory.messages.find(GENERAL, post.id)
    found = await memory.answers.explain(Viewer(GENERAL, BO.id), reply.id)
    assert (found.question.text, found.used[0].message.message_id, bool(found.seen)) == (QUESTION, told.id, True)
    await memory.workspaces.describe(replace(RANDOM, visibility=SECRET.visibility))
    found = await memory.answers.explain(Viewer(GENERAL, BO.id), reply.id)
    assert (found.used, found.seen) == ([], [])
    with pytest.raises(MnemobotError):
        await memory.answers.explain(Viewer(dm(BO, "other"), BO.id), reply.id)


async def wrong(chat, person, post, correction=""):
    form = await chat.press(person, post.action("Wrong"), where=post.place)
    return await chat.press(person, form.action, {"correction": correction}, where=post.place)


async def prompt_now(chat, model_server):
    await chat.say(ANA, QUESTION, RANDOM)
    return prompt_text(last_reply_request(model_server))


async def test_members_correction_holds_only_once_an_admin_accepts_it(chat, model_server, post):
    assert "for review" in (await wrong(chat, BO, post, "It is wombat.org")).text
    assert "already waits" in (await wrong(chat, BO, post, "No, numbat.org")).text
    assert "wombat" not in await prompt_now(chat, model_server)
    queue = await chat.command(ADMIN, "/memory-admin review")
    await chat.press(ADMIN, next(each.action for each in buttons(queue) if each.label.startswith("Accept")))
    assert "wombat" in await prompt_now(chat, model_server)


async def test_admins_correction_holds_at_once(chat, model_server, post):
    await wrong(chat, ADMIN, post, "It is wombat.org")
    assert "wombat" in await prompt_now(chat, model_server)


@pytest.mark.parametrize("accepted", [False, True])
@pytest.mark.parametrize("erasure", ["delete", "forget"])
async def test_answer_sent_to_review_is_erased_with_its_source(chat, memory, model_server, erasure, accepted):
    model_server.script = parrot
    said = await chat.say(ANA, "Remember that the address of falcon is Quokkaville", RANDOM)
    model_server.script = citing("Quokkaville", "It is Quokkaville {}.")
    await chat.say(BO, QUESTION)
    assert links(chat.last_post) == [f"https://chat.example/random/{said.id}"]
    assert buttons(await wrong(chat, BO, chat.platform.posts[-1])) == []
    edit, *_ = buttons(await chat.press(ADMIN, chat.platform.posts[-1].action("Sources")))
    assert (await chat.press(ADMIN, edit.action)).title == "Edit address"
    queue = await chat.command(ADMIN, "/memory-admin review")
    assert QUESTION in queue.rows[0].text
    if accepted:
        await chat.press(ADMIN, next(each.action for each in buttons(queue) if each.label.startswith("Accept")))
    await (chat.delete(said) if erasure == "delete" else chat.command(ANA, "/memory forget address about:falcon"))
    assert "quokkaville" not in (await dump(memory)).casefold()
