"""Nobody is shown the machinery's words, a platform's id or a key in snake case, by any command or button."""

import re
from dataclasses import replace

import pytest

from bot.commands.base import rows
from bot.commands.base.catalog import GROUPS
from bot.protocol.commands import OptionType
from bot.protocol.events import Caller, Person
from bot.protocol.views import Form
from memory.records.entries import Audience
from memory.records.facts import Outcome, Reason, Verdict
from tests.bot.commands.views import buttons, texts
from tests.standins.platform import ADMIN, ANA, BO, place

HALL, SIDE = (replace(place(f"C900{n}"), name=name) for n, name in enumerate(("hall", "side")))
UNSEEN = Person("u-unseen", "Uma")
FORBIDDEN = re.compile(
    r"\b(?:gate|signal|distil|corroborat|u-[a-z]+\b|C900|R900|[a-z0-9]+_[a-z0-9]|add-admins, "
    r"|(?:block|fact|summary|message)[ :]\d+\b(?! \(default))",
    re.IGNORECASE,
)
EXAMPLES = {"key": "launch day", "value": "Monday", "query": "Kakoune", "line": "show shared", "text": "in 2 hours tea"}
# These would leave the other commands nothing to show, so they come last.
LAST = ("revert", "forget", "undo", "purge", "opt-out", "forget-me")


def words(shown):
    if isinstance(shown, Form):
        labels = [f"{field.label} {field.hint} {[label for _, label in field.choices]}" for field in shown.fields]
        return " ".join([shown.title, *labels])
    listed = [f"{row.label} {row.text} {row.note}" for row in shown.rows]
    # The model's own words are not the bot's wording.
    return "\n".join(["" if shown.markdown else shown.text, *listed, *(button.label for button in buttons(shown))])


def uses(command):
    """Give a command's required options alone, and with each other option and choice in turn."""
    picked = {OptionType.USER: [BO.id, UNSEEN.id], OptionType.CHANNEL: [SIDE.channel], OptionType.GROUP: ["R9001"]}
    required = {o.name: EXAMPLES.get(o.name) or (o.choices or ["tea"])[0] for o in command.options if o.required}
    yield required
    for option in command.options:
        known = {"about": ["apollo", "shared"], "key": ["favourite editor"]}.get(option.name, [])
        for value in option.choices or picked.get(option.type, known):
            if value not in ("confirm", "off"):
                yield required | {option.name: value}


@pytest.fixture
async def lived_in(chat, memory):
    async def groups(_):
        return {"R9001": "Moderators"}

    chat.platform.groups = groups
    chat.platform.prove = lambda *_: Audience(frozenset({HALL.channel, SIDE.channel}))
    for line in (
        "config add-admins <&R9001>",
        "config add-trusted <&R9001>",
        f"config add-trusted <#{SIDE.channel}>",
        f"config digest <#{SIDE.channel}>",
        "block persona set You are Quill.",
        "block charter set Talk about launches.",
        "instructions add Be brief.",
        "set launch_day Friday about:apollo",
        f"set <@{UNSEEN.id}> desk_floor 3",
    ):
        await chat.command(ADMIN, f"/memory-admin {line}", HALL)
    for person in (ANA, BO, ADMIN):
        await chat.say(person, "My favourite editor is Kakoune. The owner of hermes is Bo.", SIDE)
        await chat.command(person, "/memory set launch_day Tuesday about:apollo", HALL)
        await chat.command(person, "/memory set launch_day Sunday", HALL)
        await chat.command(person, "/memory set wifi_password hunter2", HALL)
        await chat.command(person, "/memory remind in 2 hours tea", HALL)
    await memory.consolidate()
    await chat.say(ANA, "Which editor do I like?", HALL)


@pytest.mark.usefixtures("lived_in")
async def test_no_command_or_button_shows_jargon_an_id_or_a_snake_case_key(chat):
    faults, waiting, pressed = set(), [], set()

    def read(source, shown):
        faults.update((source, line) for line in words(shown).splitlines() if FORBIDDEN.search(line))
        offered = [] if isinstance(shown, Form) else buttons(shown)
        waiting.extend(
            button.action for button in offered if button.style != "danger" or "confirm" not in button.action
        )

    async def run(commands):
        for command in commands:
            for options in uses(command):
                shown = await chat.bot.commands.command(Caller(HALL, ADMIN), command.group, command.name, options)
                read(f"{command.name} {options}", shown)

    commands = [command for group in GROUPS for command in group.commands]
    await run(command for command in commands if command.name not in LAST)
    read("home", await chat.bot.commands.home(Caller(HALL, ADMIN)))
    while waiting:
        action = waiting.pop(0)
        if (own := action.partition(" | ")[0]) not in pressed and own.split()[1] not in LAST[2:]:
            pressed.add(own)
            read(action, await chat.press(ADMIN, action, where=HALL))
    await run(sorted((each for each in commands if each.name in LAST), key=lambda each: LAST.index(each.name)))
    assert len(pressed) > len(commands)
    assert not faults, "\n".join(map(str, sorted(faults)))


async def test_key_is_the_same_with_spaces_or_underscores(chat):
    await chat.command(ANA, "/memory set bed_time late")
    await chat.command(ANA, "/memory set bed time early")
    for key in ("bed time", "bed_time"):
        assert texts(await chat.command(ANA, f"/memory history {key}")) == ["early", "late"]
    assert "Did you mean bed time?" in (await chat.command(ANA, "/memory forget bed tim")).text
    assert "Forgotten for good: bed time." in (await chat.command(ANA, "/memory forget bed time")).text


def test_no_outcome_or_reason_is_worded_in_jargon():
    told = [rows.outcome(Verdict(None, outcome, reason)) for outcome in Outcome for reason in Reason]
    assert not [each for each in told if FORBIDDEN.search(each)]
