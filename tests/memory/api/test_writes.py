from dataclasses import replace
from datetime import timedelta

import pytest

from memory.errors import MnemobotError, NotEntitledError
from memory.records.entries import Kind, Message, Role
from memory.records.facts import About
from memory.records.memos import MemoRequest
from memory.records.policy import Mode
from tests.memory.api.viewers import MEMBER, OWNER
from tests.standins.platform import GENERAL, RANDOM


async def test_integrations_post_is_remembered_only_once_an_admin_allows_it(memory, clock):
    post = Message(GENERAL, "m1", "ci", clock(), "Build 12 passed", "CI", Role.INTEGRATION)
    with pytest.raises(NotEntitledError, match="Its id is ci"):
        await memory.writes.remember_message(MEMBER, post, "ci")
    assert await memory.messages.find(GENERAL, "m1") is None
    await memory.policies.allow_integration(OWNER, "ci", allowed=True)
    await memory.writes.remember_message(MEMBER, post, "ci")
    assert await memory.messages.find(GENERAL, "m1")


async def test_no_message_or_reminder_is_kept_where_the_bot_is_off(memory, clock):
    await memory.policies.set_mode(OWNER, GENERAL.channel, Mode.OFF)
    reminder = MemoRequest(Kind.REMINDER, About.PERSON, "send the notes", due=clock() + timedelta(days=1))
    with pytest.raises(MnemobotError, match="switched off"):
        await memory.writes.remember_message(MEMBER, Message(GENERAL, "m1", MEMBER.user, clock(), "I live in Oslo"))
    with pytest.raises(MnemobotError, match="switched off"):
        await memory.memos.set(MEMBER, reminder)
    assert (await memory.memos.set(replace(MEMBER, place=RANDOM), reminder)).kept
