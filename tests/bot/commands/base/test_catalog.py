import re

from bot.commands.base.catalog import COMMANDS, GROUPS, MESSAGE_ACTIONS
from bot.commands.dispatch import HANDLERS
from bot.commands.menu import ITEMS
from scripts.write_commands_page import PAGE, refreshed


def test_manual_is_written_from_the_definitions():
    page = PAGE.read_text(encoding="utf-8")
    assert page == refreshed(page), "Run: python -m scripts.write_commands_page"
    assert all(f"`/{command.group} {command.name}" in page for group in GROUPS for command in group.commands)


def test_manual_explains_every_setting():
    prose = PAGE.read_text(encoding="utf-8").partition("## Settings")[2]
    assert all(f"`{setting}`" in prose for setting in COMMANDS["memory-admin", "config"].options[0].choices)


def test_every_command_and_menu_item_has_its_code():
    assert HANDLERS.keys() == COMMANDS.keys()
    assert ITEMS.keys() == {item.name for item in MESSAGE_ACTIONS}


def test_every_option_that_completes_has_suggestions():
    for key, command in COMMANDS.items():
        assert {option.name for option in command.options if option.autocomplete} <= HANDLERS[key].suggest.keys(), key


def test_groups_keep_within_discords_limits():
    for group in GROUPS:
        parts = [group, *group.commands, *(option for command in group.commands for option in command.options)]
        choices = [choice for command in group.commands for option in command.options for choice in option.choices]
        assert len(group.commands) <= 25
        assert all(re.fullmatch(r"[a-z-]{1,32}", part.name) and 0 < len(part.description) <= 100 for part in parts)
        assert sum(len(part.name + part.description) for part in parts) + 2 * sum(map(len, choices)) <= 8000
