import random

import pytest

from bot.app import Bot
from bot.commands.base.catalog import ADMIN as ADMINS
from bot.commands.base.catalog import COMMANDS, GROUPS
from bot.protocol.events import Caller, Person
from bot.protocol.views import MAX_ACTION_CHARS, MAX_BUTTONS, MAX_ROWS, MAX_VIEW_CHARS
from tests.bot.commands.views import MOD, action, appoint_mods, buttons, only_in_secret, texts
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, MemoryPlatform


def units(text):
    return len(text.encode("utf-16-le")) // 2


def assert_sendable(view):
    shown = view.text + "".join(row.label + row.text + row.note + (row.link or "") for row in view.rows)
    assert shown
    assert view.markdown or units(shown) <= MAX_VIEW_CHARS
    assert len(view.rows) <= MAX_ROWS
    assert len({button.action for button in buttons(view)}) == len(buttons(view)) <= MAX_BUTTONS
    assert all(units(button.action) <= MAX_ACTION_CHARS for button in buttons(view))


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("/memory shwo", "Did you mean /memory show"),
        ("/memory-admin forgte", "Did you mean /memory-admin forget [@USER] KEY"),
        ("/memory purge", "Did you mean /memory-admin purge"),
        ("/memroy set a b", "Did you mean /memory set KEY VALUE"),
        ("/help", "Did you mean /memory help"),
        ("/memory xyzzy", "/memory help lists the commands"),
        ("/memory", "/memory ask QUESTION: "),
        ("/MEMORY-ADMIN", "/memory-admin purge: "),
        ("/memory-admin help lock", "/memory-admin lock [@USER] KEY"),
        ("/memory help sett", "Did you mean /memory set"),
    ],
)
async def test_mistyped_or_bare_command_is_pointed_the_way(chat, line, told):
    assert told in (await chat.command(ANA, line)).text


async def test_member_is_refused_every_admin_command_however_it_arrives(chat):
    for group, name in COMMANDS:
        if group == ADMINS:
            assert "Only an admin" in (await chat.command(ANA, f"/{group} {name}")).text
            assert "Only an admin" in (await chat.press(ANA, f"{group} {name}")).text
            assert "Only an admin" in (await chat.bot.commands.command(Caller(GENERAL, ANA), group, name, {})).text


async def test_button_checks_the_permission_again(chat):
    await appoint_mods(chat)
    await chat.command(ANA, "/memory set city Oslo")
    asked = await chat.press(MOD, action(await chat.command(MOD, "/memory-admin show @Ana"), "Forget"))
    await chat.command(ADMIN, "/memory-admin config remove-admins <&mods>")
    assert "Only an admin" in (await chat.press(MOD, action(asked, "Forget it"))).text
    assert texts(await chat.command(ANA, "/memory show")) == ["Oslo"]


async def test_button_works_in_a_bot_that_never_showed_it(chat, memory):
    for number in range(10):
        await chat.command(ANA, f"/memory set k{number} v{number}")
    first = await chat.command(ANA, "/memory show")
    second = await Bot(memory, MemoryPlatform()).commands.press(Caller(GENERAL, ANA), action(first, "Next"))
    assert texts(first) + texts(second) == [f"v{number}" for number in range(10)]
    assert texts(await chat.press(ANA, action(second, "Previous"))) == texts(first)
    assert "no page 9" in (await chat.command(ANA, "/memory show page:9")).text


async def test_button_of_an_older_release_says_so(chat):
    assert "no longer works" in (await chat.press(ANA, "do nothing 4")).text


async def test_longest_values_keep_a_page_whole_and_within_the_limits(chat):
    thing = "😀" * 80
    for number in range(9):
        await chat.command(ADMIN, f"/memory set {'k' * 46}{number} {'😀' * 300} about:{thing}")
    view = await chat.command(ADMIN, f"/memory show {thing}")
    assert_sendable(view)
    assert len(view.rows) == 8
    assert "add page:2" in view.text


async def test_any_line_gets_an_answer_that_can_be_sent(chat):
    pick = random.Random(5)
    junk = ["", '"', "'; DROP TABLE facts; --", "@", "#", "<@", "<#x>", "@Ana", "\0", "\ud800", "%", "NEAR(", "1"]
    junk += ["999999999999", "x" * 5000, "page:3", "about:", "about:shared", "李雷", "-1", "nan", "\n", "1e9 days"]
    for command in (command for group in GROUPS for command in group.commands):
        words = junk + [choice for option in command.options for choice in option.choices if choice != "confirm"] * 3
        for _ in range(12):
            line = f"/{command.group} {command.name} {' '.join(pick.choices(words, k=pick.randrange(4)))}"
            assert_sendable(await chat.command(ADMIN, line))


async def test_namesakes_must_be_picked(chat):
    chat.platform.prove = only_in_secret()
    await chat.command(ANA, "/memory set city Oslo")
    await chat.command(Person("u-other", "ana"), "/memory set city Rome")
    assert "Several go by" in (await chat.command(ADMIN, "/memory-admin show @Ana")).text
    assert "I don't know @Cy" in (await chat.command(ADMIN, "/memory-admin set @Cy city Bern")).text
    assert texts(await chat.command(ADMIN, "/memory-admin show <@u-other>")) == ["Rome"]


async def test_suggestions_follow_what_is_typed_and_the_permission(chat):
    for line in ("timezone UTC", "bed_time late", "city Oslo", "owner Bo about:billing"):
        await chat.command(ANA, f"/memory set {line}")

    def suggest(person, group, option, **typed):
        return chat.bot.commands.suggest(Caller(GENERAL, person), group, "forget", option, typed)

    assert await suggest(ANA, "memory", "key", key="TIM") == ["timezone", "bed time"]
    assert await suggest(BO, "memory", "key", about="billing") == ["owner"]
    assert await suggest(BO, "memory", "about", about="bi") == ["billing"]
    assert await suggest(ADMIN, ADMINS, "key", user=ANA.id, key="c") == ["city"]
    assert await suggest(BO, ADMINS, "key", user=ANA.id) == []


async def test_help_says_what_happens_in_this_channel(chat):
    await chat.command(ADMIN, "/memory-admin channel listen")
    await chat.command(ADMIN, "/memory-admin config retention-days 30 confirm")
    await chat.command(ANA, "/memory opt-out")
    told = (await chat.command(ANA, "/memory help")).text
    assert all(part in told for part in ("I store everything", "for 30 days", "You have opted out"))
