"""The App Home's search and lists."""

import pytest

from tests.standins.model import default_script, schema_name

pytestmark = pytest.mark.usefixtures("bot")


async def test_home_opens_with_a_search_of_what_its_owner_can_read(slack, acme):
    await slack.say(acme.general, acme.ana, "The offsite is in Tromso.")
    await slack.say(acme.leads, acme.ana, "The offsite costs a fortune.")
    home = await slack.open_home(acme.bo)
    assert home.body["blocks"][0]["dispatch_action"]
    found = await slack.enter(home, "offsite")
    assert (found.surface, "Tromso" in found.text, "fortune" in found.text) == ("home", True, False)
    assert "My memory" in (await slack.press(found, "Back")).text


async def test_home_has_own_facts_decisions_and_for_an_admin_the_queue(slack, acme, model_server):
    model_server.script = lambda body: {"lines": [1, 2]} if schema_name(body) == "Decisions" else default_script(body)
    await slack.slash(acme.general, acme.bo, "/memory set favourite_editor Helix")
    await slack.slash(acme.general, acme.ana, "/memory-admin set decision Tromso about:offsite")
    await slack.slash(acme.general, acme.bo, "/memory set decision Bergen about:offsite")
    await slack.slash(acme.leads, acme.ana, "/memory set decision Layoffs about:budget")
    his = (await slack.open_home(acme.bo)).text
    assert all(part in his for part in ("My memory (1)", "favourite editor: Helix", "decisions (1)", "Tromso"))
    assert not any(part in his for part in ("Layoffs", "review", "Welcome"))
    hers = await slack.open_home(acme.ana)
    assert all(part in hers.text for part in ("Layoffs", "Waiting for your review (1)", "Bergen", "Welcome"))
    after = await slack.press(hers, "Reject")
    assert (after.surface, "Nothing waits." in after.text) == ("home", True)


async def test_question_after_the_command_is_answered_privately(slack, acme, model_server):
    posts = len(slack.posts(acme.general))
    shown = await slack.slash(acme.general, acme.bo, "/memory where is the offsite?")
    assert "There is no" not in shown.text
    assert "where is the offsite?" in str(model_server.requests[-1])
    assert len(slack.posts(acme.general)) == posts
