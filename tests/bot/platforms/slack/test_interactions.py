import asyncio

import pytest

from bot.protocol import views
from bot.protocol.views import Button, Download, Field, Form, Row, View
from memory.errors import MnemobotError
from memory.records.entries import Place, Visibility
from tests.standins.slack import TEAM

pytestmark = pytest.mark.usefixtures("platform")

EDIT = View("Yours:", (Row("*Lisbon* <!here>", "city", "May", "https://a.example", (Button("Edit", "form edit"),)),))
FORM = Form("A title far too long for a modal", "save", (Field("value", "Value", "Lisbon"), Field("why", "Why")))


async def test_slash_command_is_a_command_line_answered_privately(slack, acme, core):
    core.answer("command_line", EDIT)
    shown = await slack.slash(acme.general, acme.ana, f"/memory-admin set <@{acme.bo}|bo> team R&amp;D")
    [(caller, line)] = core.got("command_line")
    assert line == f"/memory-admin set <@{acme.bo}> team R&D"
    assert (caller.place, caller.person.id, caller.person.is_admin) == (Place(TEAM, acme.general), acme.ana, True)
    assert shown.text == "Yours:\ncity: *Lisbon* <!here>\nMay · source"
    assert shown.body["text"] == "Yours:\ncity: *Lisbon* &lt;!here&gt; · May · https://a.example"
    assert slack.posts(acme.general) == []


async def test_slow_command_is_acknowledged_before_it_is_answered(slack, acme, core):
    async def command_line(*_):
        await asyncio.gather(*(envelope.acknowledged.wait() for envelope in slack.envelopes.values()))
        return View("At last.")

    core.script["command_line"] = command_line
    assert (await slack.slash(acme.general, acme.ana, "/memory ask x")).text == "At last."


async def test_callers_standing_is_current_even_without_an_event(slack, acme, core):
    await slack.slash(acme.general, acme.ana, "/memory show")
    slack.users[acme.ana]["is_admin"] = False
    await slack.slash(acme.general, acme.ana, "/memory show")
    assert [caller.person.is_admin for caller, _ in core.got("command_line")] == [True, False]


@pytest.mark.parametrize("kind", ["channel", "group", "im"])
async def test_command_where_the_bot_is_absent_is_isolated(slack, acme, core, kind):
    await slack.slash(slack.add_channel("x", acme.ana, acme.bo, kind=kind, bot=False), acme.bo, "/memory show")
    assert core.got("command_line")[0][0].place.visibility is Visibility.ISOLATED


async def test_command_in_a_new_dm_is_in_that_dm(slack, acme, core):
    await slack.slash(slack.dm_of(acme.bo), acme.bo, "/memory show")
    assert core.got("command_line")[0][0].place.visibility is Visibility.DM


@pytest.mark.parametrize(("error", "text"), [(MnemobotError("No model."), "No model."), (KeyError(), "went wrong")])
async def test_failed_command_is_still_answered(slack, acme, core, error, text):
    async def fail(*_):
        raise error

    core.script["command_line"] = fail
    assert text in (await slack.slash(acme.general, acme.ana, "/memory show")).text


async def test_largest_view_keeps_within_slacks_limits(slack, acme, core):
    buttons = tuple(Button("B" * 80, "a" * views.MAX_ACTION_CHARS, "danger") for _ in range(views.MAX_BUTTONS))
    rows = tuple(Row("<" * 100, "", "note", "https://a.example", (button,)) for button in buttons[: views.MAX_ROWS])
    core.answer("command_line", View("&" * 1000, rows, buttons[views.MAX_ROWS :]))
    assert len((await slack.slash(acme.general, acme.ana, "/memory show")).buttons) == views.MAX_BUTTONS


@pytest.mark.parametrize("bot_is_there", [True, False])
async def test_answer_longer_than_five_responses_is_delivered_whole(slack, acme, core, bot_is_there):
    words = [f"word{n}" for n in range(3000)]
    core.answer("command_line", View(" ".join(words), markdown=True))
    await slack.slash(slack.add_channel("x", acme.bo, bot=bot_is_there), acme.bo, "/memory ask x")
    await slack.wait_for(lambda: slack.shown[-1].text.endswith(words[-1]))
    assert " ".join(shown.text for shown in slack.shown).split() == words
    assert slack.count("chat.postEphemeral") > 0


async def test_button_opens_a_modal_whose_answer_replaces_the_view(slack, acme, core):
    core.answer("command_line", EDIT)
    core.answer("press", FORM)
    modal = await slack.press(await slack.slash(acme.leads, acme.ana, "/memory show"), "Edit")
    assert modal.fields == {"value": "Lisbon", "why": ""}
    core.answer("press", View("Saved."))
    saved = await slack.submit(modal, value="Porto")
    caller, action, values = core.got("press")[-1]
    assert (caller.place.channel, action, values) == (acme.leads, "save", {"value": "Porto", "why": ""})
    assert (saved.text, saved.body["replace_original"]) == ("Saved.", True)


async def test_modal_left_open_for_an_hour_is_still_answered(slack, acme, core):
    core.answer("command_line", EDIT)
    core.answer("press", FORM)
    modal = await slack.press(await slack.slash(acme.general, acme.ana, "/memory show"), "Edit")
    slack.expire_response_urls()
    core.answer("press", View("Saved."))
    assert (await slack.submit(modal)).text == "Saved."


async def test_modal_that_cannot_open_says_so(slack, acme, core):
    core.answer("command_line", EDIT)
    core.answer("press", FORM)
    slack.failing["views.open"] = "expired_trigger_id"
    shown = await slack.press(await slack.slash(acme.general, acme.ana, "/memory show"), "Edit")
    assert "could not be opened" in shown.text


async def test_shortcut_and_its_buttons_work_in_a_thread(slack, acme, core):
    root = await slack.say(acme.general, acme.ana, "root")
    ts = await slack.say(acme.general, acme.ana, "we ship on Friday", thread=root)
    core.answer("message_action", EDIT)
    await slack.press(await slack.shortcut(acme.general, acme.bo, ts, "Remember this"), "Edit")
    [(caller, _, message)] = core.got("message_action")
    assert (caller.person.id, message.author.id, message.text) == (acme.bo, acme.ana, "we ship on Friday")
    assert caller.place == core.got("press")[0][0].place == Place(TEAM, acme.general, root)


async def test_home_is_the_callers_dm_and_edits_in_place(slack, acme, core):
    core.answer("home", EDIT)
    core.answer("press", FORM)
    modal = await slack.press(await slack.open_home(acme.bo), "Edit")
    core.answer("press", View("Saved."))
    saved = await slack.submit(modal)
    assert (saved.surface, saved.text) == ("home", "Saved.")
    assert "Lisbon" in (await slack.press(saved, "Back")).text
    callers = [*core.got("home"), *(arguments[0] for arguments in core.got("press"))]
    assert {(c.place.channel, c.place.visibility) for c in callers} == {(slack.dm_of(acme.bo), Visibility.DM)}


async def test_file_goes_to_the_callers_dm_only(slack, acme, core):
    core.answer("command_line", View("Your data.", file=Download("me.jsonl", b"{}\xff")))
    assert "in your DM" in (await slack.slash(acme.general, acme.bo, "/memory export")).text
    assert slack.uploads == [{"channel": slack.dm_of(acme.bo), "name": "me.jsonl", "data": b"{}\xff"}]
    slack.scopes.remove("files:write")
    assert "files:write" in (await slack.slash(acme.general, acme.bo, "/memory export")).text
