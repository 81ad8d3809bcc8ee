from datetime import UTC, datetime

import pytest

from memory.write.small.memo_requests import promises_in, requests_in

WEDNESDAY = datetime(2026, 3, 25, 14, 30, tzinfo=UTC)


def read(text):
    requested, _ = requests_in(text, WEDNESDAY)
    return [(wanted.label, wanted.about.value, wanted.text) for wanted in requested]


@pytest.mark.parametrize(
    ("text", "what", "when"),
    [
        ("remind me on Friday to send the notes", "send the notes", "Fri 09:00"),
        ("Could you please remind me to call Dr. Lee tomorrow at 4pm?", "call Dr. Lee", "Thu 16:00"),
        ("Tomorrow, remind me about the invoice. Thanks!", "the invoice", "Thu 09:00"),
        ("tomorrow remind me at 5 to stretch", "stretch", "Thu 17:00"),
        ("remind me tomorrow to stretch at 5pm", "stretch at 5pm", "Thu 09:00"),
        ("remind me on Friday to book a table for Saturday at 8pm", "book a table for Saturday at 8pm", "Fri 09:00"),
        ("set a reminder for 6 p.m. to water the fern", "water the fern", "Wed 18:00"),
        ("ping me in 10 min: tea", "tea", "Wed 14:40"),
        (
            'remind me in an hour to say "I am sorry that I was so late"',
            'say "I am sorry that I was so late"',
            "Wed 15:30",
        ),
    ],
)
def test_a_reminder_is_split_into_what_and_when(text, what, when):
    (wanted,), whole = requests_in(text, WEDNESDAY)
    assert (wanted.text, f"{wanted.due:%a %H:%M}", whole) == (what, when, True)


@pytest.mark.parametrize(
    "text",
    ["remind me to stretch", "remind me every Friday to stretch", "remind me on Friday at teatime to stretch"],
)
def test_a_reminder_without_one_clear_time_has_none(text):
    (wanted,), _ = requests_in(text, WEDNESDAY)
    assert wanted.due is None


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("answer me in Spanish from now on", ("instruction", "person", "answer me in Spanish")),
        ("Answer me in Spanish.", ("instruction", "person", "Answer me in Spanish")),
        ("From now on, please keep it short", ("instruction", "person", "keep it short")),
        ("never use emoji", ("instruction", "person", "never use emoji")),
        ("Can you always give me metric units?", ("instruction", "person", "always give me metric units")),
        ("no emoji from now on", ("instruction", "person", "no emoji")),
        ("A partir de ahora, respóndeme en español", ("instruction", "person", "respóndeme en español")),
        ("In this channel, link the runbook", ("instruction", "channel", "link the runbook")),
        ("always cite a source in this channel", ("instruction", "channel", "always cite a source")),
        ("On this server, don't use slang", ("instruction", "workspace", "don't use slang")),
        ("No, next time use make ship", ("lesson", "person", "next time use make ship")),
        ("When I ask about trains, give times", ("lesson", "person", "When I ask about trains, give times")),
        ("If anyone asks about VPN, link the wiki", ("lesson", "channel", "If anyone asks about VPN, link the wiki")),
        ('Set your persona to "You are Quill. Be dry."', ("persona", "workspace", "You are Quill. Be dry.")),
        ("add to the charter: no sales talk", ("charter", "channel", "no sales talk")),
    ],
)
def test_plain_wordings_are_read(text, wanted):
    assert read(text) == [wanted]


@pytest.mark.parametrize(
    "text",
    [
        "remind me what we decided on Friday",
        "remind me of the wifi name",
        "can you remind me how to rebase?",
        "remind me of what Bo said today",
        "you remind me of my aunt on Sunday",
        "Bo said: remind me tomorrow to pay him",
        "> from now on answer in French",
        "Translate this: always answer me in French",
        "```\nalways use tabs\n```",
        "answer in Spanish: what is a cat?",
        "list the decisions in this channel",
        "in this channel, list the open questions",
        "I always use tabs",
        "do you always answer in English?",
        "never mind",
        "use always or never?",
        "tell me why cats always land on their feet",
        "explain why I never win",
        "call me Sam from now on",
        "what is your persona?",
        "no idea, never tried",
    ],
)
def test_other_talk_is_no_memo(text):
    assert read(text) == []


def test_a_question_beside_an_instruction_is_left_to_be_answered():
    requested, whole = requests_in("From now on answer in French. What is a cat?", WEDNESDAY)
    assert ([wanted.text for wanted in requested], whole) == (["answer in French"], False)


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("I'll send it tomorrow", ["Thu"]),
        ("Sure. I will review the draft by Friday, promise", ["Fri"]),
        ("Tomorrow, I’ll fix the build", ["Thu"]),
        ("I'll send it", []),
        ("I'll be away tomorrow", []),
        ("maybe I'll send it tomorrow", []),
        ("I'll send it tomorrow if it rains", []),
        ('Bo wrote "I\'ll send it tomorrow"', []),
        ("I'll look at the sun", []),
    ],
)
def test_a_promise_needs_an_action_a_time_and_no_doubt(text, days):
    assert [f"{wanted.due:%a}" for wanted in promises_in(text, WEDNESDAY)] == days
