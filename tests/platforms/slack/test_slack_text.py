from datetime import UTC, datetime

import pytest

from bot import slack_text
from bot.slack_text import Names, message_text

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
    ],
)
def test_markup_becomes_plain_text(markup, text):
    assert message_text({"text": markup}, NAMES) == text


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
    assert message_text(message, NAMES).splitlines() == lines


def test_notices_are_not_spoken():
    subtypes = [None, "file_share", "thread_broadcast", "channel_join", "tombstone", "message_changed"]
    assert [slack_text.is_spoken({"subtype": subtype}) for subtype in subtypes] == [True] * 3 + [False] * 3


def test_thread_root_belongs_to_its_channel():
    assert slack_text.thread_of({"ts": "1.0", "thread_ts": "1.0"}) == ""
    assert slack_text.thread_of({"ts": "2.0", "thread_ts": "1.0"}) == "1.0"


def test_time_is_exact_to_the_microsecond():
    assert slack_text.time_of("1700000000.000101") == datetime(2023, 11, 14, 22, 13, 20, 101, tzinfo=UTC)


def test_command_keeps_picked_ids():
    markup = "set <@U1|ana> <#C1|general> <!subteam^S1|@oncall> <http://a.example|a.example> R&amp;D"
    assert slack_text.command_text(markup) == "set <@U1> <#C1> <&S1> a.example R&D"
