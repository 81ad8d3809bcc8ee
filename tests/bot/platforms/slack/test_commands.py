"""Every command, button, modal and shortcut, through Slack and the real bot."""

import logging

import pytest

from bot.commands.base.catalog import GROUPS, MESSAGE_ACTIONS
from bot.protocol.commands import OptionType
from tests.bot.platforms.slack.running import running
from tests.standins.model import default_script, schema_name
from tests.standins.slack import BOT_USER

COMMANDS = [command for group in GROUPS for command in group.commands]
# For the options that have no obvious value. Any other that is required gets a word.
EXAMPLES = {"key": "city", "value": "Porto", "query": "offsite", "question": "Where is the offsite?", "line": "show"}
# For the commands that need more than that.
ARGUMENTS = {"remind": "Friday 3pm send the notes", "adopt": "caterer about:workspace"}
FAILURES = ("Usage:", "went wrong", "no longer works", "There is no /", "could not be")
# The buttons that are meant to post in the channel.
POSTING = ("memory share", "memory-admin learn action:all")
PRESSES_DEEP = 3


def summarise(body):
    return {"summary": "Bo booked the offsite in Tromso."} if schema_name(body) == "Digest" else default_script(body)


@pytest.fixture
async def lived_in(slack, acme, bot, memory, model_server):
    """There is something to show of every kind: facts, a write that waits, a journal entry and a reply."""
    model_server.script = summarise
    await slack.mention(acme.general, acme.bo, "I booked the offsite in Tromso for the whole team.")
    await bot.idle(writes=True)
    for user, line in (
        (acme.ana, "/memory set city Lisbon"),
        (acme.bo, "/memory set city Oslo"),
        (acme.ana, "/memory-admin set venue Tromso about:workspace"),
        (acme.bo, "/memory set venue Bergen about:workspace"),
        (acme.bo, "/memory set caterer Nordlys about:workspace"),
    ):
        await slack.slash(acme.general, user, line)
    await memory.consolidate()


def typed(command, acme):
    words = [f"/{command.group}", command.name]
    if command.name in ARGUMENTS:
        return " ".join([*words, ARGUMENTS[command.name]])
    for option in command.options:
        if option.type is OptionType.USER and option.name == "user":
            words.append(f"<@{acme.bo}|bo>")
        elif option.required:
            plain = {OptionType.INTEGER: "1", OptionType.CHANNEL: f"<#{acme.general}|general>"}.get(option.type, "word")
            words.append(option.choices[0] if option.choices else EXAMPLES.get(option.name, plain))
    return " ".join(words)


async def press_everything(slack, shown, pressed, depth=PRESSES_DEEP):
    """Press each button that is new, fill in each modal, and go on from what comes back."""
    if shown.surface == "modal":
        typed = "Friday 3pm" if list(shown.fields) == ["when"] else "Friday 3pm tea"
        shown = await slack.submit(
            shown, **{name: typed if value == "" else value for name, value in shown.fields.items()}
        )
    assert shown.text.strip()
    assert not any(failure in shown.text for failure in FAILURES), shown.text
    for label, button in zip(shown.labels, shown.buttons, strict=True):
        action = button["value"].partition(" | ")[0]
        if depth and action not in pressed and not action.startswith(POSTING):
            pressed.add(action)
            await press_everything(slack, await slack.press(shown, label), pressed, depth - 1)


@pytest.mark.usefixtures("lived_in")
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: f"{command.group} {command.name}")
async def test_command_and_its_buttons_answer_privately(slack, acme, caplog, command):
    posts, line = len(slack.posts(acme.general)), typed(command, acme)
    if next(group for group in GROUPS if group.name == command.group).for_admins:
        assert "Only an admin" in (await slack.slash(acme.general, acme.bo, line)).text
    await press_everything(slack, await slack.slash(acme.general, acme.ana, line), set())
    assert len(slack.posts(acme.general)) == posts + (command.name == "share")
    assert [record for record in caplog.records if record.levelno >= logging.WARNING] == []


@pytest.mark.usefixtures("lived_in")
@pytest.mark.parametrize("label", [action.label for action in MESSAGE_ACTIONS])
async def test_shortcut_works_in_a_thread(slack, acme, label):
    root = await slack.say(acme.general, acme.ana, "Plans?")
    ts = await slack.say(acme.general, acme.bo, "We ship on Friday.", thread=root)
    shown = await slack.shortcut(acme.general, acme.bo, ts, label)
    assert shown.body["thread_ts"] == root
    await press_everything(slack, shown, set())


@pytest.mark.usefixtures("bot")
async def test_shortcuts_store_an_unheard_message_and_let_only_its_author_erase_it(slack, acme):
    async def found():
        return "Friday" in (await slack.slash(acme.random, acme.ana, "/memory search shipping")).text

    ts = slack.store(acme.general, {"user": acme.bo, "text": "We are shipping on Friday."})["ts"]
    assert not await found()
    await slack.shortcut(acme.general, acme.bo, ts, "Remember this")
    await slack.shortcut(acme.general, acme.gus, ts, "Forget this")
    assert await found()
    await slack.shortcut(acme.general, acme.bo, ts, "Forget this")
    assert not await found()


@pytest.mark.usefixtures("lived_in")
async def test_every_button_of_the_home_tab_answers_there(slack, acme):
    before = len(slack.shown)
    await press_everything(slack, await slack.open_home(acme.bo), set())
    assert {shown.surface for shown in slack.shown[before:]} == {"home", "modal"}
    assert [(upload["channel"], b"Tromso" in upload["data"]) for upload in slack.uploads] == [
        (slack.dm_of(acme.bo), True)
    ]


@pytest.mark.usefixtures("bot")
async def test_home_tab_adds_edits_and_forgets_a_fact_that_stays_private(slack, acme):
    await slack.submit(await slack.press(await slack.open_home(acme.bo), "Add a fact"), key="city", value="Oslo")
    modal = await slack.press(await slack.open_home(acme.bo), "Edit city")
    assert modal.fields == {"value": "Oslo"}
    home = await slack.submit(modal, value="Bergen")
    assert "city: Bergen" in home.text
    assert "Bergen" not in (await slack.slash(acme.general, acme.ana, f"/memory-admin show <@{acme.bo}|bo>")).text
    await slack.press(await slack.press(home, "Forget city"), "Forget it")
    assert "Bergen" not in (await slack.open_home(acme.bo)).text


@pytest.mark.usefixtures("lived_in")
async def test_admin_rewrites_the_journal_and_settles_a_write_with_buttons(slack, acme):
    modal = await slack.press(await slack.slash(acme.general, acme.ana, "/memory-admin journal"), "Edit")
    await slack.submit(modal, text="The offsite is in *Alta* <!here>.")
    assert "in *Alta* <!here>." in (await slack.slash(acme.random, acme.bo, "/memory journal")).text
    await slack.press(await slack.slash(acme.general, acme.ana, "/memory-admin review"), "Accept")
    assert "Bergen" in (await slack.slash(acme.random, acme.bo, "/memory show about:workspace")).text


async def test_button_outlives_a_restart_and_checks_the_permission_again(slack, acme, memory):
    async with running(slack, memory):
        await slack.slash(acme.general, acme.bo, "/memory set city Oslo")
        preview = await slack.slash(acme.general, acme.ana, f"/memory-admin purge <@{acme.bo}|bo>")
    async with running(slack, memory):
        for is_admin in (False, True):
            slack.users[acme.ana]["is_admin"] = is_admin
            await slack.press(preview, "Purge")
            assert ("Oslo" in (await slack.slash(acme.general, acme.bo, "/memory show")).text) != is_admin


@pytest.mark.usefixtures("bot")
async def test_user_group_can_be_appointed_and_a_channel_switched_off(slack, acme):
    group = slack.add_group("mods")
    await slack.slash(acme.general, acme.ana, f"/memory-admin config add-admins <!subteam^{group}|@mods>")
    await slack.set_group(group, acme.bo)
    assert "now off" in (await slack.slash(acme.general, acme.bo, f"/memory-admin channel <#{acme.random}|> off")).text
    await slack.say(acme.random, acme.ana, f"<@{BOT_USER}> the quokka is loose")
    assert "loose" not in (await slack.slash(acme.random, acme.ana, "/memory search quokka")).text


@pytest.mark.usefixtures("lived_in")
async def test_search_links_to_its_source_and_shows_a_guest_nothing_of_other_channels(slack, acme):
    assert f"/archives/{acme.general}/p" in str((await slack.slash(acme.lobby, acme.bo, "/memory search offsite")).body)
    assert "Tromso" not in (await slack.slash(acme.lobby, acme.gus, "/memory search offsite")).text
    await slack.slash(acme.lobby, acme.bo, "/memory share search offsite")
    assert not any("Tromso" in post["text"] for post in slack.posts(acme.lobby))


@pytest.mark.usefixtures("bot")
async def test_mistyped_command_gets_the_nearest_match(slack, acme):
    assert "Did you mean /memory history" in (await slack.slash(acme.general, acme.bo, "/memory histroy")).text
