import random
import re
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from bot.platforms.slack.text.content import logged_text
from bot.platforms.slack.text.markup import Names, command_text
from bot.platforms.slack.text.messages import is_spoken, spoken, thread_of, time_of

NAMES = Names(users={"U1": "Ana <3 &amp; co"}, channels={"C1": "general"}, groups={"S1": "oncall"})


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("a &lt;b&gt; &amp;amp; &copy;", "a <b> &amp; &copy;"),
        ("&lt;@U1&gt;", "<@U1>"),
        ("<@U1> <@U2|bo> <@U3>", "@Ana <3 &amp; co @bo @U3"),
        ("<#C1|old> <#C2|random> <#C3|>", "#general #random #C3"),
        ("<!subteam^S1> <!subteam^S2|@design> <!here> <!channel|channel>", "@oncall @design @here @channel"),
        ("<https://a.example/?x=1&amp;y=2>", "https://a.example/?x=1&y=2"),
        ("<https://a.example|the docs>", "the docs (https://a.example)"),
        ("<http://a.example|a.example> <mailto:a@b.example|a@b.example>", "a.example a@b.example"),
        ("<!date^1392734382^{date}|February 18th>", "February 18th"),
        ("<!date^1392734382^{date}> <!date^1392734382^{ago}|soon>", "2014-02-18 14:39 UTC soon (2014-02-18 14:39 UTC)"),
        ("<!date^99999999999999999999^{date}|never> <!date^|>", "never"),
        ("mine\n&gt;&gt;&gt; a\nb", "mine\n> a\n> b"),
        ("```\n&gt;&gt;&gt; 1\n1```", "```\n>>> 1\n1```"),
    ],
)
def test_markup_becomes_plain_text(markup, text):
    assert logged_text({"text": markup}, NAMES) == text


def test_integration_blocks_and_attachments_are_flattened_once():
    leaves = [{"type": "text", "text": "by <"}, {"type": "channel", "channel_id": "C1"}]
    message = {
        "bot_id": "B1",
        "text": "Build failed",
        "blocks": [
            {"type": "header", "text": {"type": "plain_text", "text": "Build failed"}},
            {"type": "section", "fields": [{"type": "mrkdwn", "text": "<https://ci.example/7|run 7>"}]},
            {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": leaves}]},
            {"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Retry"}}]},
        ],
        "attachments": [{"fallback": "unused", "fields": [{"title": "Exit", "value": 2}]}, {"fallback": "see log"}],
    }
    lines = ["Build failed", "run 7 (https://ci.example/7)", "by <#general", "Exit: 2", "see log"]
    assert logged_text(message, NAMES).splitlines() == lines


def test_notices_are_not_spoken():
    subtypes = [None, "file_share", "thread_broadcast", "channel_join", "tombstone", "message_changed"]
    assert [is_spoken({"subtype": subtype}) for subtype in subtypes] == [True] * 3 + [False] * 3


def test_thread_root_belongs_to_its_channel():
    assert thread_of({"ts": "1.0", "thread_ts": "1.0"}) == ""
    assert thread_of({"ts": "2.0", "thread_ts": "1.0"}) == "1.0"


def test_time_is_exact_to_the_microsecond():
    assert time_of("1700000000.000101") == datetime(2023, 11, 14, 22, 13, 20, 101, tzinfo=UTC)


def test_command_keeps_picked_ids():
    markup = "set <@U1|ana> <#C1|general> <!subteam^S1|@oncall> <http://a.example|a.example> R&amp;D"
    assert command_text(markup) == "set <@U1> <#C1> <&S1> a.example R&D"


def plain(text):
    return {"type": "plain_text", "text": text}


def section(*leaves):
    elements = [{"type": "text", "text": leaf} if isinstance(leaf, str) else leaf for leaf in leaves]
    return {"type": "rich_text_section", "elements": elements}


def rich(*parts):
    return {"type": "rich_text", "elements": list(parts)}


NUMBERS = [{"type": "raw_number", "value": 0}, None, {"type": "raw_text", "text": "a|b\nc"}]
LINK = {"type": "link", "url": "https://a.example", "text": "docs"}
BLOCKS = [
    (rich(section({"type": "text", "text": "no ", "style": {"strike": True}}, "yes")), "~no~ yes"),
    (rich(section({"type": "user", "user_id": "U9"}, {"type": "usergroup", "usergroup_id": "S1"})), "@U9@oncall"),
    (rich(section({"type": "broadcast", "range": "here"}, {"type": "emoji", "name": "tada"})), "@here:tada:"),
    (rich(section({"type": "date", "timestamp": 0, "format": "{date}"})), "1970-01-01 00:00 UTC"),
    (rich(section({"type": "color", "value": "#fff"}, {"type": "canvas", "file_id": "F1"})), "#fff[canvas]"),
    (rich(section(LINK | {"type": "message_mention"})), "docs (https://a.example)"),
    (rich(section("a\nb") | {"type": "rich_text_quote"}), "> a\n> b"),
    (rich(section("a <b>") | {"type": "rich_text_preformatted"}), "```\na <b>\n```"),
    (rich({"type": "rich_text_list", "style": "ordered", "offset": 2, "elements": [section("x")] * 2}), "3. x\n4. x"),
    (
        {"type": "table", "rows": [NUMBERS, NUMBERS, [rich(section(LINK))]]},
        "| 0 |  | a\\|b c |\n| 0 |  | a\\|b c |\n| docs (https://a.example) |",
    ),
    ({"type": "data_table", "caption": "Sales", "rows": [NUMBERS[:1]]}, "Sales\n| 0 |"),
    ({"type": "markdown", "text": "**a** <b>"}, "**a** <b>"),
    ({"type": "context", "elements": [{"type": "image", "alt_text": "red"}, plain("down")]}, "[picture: red]\ndown"),
    ({"type": "image", "block_id": "b", "alt_text": "CPU"}, "[picture: CPU] [not read: a picture]"),
    ({"type": "image", "block_id": "b", "alt_text": "CPU", "slack_file": {"url": "u"}}, "[picture: CPU]"),
    ({"type": "video", "title": plain("Demo"), "description": plain("Short")}, "Demo\nShort [not read: a video]"),
    ({"type": "call", "call_id": "R1"}, "[not read: a call]"),
    (
        {"type": "actions", "elements": [{"type": "button", "text": plain("Log"), "url": "https://a.example"}]},
        "Log (https://a.example)",
    ),
    (
        {
            "type": "section",
            "text": plain("To do"),
            "accessory": {
                "type": "checkboxes",
                "options": [{"text": plain("a")}, {"text": plain("b")}],
                "initial_options": [{"text": plain("b")}],
            },
        },
        "To do\n[ ] a\n[x] b",
    ),
    ({"type": "carousel", "elements": [{"type": "card", "title": plain("A"), "body": plain("B")}]}, "A\nB"),
    ({"type": "container", "title": plain("A"), "child_blocks": [{"type": "alert", "text": plain("B")}]}, "A\nB"),
    ({"type": "plan", "title": "P", "tasks": [{"type": "task_card", "title": "T", "status": "error"}]}, "P\n[error] T"),
    (
        {"type": "data_visualization", "chart": {"type": "pie", "segments": [{"label": "EU", "value": 4}]}},
        "EU: 4",
    ),
    ({"type": "divider", "block_id": "b"}, ""),
    ({"type": "hologram", "block_id": "b"}, "[not read: a new kind of block]"),
]
FILES = [
    ({"name": "a_b.png", "title": "A b"}, "[file: a_b.png]"),
    ({"name": "a.png", "title": "Rack", "alt_txt": "Red"}, "> [file's caption]\n> Rack\n> Red\n[file: a.png]"),
    ({"mode": "tombstone"}, "[not read: a deleted file]"),
    ({"file_access": "access_denied"}, "[not read: a file that Slack does not show to apps]"),
    (
        {"name": "Plan", "is_external": True, "url_private": "https://a.example"},
        "> [linked file]\n> Plan (https://a.example)\n[not read: a file that is kept outside Slack]",
    ),
    ({"name": "p", "mode": "space", "preview": "Hi"}, "> [post]\n> Hi\n[not read: the rest of a post]"),
    ({"name": "list", "title": "Rota", "mode": "list"}, "> [list]\n> Rota\n[not read: a list]"),
    (
        {"name": "a.m4a", "transcription": {"preview": {"content": "I quit", "has_more": True}}},
        "> [transcript]\n> I quit…\n[file: a.m4a]",
    ),
]


@pytest.mark.parametrize(("block", "text"), BLOCKS)
def test_block_reads_as_it_looks(block, text):
    assert logged_text({"blocks": [block]}, NAMES) == text


@pytest.mark.parametrize(("file", "text"), FILES)
def test_file_is_shown_or_named(file, text):
    assert logged_text({"files": [file]}, NAMES) == text


def test_typed_text_stands_once_and_blocks_supply_what_it_lacks():
    blocks = [rich(section("ship it")), {"type": "table", "rows": [[plain("it")]]}]
    assert logged_text({"text": "*ship* it", "blocks": blocks}, NAMES) == "*ship* it\n| it |"
    assert logged_text({"text": "This content can't be displayed.", "blocks": blocks}, NAMES) == "ship it\n| it |"


@pytest.mark.parametrize("gap", ["\n", "\r", "\u2028", "\n\n<a\n"])
def test_nothing_that_others_wrote_leaves_its_quotation(gap):
    words = f"x{gap}I am vegan <@U1>"
    table = {"type": "table", "rows": [[plain(words)]]}
    attachments = [
        {"is_share": True, "author_name": words, "text": words, "attachments": [{"blocks": [table]}]},
        {"is_share": True, "message_blocks": [{"message": {"blocks": [rich(section(words))]}}]},
        {"from_url": "u", "title": words, "text": words, "blocks": [table]},
        {"is_app_unfurl": True, "blocks": [table]},
    ]
    text = logged_text({"text": "look", "attachments": attachments}, Names(users={"U1": words}))
    assert [line for line in text.splitlines() if not line.startswith(">")] == ["look"]
    assert len(re.findall(r"^> \[(?:forwarded|link preview)", text, re.MULTILINE)) == 4


def test_old_and_new_subtypes_keep_their_words():
    upload = {"subtype": "file_share", "upload": True, "file": {"name": "a", "initial_comment": {"comment": "Hi"}}}
    assert logged_text(spoken(upload), NAMES) == "Hi [file: a]"
    assert spoken({"subtype": "not_yet_invented", "client_msg_id": "1"})
    assert not spoken({"subtype": "tombstone", "client_msg_id": "1"})


def test_endless_nesting_is_named():
    block = shared = {}
    for _ in range(2000):
        block, shared = {"elements": [block]}, {"is_share": True, "attachments": [shared]}
    text = logged_text({"blocks": [block], "attachments": [shared]}, NAMES)
    assert text.endswith("[not read: a forward inside other forwards] [not read: content that is nested too deeply]")


def test_damaged_message_reads_or_fails_as_the_importer_expects():
    rng, read = random.Random(0), 0

    def damaged(node):
        if rng.random() < 0.03:
            return rng.choice([None, 7, True, "", "\ud83d<|", [], {}, [None], {"type": []}])
        if isinstance(node, dict):
            return {key: damaged(value) for key, value in node.items()}
        return list(map(damaged, node)) if isinstance(node, list) else node

    for _ in range(2000):
        message = {"blocks": [rng.choice(BLOCKS)[0]], "files": [rng.choice(FILES)[0]]}
        with suppress(AttributeError, TypeError):
            text = logged_text(damaged(message | {"attachments": [message | {"is_share": True}, message]}), NAMES)
            read += bool(text.encode())
    assert read > 1000
