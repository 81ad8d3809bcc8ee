import asyncio

import pytest

from bot.importers import loading
from memory.records.entries import Audience, Kind, Message, Place, Question, Viewer, Visibility
from memory.records.policy import Mode, Policy
from tests.bot.importers.exports import SLACK, discord_export, dump, line, load, write_json, write_lines, write_zip

MERGER = "the merger is with Initech"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "history"


@pytest.fixture
def recalls(memory, clock):
    async def recalls(place, audience=None):
        viewer = Viewer(place, "someone", audience=audience)
        return MERGER in (await memory.recall(viewer, Question("who is the merger with?", clock()))).context

    return recalls


async def test_an_import_is_searchable_on_return_and_calls_no_model(imported, path, memory, model_server, recalls):
    await imported(write_lines(path, [line(text=MERGER)]))
    assert await memory.overview.unindexed() == 0
    assert await recalls(Place("w", "elsewhere"))
    assert not model_server.requests


async def test_a_second_import_changes_nothing(imported, path, memory):
    await imported(write_zip(path, SLACK))
    before = await dump(memory)
    again = await imported(path)
    assert (again.stored.total(), again.known, again.clashes) == (0, 5, 0)
    assert await dump(memory) == before


async def test_an_interrupted_import_resumes(imported, path, memory, monkeypatch):
    monkeypatch.setattr(loading, "BATCH_ITEMS", 4)
    write_lines(path, [line(number) for number in range(40)])
    task = asyncio.create_task(load(memory, path, lambda _: task.cancel()))
    await asyncio.wait([task])
    assert 0 < len(await dump(memory, "message")) < 40
    await imported(path)
    assert [each["id"] for each in await dump(memory, "message")] == [str(number) for number in range(40)]
    assert await memory.overview.unindexed() == 0


async def test_a_channel_is_private_from_its_first_message_if_any_says_so(path, memory, monkeypatch):
    monkeypatch.setattr(loading, "BATCH_ITEMS", 1)
    write_lines(path, [*map(line, range(9)), line(9, visibility="private")])
    task = asyncio.create_task(load(memory, path, lambda _: task.cancel()))
    await asyncio.wait([task])
    stored = await dump(memory, "message")
    assert len(stored) < 10
    assert {each["visibility"] for each in stored} == {"private"}


async def test_a_private_slack_channel_feeds_no_other(imported, path, recalls):
    await imported(write_zip(path, SLACK))
    assert await recalls(Place("T1", "G1"))
    assert not await recalls(Place("T1", "C1"))


async def test_a_channel_without_permissions_reads_only_itself_until_they_are_known(imported, path, recalls):
    assert (await imported(write_json(path, discord_export({"content": MERGER})))).isolated == 1
    assert await recalls(Place("10", "20"))
    assert not await recalls(Place("10", "21"))
    assert await recalls(Place("10", "21"), Audience(frozenset({"20"})))
    await imported(path, visibility=Visibility.PUBLIC)
    assert await recalls(Place("10", "21"))


@pytest.mark.parametrize(("live", "flag"), [(Visibility.PUBLIC, None), (Visibility.PRIVATE, Visibility.PUBLIC)])
async def test_what_the_platform_said_of_a_channel_stands(imported, path, memory, clock, live, flag):
    await memory.messages.add(
        [Message(Place("10", "20", "", live, platform="discord"), "1", "7", clock(), "hi")], live=True
    )
    await imported(write_json(path, discord_export({"content": MERGER})), visibility=flag)
    assert [channel.visibility for channel in await memory.workspaces.channels("10")] == [live]


async def test_a_later_delete_works_and_outlasts_another_import(imported, path, memory, recalls):
    await imported(write_zip(path, SLACK))
    await memory.erasure.messages("T1", "G1", ["1710493400.000100"])
    await memory.forget("T1", "U2")
    assert (await imported(path)).barred == 3
    assert not await recalls(Place("T1", "G1"))


async def test_a_channel_that_is_switched_off_is_left_out(imported, path, memory):
    await memory.workspaces.change_policy("w", lambda _: Policy(modes={"hr": Mode.OFF}))
    loaded = await imported(write_lines(path, [line(1), line(2, channel="hr")]))
    assert (loaded.stored[Kind.MESSAGE], loaded.switched_off) == (1, 1)


async def test_a_different_message_under_a_used_id_is_reported(imported, path, memory):
    loaded = await imported(write_lines(path, [line(1), line(1), line(1, text="another")]))
    assert (loaded.known, loaded.first_clashes) == (1, [f"{path}, line 3"])
    assert [each["text"] for each in await dump(memory, "message")] == ["hé"]


async def test_the_bots_own_messages_are_not_taken_for_a_members(imported, path, memory):
    await memory.workspaces.belongs_to("slack", "U2")
    await imported(write_zip(path, SLACK))
    assert {each["author"] for each in await dump(memory, "message") if each["bot"]} == {"U2"}
