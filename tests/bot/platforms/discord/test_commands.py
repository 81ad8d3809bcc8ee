"""Commands, buttons, modals and menus. The stand-in fails any answer that is late, or that breaks a limit."""

import asyncio
import json
from itertools import product

import pytest

from bot.commands.base.catalog import COMMANDS, FORM, GROUPS, MESSAGE_ACTIONS
from bot.platforms.discord import interactions
from bot.protocol.commands import OptionType
from bot.protocol.views import MAX_BUTTONS, MAX_ROWS, Button, Download, Row, View
from tests.standins.discord.server import FILE_LIMIT_BYTES
from tests.standins.model import Reply
from tests.standins.parrot import parrot

TEXTS = {
    "key": "editor",
    "line": "show",
    "query": "editor",
    "text": "tomorrow at 3pm water the plants",
    "about": "workspace",
}
PRESSES_DEEP = 3


def value_for(option, discord, user):
    picks = {
        OptionType.USER: user,
        OptionType.CHANNEL: discord.general,
        OptionType.GROUP: discord.bot_role,
        OptionType.INTEGER: 1,
    }
    return picks.get(option.type) or (option.choices[0] if option.choices else TEXTS.get(option.name, "Helix"))


def variants(command, discord, user):
    """The required options alone, then with each other option, and with each choice."""
    needed = {each.name: value_for(each, discord, user) for each in command.options if each.required}
    yield needed
    for option in command.options:
        for value in option.choices or [value_for(option, discord, user)]:
            if needed.get(option.name) != value:
                yield needed | {option.name: value}


class Walk:
    """Checks each answer, and presses every button below it that has not been pressed yet."""

    def __init__(self, discord):
        self.discord, self.pressed = discord, set()

    async def follow(self, answer, depth=PRESSES_DEEP):
        if answer.modal:
            answer = await self.discord.submit(
                answer, **{name: "Helix" if held == "" else held for name, held in answer.fields.items()}
            )
        assert answer.ephemeral
        assert answer.text
        assert "no longer works" not in answer.text
        assert not any(message.pinged for message in answer.messages)
        for action in answer.buttons.values() if depth else ():
            if action not in self.pressed:
                self.pressed.add(action)
                await self.follow(await self.discord.press_id(answer, action), depth - 1)


@pytest.fixture
def ada(discord):
    return discord.user("Ada", admin=True)


async def fill(live, user, channel):
    """Give the commands something to list."""
    await live.ask(
        user, channel, "My editor is Kakoune. The deadline of Atlas is 3 March, so we all have plenty to do."
    )
    await live.memory.consolidate()


@pytest.mark.parametrize("where", ["server", "dm"])
async def test_every_command_with_every_option_button_and_modal(live, discord, ada, model_server, where):
    model_server.script = parrot
    channel = discord.general if where == "server" else discord.dm_channel(ada)
    walk = Walk(discord)
    for command in (command for group in GROUPS for command in group.commands):
        # An earlier command may have erased it all.
        if "Kakoune" not in (await discord.slash(ada, channel, "memory show")).text:
            await live.memory.erasure.opt_in(None, ada.id)
            await fill(live, ada, channel)
        for options in (
            variants(command, discord, ada) if where == "server" else [next(variants(command, discord, ada))]
        ):
            await walk.follow(await discord.slash(ada, channel, f"{command.group} {command.name}", **options))
    forms = {action.split()[1] for action in walk.pressed if action.startswith(FORM)}
    # A DM has no welcome and no long list, and only a reply has the button for a wrong answer.
    forms |= {"welcome", "filter"} if where == "dm" else set()
    assert forms >= {name for group, name in COMMANDS if group == FORM} - {"add", "wrong"}


async def test_every_autocomplete_answers_and_shows_only_what_the_caller_may_see(live, discord, ada, bo):
    await discord.slash(ada, discord.general, "memory set", key="editor", value="Kakoune")
    await discord.slash(ada, discord.channel("leads", only=[ada]), "memory set", key="plan", value="sell", about="Zed")
    offered = {ada: set(), bo: set()}
    for user, command in product(offered, (command for group in GROUPS for command in group.commands)):
        for option in (option for option in command.options if option.autocomplete):
            answer = await discord.complete(user, discord.general, f"{command.group} {command.name}", option.name)
            offered[user] |= {choice.casefold() for choice in answer.choices}
    assert {"editor", "zed"} <= offered[ada]
    assert not {"editor", "plan", "zed"} & offered[bo]


@pytest.mark.parametrize("action", MESSAGE_ACTIONS, ids=lambda action: action.name)
async def test_every_menu_item_takes_every_kind_of_message(live, discord, ada, bo, action):
    await live.ask(bo, discord.general, "hello")
    others = [
        discord.webhook("77", "CI", discord.general, "done"),
        discord.say(ada, discord.thread(discord.general), ""),
    ]
    for message in [*discord.general.messages, *others]:
        await Walk(discord).follow(await discord.menu(ada, message, action.label))


async def test_menu_remembers_and_forgets_without_the_content_intent(offline, discord, ana, bo, model_server):
    model_server.script, discord.message_content = parrot, False
    await offline.start()
    said = discord.say(ana, discord.general, "My editor is Kakoune")
    await discord.menu(ana, said, "Remember this")
    assert "Kakoune" in (await discord.slash(ana, discord.general, "memory show")).text
    assert "Only its author" in (await discord.menu(bo, said, "Forget this")).text
    await discord.menu(ana, said, "Forget this")
    assert "Kakoune" not in (await discord.slash(ana, discord.general, "memory show")).text


async def test_admins_commands_refuse_a_member_until_their_role_is_appointed(live, discord, ada):
    mo = discord.user("Mo", mods := discord.role("mods"))
    for command in (command for group in GROUPS if group.for_admins for command in group.commands):
        options = next(variants(command, discord, mo))
        assert (
            "Only an admin"
            in (await discord.slash(mo, discord.general, f"{command.group} {command.name}", **options)).text
        )
    await discord.slash(ada, discord.general, "memory-admin config", setting="add-admins", role=mods)
    await discord.slash(mo, discord.general, "memory-admin set", user=ada, key="desk", value="B12")
    assert "B12" in (await discord.slash(ada, discord.general, "memory show")).text


async def test_button_works_after_a_restart_and_checks_the_permission_again(live, discord, ada, bo):
    said = await live.ask(bo, discord.general, "hello")
    previews = [await discord.slash(ada, discord.general, "memory-admin purge", user=bo) for _ in range(2)]
    await live.restart()
    roles, discord.guild.members[ada] = discord.guild.members[ada], []
    assert "Only an admin" in (await discord.press(previews[0], "Purge")).text
    assert await live.stored(said)
    discord.guild.members[ada] = roles
    await discord.press(previews[1], "Purge")
    assert await live.stored(said) is None


async def test_modal_is_prefilled_and_its_value_is_kept_as_typed(live, discord, ada):
    listed = await discord.slash(ada, discord.general, "memory-admin config")
    await discord.submit(await discord.press(listed, "Edit the persona"), value="Be *brief*.\nSay 'arr' key:value")
    listed = await discord.slash(ada, discord.general, "memory-admin config")
    assert (await discord.press(listed, "Edit the persona")).fields == {"value": "Be *brief*.\nSay 'arr' key:value"}


async def test_export_arrives_as_a_file(live, discord, ana):
    await live.ask(ana, discord.general, "I collect stamps")
    [data] = (await discord.slash(ana, discord.general, "memory export")).files.values()
    assert "I collect stamps" in [json.loads(line).get("text") for line in data.splitlines()]


async def test_slow_private_answer_is_acknowledged_first_and_enters_no_log(live, discord, ana, model_server, prompt):
    usual, acknowledged = model_server.script, []

    def long_answer(_):
        acknowledged.append(discord.rest.count("POST", "/callback"))
        return Reply("@everyone " + "A long sentence about quetzals. " * 300, chunk_chars=1000)

    model_server.script = long_answer
    answer = await discord.slash(ana, discord.general, "memory ask", question="Tell me of birds")
    await live.settle()
    assert acknowledged == [1]
    assert (answer.text.count("quetzals"), answer.ephemeral) == (300, True)
    assert not any(message.pinged for message in answer.messages)
    model_server.script = usual
    await live.ask(ana, discord.general, "hello")
    assert "birds" not in prompt()
    assert "quetzals" not in prompt()


async def test_slow_form_and_slow_autocomplete_are_still_acknowledged(live, discord, ada, monkeypatch):
    listed = await discord.slash(ada, discord.general, "memory-admin config")

    def slowed(work):
        async def slow(*arguments):
            await asyncio.sleep(0.2)
            return await work(*arguments)

        return slow

    with monkeypatch.context() as patched:
        patched.setattr(interactions, "UNDEFERRED_SECONDS", 0.01)
        for name in ("press", "suggest"):
            patched.setattr(live.bot.commands, name, slowed(getattr(live.bot.commands, name)))
        assert (await discord.complete(ada, discord.general, "memory help", "topic")).choices == []
        late = await discord.press(listed, "Edit the persona")
    assert (await discord.press(late, "Persona")).modal


@pytest.fixture
def show(live, discord, ana, monkeypatch):
    """Has a command answer with a view."""

    async def shown(view):
        monkeypatch.setattr(live.bot.commands, "command", lambda *_: asyncio.sleep(0, view))
        answer = await discord.slash(ana, discord.general, "memory show")
        await live.settle()
        return answer

    return shown


async def test_largest_view_keeps_every_row_and_button_though_escapes_double_it(show):
    rows = [Row("*" * 150, f"row{n}", buttons=(Button("😀" * 60, f"do {n}"),)) for n in range(MAX_ROWS)]
    answer = await show(
        View("All", tuple(rows), tuple(Button(f"b{n}", f"x {n}") for n in range(MAX_BUTTONS - MAX_ROWS)))
    )
    assert answer.text.count("\\*") == 150 * MAX_ROWS
    assert json.dumps(answer.messages[-1].extra["components"]).count("custom_id") == MAX_BUTTONS


async def test_file_over_discords_limit_is_explained(show):
    answer = await show(View("Yours", file=Download("big.jsonl", bytes(FILE_LIMIT_BYTES + 1))))
    assert "10 MB" in answer.text
    assert answer.files == {}
