import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.commands.base import syntax
from bot.commands.base.catalog import COMMANDS


def parsed(line):
    group, name, *rest = line.split(maxsplit=2)
    command = COMMANDS[group, name]
    return syntax.checked(command, syntax.parse(command, "".join(rest)))


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("memory set editor Kakoune,  mostly", {"key": "editor", "value": "Kakoune,  mostly"}),
        ('memory set "fav editor" "vi m"', {"key": "fav editor", "value": "vi m"}),
        ("memory set “fav editor” vim", {"key": "fav editor", "value": "vim"}),
        ('memory set motto "a" or "b"', {"key": "motto", "value": '"a" or "b"'}),
        ("memory set height 5'11\"", {"key": "height", "value": "5'11\""}),
        ("memory set colour #ff0000", {"key": "colour", "value": "#ff0000"}),
        ("memory set site https://a.example/?about:x", {"key": "site", "value": "https://a.example/?about:x"}),
        ("memory set note talk about:this later", {"key": "note", "value": "talk about:this later"}),
        ('memory set owner <@U1> about:"big apple"', {"key": "owner", "value": "<@U1>", "about": "big apple"}),
        ("memory set about:billing owner Ana B", {"key": "owner", "value": "Ana B", "about": "billing"}),
        ("memory set <#C1> topic builds", {"key": "topic", "value": "builds", "channel": "<#C1>"}),
        ("memory forget favourite editor", {"key": "favourite editor"}),
        ("memory forget topic <#C1>", {"key": "topic", "channel": "<#C1>"}),
        ("memory show big apple", {"about": "big apple"}),
        ("memory show 2", {"page": "2"}),
        ("memory search 404", {"query": "404"}),
        ("memory search facts of life", {"query": "facts of life"}),
        ("memory search @ana pizza KIND:Facts", {"query": "pizza", "from": "@ana", "kind": "facts"}),
        ("memory-admin set @ana city New York", {"user": "@ana", "key": "city", "value": "New York"}),
        ('memory-admin show @"Ana B"', {"user": "@Ana B"}),
        ("memory-admin journal edit 12 list 3 items", {"action": "edit", "entry": "12", "text": "list 3 items"}),
        ("memory-admin journal edit 12 confirm it", {"action": "edit", "entry": "12", "text": "confirm it"}),
        ("memory-admin journal delete #12 confirm", {"action": "delete", "entry": "12", "confirm": "confirm"}),
        ("memory-admin config persona Be\nbrief", {"setting": "persona", "value": "Be\nbrief"}),
        ("memory-admin config digest <#C1>", {"setting": "digest", "channel": "<#C1>"}),
        ("memory-admin channel listen #ops", {"channel": "#ops", "mode": "listen"}),
    ],
)
def test_typed_line_is_shared_out_among_the_options(line, options):
    assert parsed(line) == options


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("memory set editor", "VALUE is missing. Usage: /memory set KEY VALUE"),
        ("memory-admin channel lisen", "Did you mean listen?"),
        ("memory show page:0", "from 1 up"),
        ("memory show page:99999999999999999999999", "from 1 up"),
        ("memory show page:²", "from 1 up"),
        ("memory new now", 'I did not expect "now"'),
    ],
)
def test_mistyped_options_get_the_usage(line, told):
    with pytest.raises(syntax.UsageError, match="Usage: /memory") as raised:
        parsed(line)
    assert told in str(raised.value)


_TEXT = st.lists(st.sampled_from(['"', "“", "”", " ", "\n", "@", "#", ":", "about:", "x", "李"]), min_size=1).map(
    "".join
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.fixed_dictionaries({"key": _TEXT, "value": _TEXT, "about": _TEXT}))
def test_button_carries_any_options_unchanged(options):
    command = COMMANDS["memory", "set"]
    assert syntax.parse(command, syntax.action(command, options).removeprefix("memory set")) == options
