from bot.protocol.views import Button, View
from memory.records.entries import Place
from tests.standins.slack.state import TEAM

BUTTONS = [Button("More", "button more 7")]


async def test_long_post_has_all_its_text_and_buttons_only_at_the_end(slack, acme, platform):
    await platform.post(Place(TEAM, acme.general), "word " * 1390, ping=acme.bo, buttons=BUTTONS)
    first, last = slack.posts(acme.general)
    *sections, actions = last["blocks"]
    assert not first.get("blocks")
    assert " ".join(section["text"]["text"] for section in sections).split() == last["text"].split()
    assert all(section["text"]["verbatim"] for section in sections)
    assert actions["elements"][0]["value"] == "button more 7"


async def test_press_on_a_post_answers_the_presser_and_leaves_the_post(slack, acme, core, platform):
    core.answer("press", View("Only for you."))
    await platform.post(Place(TEAM, acme.general), "Hello", buttons=BUTTONS)
    shown = await slack.press_post(acme.general, acme.bo, slack.posts(acme.general)[0], "More")
    assert (shown.user, shown.text, shown.body["replace_original"]) == (acme.bo, "Only for you.", False)


async def test_press_in_a_thread_is_answered_in_that_thread(slack, acme, core, platform):
    root = await slack.say(acme.general, acme.ana, "A question")
    await platform.post(Place(TEAM, acme.general, root), "Hello", buttons=BUTTONS)
    shown = await slack.press_post(acme.general, acme.bo, slack.posts(acme.general)[0], "More")
    [(caller, action)] = core.got("press")
    assert (caller.place.thread, action, shown.body["thread_ts"]) == (root, "button more 7", root)
    assert "response_type" not in shown.body
