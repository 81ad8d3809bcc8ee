"""Help, and a question in place of a subcommand."""

import re

import pytest

from bot.commands.base.catalog import GROUPS
from tests.bot.commands.views import action
from tests.standins.parrot import reply_prompts
from tests.standins.platform import ADMIN, ANA


async def test_help_leads_with_six_commands_and_a_button_lists_the_rest(chat):
    view = await chat.command(ANA, "/memory")
    first = re.findall(r"^/memory ([\w-]+)", view.text, re.MULTILINE)
    assert first == ["ask", "search", "catch-up", "show", "set", "forget"]
    rest = await chat.press(ANA, action(view, "All commands"))
    assert all(f"/memory {command.name}:" in rest.text for command in GROUPS[0].commands)
    assert "For admins" not in repr(view)
    assert action(await chat.command(ADMIN, "/memory"), "For admins")


async def test_question_is_asked_as_it_was_typed(chat, model_server):
    for question in (
        "Who owns billing?",
        "who owns billing",
        "how do I deploy",
        "why did we choose Postgres?",
        "help me find the wifi name",
        "review process for releases?",
        "new hires start when?",
        "wo ist das Büro",
        "部署在哪里",
    ):
        assert (await chat.command(ANA, f"/memory {question}")).markdown, question
        assert question in reply_prompts(model_server)[-1]
    assert chat.platform.posts == []


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("serach who owns billing?", "Did you mean /memory search QUERY"),
        ("ste city Oslo", "Did you mean /memory set KEY VALUE"),
        ("forgte city", "Did you mean /memory forget KEY"),
        ("opt out", "Did you mean /memory opt-"),
        ("catch up", "Did you mean /memory catch-up"),
        ("lock owner about:billing", "Did you mean /memory-admin lock"),
        ("set city", "Usage: /memory set"),
        ("why city", "I have no such fact"),
    ],
)
async def test_near_miss_gets_its_usage_and_calls_no_model(chat, model_server, line, told):
    assert told in (await chat.command(ANA, f"/memory {line}")).text
    assert reply_prompts(model_server) == []
