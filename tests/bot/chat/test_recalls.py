"""Recall runs in the pause before a reply. What changes during that pause must still count."""

import asyncio
from dataclasses import replace

import pytest

from bot.app import Bot
from bot.intake import queue
from memory.budgets import Limits
from memory.records.entries import Audience, Viewer, Visibility
from memory.records.facts import About, Subject
from tests.standins.parrot import reply_prompts
from tests.standins.platform import ANA, BO, GENERAL, RANDOM, Chat, MemoryPlatform
from tests.support import opened_with, serving

WORD = "Zyxwomblat"


class Scene:
    """Ana has said the word in #general. `meanwhile` runs once, when a recall has been made ahead of its turn."""

    def __init__(self, chat, memory, server):
        self.chat, self._server = chat, server
        self.recalled, self.meanwhile = [], None
        recall, prepare = memory.recall, chat.bot.turns.prepare

        async def counted(viewer, question):
            self.recalled.append(question.text)
            return await recall(viewer, question)

        async def prepared(*arguments):
            await prepare(*arguments)
            meanwhile, self.meanwhile = self.meanwhile, None
            if meanwhile:
                await meanwhile()

        memory.recall, chat.bot.turns.prepare = counted, prepared

    async def ask(self, text="What is the release called?"):
        self.recalled.clear()
        await self.chat.say(BO, text, RANDOM)
        return reply_prompts(self._server)[-1]


@pytest.fixture
async def scene(memory, model_server, clock, monkeypatch):
    monkeypatch.setattr(queue, "HEAD_START_SECONDS", 600)
    platform = MemoryPlatform()
    platform.prove = lambda place, asker: Audience(frozenset({GENERAL.channel}))
    async with serving(Bot(memory, platform, burst_seconds=0.2)) as bot:
        scene = Scene(Chat(bot, platform, clock), memory, model_server)
        scene.told = await scene.chat.say(ANA, f"The release is called {WORD}")
        yield scene


async def test_a_turn_uses_the_recall_that_was_made_ahead_of_it(scene):
    before_the_turn = []

    async def note():
        before_the_turn.extend(scene.recalled)

    scene.meanwhile = note
    assert WORD in await scene.ask()
    assert scene.recalled == before_the_turn == ["What is the release called?"]


async def test_what_is_deleted_in_the_pause_stays_out(scene):
    scene.meanwhile = lambda: scene.chat.delete(scene.told)
    assert WORD not in await scene.ask()


async def test_what_is_edited_in_the_pause_is_recalled_as_it_now_stands(scene):
    scene.meanwhile = lambda: scene.chat.bot.edit(replace(scene.told, text="The release is called Kestrel"))
    prompt = await scene.ask()
    assert (WORD in prompt, "Kestrel" in prompt) == (False, True)


async def test_a_channel_that_is_closed_in_the_pause_is_withheld(scene):
    async def close():
        scene.chat.platform.prove = lambda place, asker: Audience()

    scene.meanwhile = close
    assert WORD not in await scene.ask()


async def test_a_channel_that_is_stored_as_private_in_the_pause_is_withheld(scene, memory):
    scene.chat.platform.prove = lambda place, asker: None
    scene.meanwhile = lambda: memory.workspaces.describe(replace(GENERAL, visibility=Visibility.PRIVATE))
    assert WORD not in await scene.ask()


@pytest.mark.parametrize(
    ("speaker", "where", "thing", "recalls"),
    [(ANA, GENERAL, "falcon", 2), (BO, GENERAL, "heron", 2), (ANA, RANDOM, "heron", 2), (ANA, GENERAL, "heron", 1)],
    ids=["a correction", "the asker's", "this channel's", "unrelated"],
)
async def test_a_fact_stated_in_the_pause_counts_if_it_is_close(scene, memory, speaker, where, thing, recalls):
    def state(speaker, where, thing, day):
        return memory.knowledge.set(Viewer(where, speaker.id), Subject(About.THING, thing), "launch_day", day)

    await state(ANA, GENERAL, "falcon", "Thursday")
    scene.meanwhile = lambda: state(speaker, where, thing, "Saturday")
    prompt = await scene.ask("What is Falcon's launch day?")
    assert len(scene.recalled) == recalls
    assert ("launch day: Thursday" in prompt) == (thing != "falcon")


async def test_what_is_added_in_the_pause_is_recalled_for(scene):
    scene.meanwhile = lambda: scene.chat.bot.receive(scene.chat.message(BO, "What is the release called?", RANDOM))
    assert WORD in await scene.ask("Is the kitchen open?")


async def test_a_turn_that_is_overdue_recalls_afresh(scene, monkeypatch):
    async def dawdle():
        monkeypatch.setattr(queue, "HEAD_START_SECONDS", 0)
        await asyncio.sleep(0.2)

    scene.meanwhile = dawdle
    await scene.ask()
    assert len(scene.recalled) == 2


@opened_with(limits=Limits(daily_tokens=1))
async def test_nothing_is_recalled_past_a_limit(scene, memory):
    memory.budgets.refusals.clear()
    await scene.ask()
    assert (scene.recalled, memory.budgets.refusals.total()) == ([], 1)
