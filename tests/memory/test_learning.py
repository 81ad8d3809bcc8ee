"""What a learned history may store, and when it is distilled."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from memory import Limits, Memory, Message, Place, Question, Rank, Viewer, Visibility
from memory.records.facts import About, Outcome, Subject
from memory.records.learning import Source, Stage
from memory.records.policy import Mode
from memory.store import learning
from tests.standins.model import default_script, prompt_text, schema_name
from tests.standins.parrot import parrot
from tests.support import opened_with

GENERAL = Place("acme", "general", visibility=Visibility.PUBLIC, platform="test")
RANDOM = replace(GENERAL, channel="random")
ADMIN = Viewer(GENERAL, "mod", rank=Rank.ADMIN)


def said(text, author="ana", days=100.0, place=GENERAL):
    return Message(place, text, author, datetime.now(UTC) - timedelta(days=days), text, author.title())


async def read(memory, *pages, place=GENERAL):
    """Learn a channel from pages, newest first, and return the texts that are stored."""
    await memory.learning.start(ADMIN, [place], None, [Source.MESSAGES])
    for page in pages:
        part, cursor = (await memory.learning.next_parts("test", bool, 1))[0], None if page is pages[-1] else "more"
        await memory.learning.take(part, page, mentions={}, pinned=(), threads=(), cursor=cursor)
    found = [await memory.messages.find(place, message.id) for page in pages for message in page]
    return [entry.text for entry in found if entry]


async def forget(memory, subject, key, value):
    ana = Viewer(GENERAL, "ana", name="Ana")
    await memory.knowledge.set(ana, subject, key, value)
    await memory.erasure.facts(await memory.knowledge.current(ana, subject))


async def test_opt_outs_erasures_and_retention_hold(memory):
    await memory.erasure.opt_out("acme", "bo")
    await memory.forget("acme", "cy")
    await memory.erasure.messages("acme", "general", ["Erased"])
    await memory.workspaces.change_policy("acme", lambda held: held.model_copy(update={"retention_days": 200}))
    page = [said("Stays"), said("Opted out", "bo"), said("Forgotten", "cy"), said("Erased"), said("Expired", days=201)]
    assert await read(memory, page) == ["Stays"]


@pytest.mark.parametrize(
    ("value", "text", "left"),
    [
        ("São Paulo", "I moved to SAO  Paulo, at last", "I moved to [forgotten], at last"),
        ("東京", "私は東京に住んでいます", "私は[forgotten]に住んでいます"),
        ("a b c d e f g h i Lisbon", "See a b c d e f g h i Lisbon.", "See [forgotten]."),
        ("Porto", "Portobello is no city", "Portobello is no city"),
    ],
)
async def test_forgotten_value_is_masked_in_its_owners_older_messages(memory, value, text, left):
    await forget(memory, Subject(About.PERSON, "ana"), "city", value)
    assert await read(memory, [said(text)]) == [left]


async def test_forgotten_value_is_masked_where_its_owner_is_named_and_stays_in_others_own_words(memory):
    await forget(memory, Subject(About.PERSON, "ana"), "city", "Lisbon")
    await forget(memory, Subject(About.THING, "vpn"), "host", "vpn.kestrel.example")
    page = [said("Ana's in Lisbon", "bo"), said("I like Lisbon", "bo"), said("Use vpn.kestrel.example", "bo")]
    page.append(said("Back in Lisbon", days=-1))
    assert await read(memory, page) == ["Ana's in [forgotten]", "I like Lisbon", "Use [forgotten]", "Back in Lisbon"]


async def test_history_is_distilled_oldest_first_behind_todays_talk_once_all_is_read(memory, model_server):
    await read(memory, [said("We chose the third venue", days=10)], [said("We chose the first venue", days=30)])
    await memory.learning.start(ADMIN, [RANDOM], None, [Source.MESSAGES])
    assert not await memory.writer.consolidate_due()
    await read(memory, [said("We chose the second venue", days=20, place=RANDOM)], place=RANDOM)
    await memory.messages.add([said("We chose the live venue", days=2)], live=True)
    while await memory.writer.consolidate_due():
        pass
    prompts = [prompt_text(body) for body in model_server.requests if schema_name(body) == "Digest"]
    order = [
        word for prompt in prompts for word in ("first", "second", "third", "live") if f"the {word} venue" in prompt
    ]
    assert order == ["live", "first", "second", "third"]
    assert {each.stage for each in await memory.learning.progress(ADMIN)} == {Stage.DONE}


async def test_pages_read_backwards_make_whole_episodes(memory):
    run = [said(f"Message {number}", days=100 - number / 86400) for number in range(200)]
    await read(memory, run[100:], run[:100])
    assert [each.episodes for each in await memory.learning.progress(ADMIN)] == [4]


async def test_stopped_history_stays_searchable_and_costs_nothing(memory, model_server):
    await read(memory, [said("We chose the first venue")])
    assert await memory.learning.stop(ADMIN) == [GENERAL]
    assert not await memory.writer.consolidate_due()
    assert await memory.messages.find(GENERAL, "We chose the first venue")


async def test_channel_that_is_switched_off_or_cannot_be_read_ends(memory, clock):
    await memory.learning.start(ADMIN, [GENERAL, RANDOM], None, [Source.MESSAGES])
    await memory.workspaces.change_policy("acme", lambda held: held.model_copy(update={"modes": {"general": Mode.OFF}}))
    for _ in range(learning.MOST_TRIES):
        await memory.learning.fail((await memory.learning.next_parts("test", bool, 1))[0], "No access.")
        clock.skip(days=1)
    found = [(each.stage, each.skipped, each.error) for each in await memory.learning.progress(ADMIN)]
    assert found == [(Stage.STOPPED, 0, ""), (Stage.DONE, 1, "No access.")]


async def test_progress_is_shown_only_for_channels_that_the_admin_can_read(memory):
    staff = replace(RANDOM, visibility=Visibility.PRIVATE)
    await memory.learning.start(replace(ADMIN, place=staff), [staff], None)
    assert (await memory.learning.progress(ADMIN), await memory.learning.stop(ADMIN)) == ([], [])


@opened_with(limits=Limits(workspace_daily_tokens=10_000))
async def test_learning_leaves_half_the_budget_and_goes_on_the_next_day(memory, clock):
    await read(memory, [said(f"We chose venue {days}", days=days) for days in range(10, 100, 2)])
    while await memory.writer.consolidate_due():
        pass
    [waiting] = await memory.learning.progress(ADMIN)
    assert (waiting.waits_for_budget, await memory.budgets.deferred()) == (True, [])
    clock.skip(days=1)
    assert await memory.writer.consolidate_due()


@pytest.mark.parametrize("is_history", [True, False])
async def test_only_a_live_promise_is_followed_up(memory, model_server, is_history):
    promise = said("I will send the deck next week", days=2)
    due = f"{promise.time + timedelta(days=7):%Y-%m-%d 09:00}"
    found = {"promises": [{"line": 1, "words": promise.text, "due": due}]}
    model_server.script = lambda body: default_script(body) | (found if schema_name(body) == "Digest" else {})
    await (read(memory, [promise]) if is_history else memory.messages.add([promise], live=True))
    assert await memory.writer.consolidate_due()
    kept = await memory.db.read(lambda db: db.execute("SELECT count(*) FROM memos").fetchone()[0])
    assert kept == (0 if is_history else 1)


async def test_terminal_learns_what_was_imported_without_distilling(cli, tmp_path):
    line = {"workspace": "local", "channel": "general", "id": "1", "author": "ana", "time": "2025-03-01T09:00:00Z"}
    (tmp_path / "old.jsonl").write_text(json.dumps(line | {"text": "We chose the first venue"}))
    await cli("import", "old.jsonl", "--no-distill")
    lines = ["/memory-admin learn 2025-04-01", "/memory-admin learn", "/memory-admin learn #general 2025-01-01 confirm"]
    out = (await cli("chat", stdin="\n".join(lines))).out
    assert out.index("no history here") < out.index("1 message.") < out.index("of 1 conversation learned")


async def test_import_masks_a_forgotten_value_and_a_second_one_finds_no_clash(memory):
    await forget(memory, Subject(About.PERSON, "ana"), "city", "Lisbon")
    old = [said("I moved to Lisbon"), said("I like Lisbon", "bo")]
    for _ in range(2):
        importing = await memory.transfer.begin_import([GENERAL], [], None)
        await importing.add_messages([("line", message) for message in old])
    texts = [(await memory.messages.find(GENERAL, message.id)).text for message in old]
    assert (texts, importing.result.clashes) == (["I moved to [forgotten]", "I like Lisbon"], 0)


async def test_old_message_that_a_member_picks_is_masked_too(memory):
    await forget(memory, Subject(About.PERSON, "ana"), "city", "Lisbon")
    await memory.writes.remember_message(Viewer(GENERAL, "bo"), said("I moved to Lisbon"))
    assert (await memory.messages.find(GENERAL, "I moved to Lisbon")).text == "I moved to [forgotten]"


async def test_another_stores_export_brings_no_forgotten_value_back(memory, model, model_server, tmp_path):
    model_server.script, lines = parrot, []
    async with Memory.open(tmp_path / "other", model=model) as other:
        await other.add([replace(said("I moved to Lisbon"), id="1"), replace(said("I like tea", "bo", 50), id="2")])
        await other.consolidate()
        await other.transfer.export(lines.append)
    assert [line["type"] for line in lines if "Lisbon" in json.dumps(line)] == ["message", "journal"]
    await forget(memory, Subject(About.PERSON, "ana"), "city", "Lisbon")
    await (await memory.transfer.begin_import([], [], None)).add_lines([("line", line) for line in lines])
    await memory.transfer.export((kept := []).append)
    assert "Lisbon" not in json.dumps(kept)
    assert [line["text"] for line in kept if line["type"] == "message"] == ["I moved to [forgotten]", "I like tea"]
    assert [line["type"] for line in kept if "tea" in line.get("text", "")] == ["message", "journal"]


async def test_page_waits_for_its_files_and_owes_only_those_of_new_messages(memory):
    known, new = said("Stored before"), said("With a file")
    await memory.add([known])
    await memory.learning.start(ADMIN, [GENERAL], None, [Source.MESSAGES])
    page = {"mentions": {}, "pinned": (), "threads": (), "cursor": "more", "with_files": [known.id, new.id]}
    for _ in ("before a kill", "after it"):
        part = (await memory.learning.next_parts("test", bool, 1))[0]
        assert (part.cursor, await memory.learning.take(part, [known, new], **page)) == ("", {new.id})
    await memory.learning.advance(part, "more", ())
    part = (await memory.learning.next_parts("test", bool, 1))[0]
    assert (part.cursor, await memory.learning.take(part, [new], **page)) == ("more", set())
    assert [each.stored for each in await memory.learning.progress(ADMIN)] == [1]


@pytest.mark.parametrize(
    ("first", "by_admin", "held", "waiting"),
    [("one", False, "four", []), ("one", True, "one", ["four"]), ("ftp://one", False, "ftp://one", ["four"])],
    ids=["members' talk", "an admin's word", "an address"],
)
async def test_history_puts_at_most_its_last_change_before_the_admins(
    memory, model_server, first, by_admin, held, waiting
):
    model_server.script = parrot
    await memory.policies.set_review_changes(ADMIN, on=True)
    later = [("two", "bo", 80), ("three", "cy", 70), ("four", "bo", 60)]
    page = [said(f"The host of falcon is {value}", author, days) for value, author, days in later]
    await read(memory, [replace(said(f"The host of falcon is {first}"), by_admin=by_admin), *page])
    await memory.consolidate()
    assert [fact.claim.value for fact in await memory.knowledge.shared(ADMIN)] == [held]
    queue = await memory.review.writes(ADMIN, Outcome.WAITING, limit=9)
    assert [each.verdict.claim.value for each in queue] == waiting
    recalled = await memory.recall(ADMIN, Question("What is the host of falcon?", memory.clock()))
    assert (f"is {held}" in recalled.context, "is three" in recalled.context) == (True, False)


async def test_old_message_that_a_member_picks_is_reviewed_as_any_other(memory, model_server):
    model_server.script = parrot
    await memory.policies.set_review_changes(ADMIN, on=True)
    await read(memory, [said("The host of falcon is one")])
    await memory.consolidate()
    await memory.messages.add([said("The host of falcon is two", "bo", 50)], live=True)
    await memory.consolidate()
    assert [fact.claim.value for fact in await memory.knowledge.shared(ADMIN)] == ["one"]


async def test_isolated_channel_is_followed_and_stopped_from_outside(memory):
    await memory.policies.set_isolated(ADMIN, "random", on=True)
    await memory.learning.start(ADMIN, [RANDOM], None)
    assert await memory.learning.stop(ADMIN) == [RANDOM]
