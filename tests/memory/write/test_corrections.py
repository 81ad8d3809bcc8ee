"""A correction lands on what it corrects, and ends nothing else."""

import asyncio
import json
import re
from dataclasses import replace
from datetime import timedelta

from memory.records.entries import Kind, Viewer
from memory.records.episodes import Pending
from memory.records.facts import About, Subject
from memory.records.memos import MemoRequest
from memory.records.rights import Rank
from memory.write.background import RECENT_VERSIONS
from memory.write.writer import SIDE_BY_SIDE_SECONDS, EpisodeOrder
from tests.memory.write.support import MONDAY, fact
from tests.standins.model import default_script, prompt_text, schema_name
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM, SECRET


def number_of(value, body):
    """The number under which a prompt shows a held value."""
    return [int(n) for n in re.findall(rf"^(\d+) .* = {re.escape(json.dumps(value))}", prompt_text(body), re.MULTILINE)]


async def correct(scribe, text, old, *facts, person=ANA):
    """Say something, and have the model end a held value, which it must have been shown."""

    def script(body):
        if schema_name(body) != "Findings":
            return default_script(body)
        assert number_of(old, body)
        return {"facts": [{"ends": number_of(old, body), **facts[0]}, *facts[1:]]}

    scribe.server.script = script
    scribe.clock.skip(minutes=1)
    return await scribe.memory.writer.signal(await scribe.hear(text, person))


async def shared(scribe):
    return [(one.claim.subject.id, one.claim.key, one.claim.value) for one in await scribe.shared()]


async def test_a_new_date_replaces_the_old(scribe):
    await scribe.tell("I'm back on March 1st", fact("back_on", "March 1st"))
    await correct(scribe, "Actually I'm back on March 8th, not the 1st", "March 1st", fact("back_on", "March 8th"))
    assert await scribe.held() == [("back_on", "March 8th")]


async def test_what_still_stands_of_a_value_stays_and_rests_on_its_first_message(scribe):
    [first] = await scribe.tell("I use Kubernetes and Terraform", fact("tools", "Kubernetes and Terraform"))
    text = "Dropped Terraform for Pulumi"
    await correct(scribe, text, "Kubernetes and Terraform", fact("tools", "Kubernetes and Pulumi", quote=text))
    assert await scribe.held() == [("tools", "Kubernetes and Pulumi")]
    await scribe.memory.erasure.records([first.claim.evidence[0].record])
    assert "Kubernetes" not in repr(await scribe.history())


async def test_a_retraction_ends_one_value_and_not_those_that_resemble_it(scribe):
    await scribe.tell("I know Java and Java EE", fact("skills", "Java"), fact("skills", "Java EE"))
    await correct(scribe, "I've forgotten Java EE", "Java EE", fact("skills", "", quote="forgotten Java EE"))
    assert await scribe.held() == [("skills", "Java")]


async def test_a_dislike_ends_the_like_under_another_key(scribe):
    await scribe.tell("I love olives and figs", fact("likes", "olives"), fact("likes", "figs"))
    await correct(scribe, "I hate olives now", "olives", fact("dislikes", "olives", add=True))
    assert await scribe.held() == [("dislikes", "olives"), ("likes", "figs")]


async def test_a_correction_outlives_the_message_that_it_corrected(scribe):
    [first] = await scribe.tell("I live in Oslo", fact("home", "lives in Oslo", quote="live in Oslo"))
    await correct(scribe, "I moved to Rome", "lives in Oslo", fact("home", "lives in Rome", quote="moved to Rome"))
    await scribe.memory.erasure.records([first.claim.evidence[0].record])
    assert await scribe.held() == [("home", "lives in Rome")]


async def test_no_list_of_keys_keeps_a_value_that_the_model_replaces(scribe):
    for number in ("2", "3"):
        await scribe.tell(f"I have {number} cats", fact("number_of_cats", number))
    assert await scribe.held() == [("number_of_cats", "3")]


async def test_a_value_is_not_ended_while_its_successor_waits(scribe):
    await scribe.tell("the venue is Oslo", fact("venue", "Oslo", about="fair"))
    await scribe.tell("it is in Norway", fact("location", "Norway", about="fair"), person=ADMIN)
    await correct(scribe, "it is in Rome", "Oslo", fact("location", "Rome", about="fair"), person=BO)
    assert await shared(scribe) == [("fair", "location", "Norway"), ("fair", "venue", "Oslo")]


async def test_a_value_that_two_people_gave_is_not_ended_by_a_third(scribe):
    for person in (ANA, BO):
        await scribe.tell("the venue is Oslo", fact("venue", "Oslo", about="fair"), person=person)
    await correct(scribe, "not Oslo", "Oslo", fact("", "", quote="not Oslo"), person=replace(BO, id="u-cy", name="Cy"))
    assert (await shared(scribe), len(await scribe.waiting())) == ([("fair", "venue", "Oslo")], 1)


async def test_a_last_day_that_has_passed_ends_a_value_and_one_to_come_ends_it_then(scribe):
    def day(days):
        return f"{scribe.clock() + timedelta(days=days):%Y-%m-%d}"

    await scribe.tell("I work at Acme, in Oslo", fact("employer", "Acme"), fact("city", "Oslo"))
    await scribe.tell("I left Acme last Friday", fact("employer", "Acme", until=day(-4)))
    await correct(scribe, "I leave Oslo in a month", "Oslo", fact("city", "", quote="leave Oslo", until=day(30)))
    assert await scribe.held() == [("city", "Oslo")]
    scribe.clock.skip(days=32)
    assert await scribe.held() == []


async def test_a_shared_fact_is_ended(scribe):
    await scribe.tell("Team lunch is on Fridays", fact("day", "Fridays", about="team lunch"))
    await correct(scribe, "Team lunch is no more", "Fridays", fact("", "", quote="is no more"), person=BO)
    assert await shared(scribe) == []


async def test_a_number_that_stands_for_no_readable_fact_ends_nothing(scribe):
    await scribe.tell("the budget is huge", fact("budget", "huge", about="atlas"), where=SECRET)
    await scribe.tell("I drive a Saab", fact("car", "Saab"), person=BO)
    await scribe.tell("all that is over", fact("budget", "", quote="is over", about="atlas", ends=list(range(-1, 50))))
    assert await scribe.held(BO) == [("car", "Saab")]
    assert len(await scribe.memory.knowledge.shared(Viewer(SECRET, ANA.id))) == 1


async def test_a_value_that_starts_later_leaves_the_old_one_until_then(scribe):
    await scribe.tell("I live in Oslo", fact("city", "Oslo"))
    day = f"{scribe.clock() + timedelta(days=30):%Y-%m-%d}"
    await correct(scribe, "I'm moving to Osaka next month", "Oslo", fact("city", "Osaka", starts=day))
    assert await scribe.held() == [("city", "Oslo")]
    scribe.clock.skip(days=31)
    assert await scribe.held() == [("city", "Osaka")]


async def test_a_move_that_is_called_off_never_starts(scribe):
    await scribe.tell("I live in Oslo", fact("city", "Oslo"))
    day = f"{scribe.clock() + timedelta(days=30):%Y-%m-%d}"
    await scribe.tell("I'm moving to Osaka next month", fact("city", "Osaka", starts=day))
    await correct(scribe, "the move is off", "Osaka", fact("city", "", quote="the move is off"))
    scribe.clock.skip(days=40)
    assert await scribe.held() == [("city", "Oslo")]


async def test_a_held_fact_is_found_by_search_though_its_thing_is_not_named(scribe):
    viewer, knowledge = Viewer(GENERAL, ANA.id), scribe.memory.knowledge
    await knowledge.set(viewer, Subject(About.THING, "public api"), "rate_limit", "500 a minute")
    for number in range(RECENT_VERSIONS + 5):
        await knowledge.set(viewer, Subject(About.THING, f"widget {number}"), "colour", "green")
    await scribe.hear("Bump the rate limit to 1000?", BO)
    settled = fact("rate_limit", "1000 a minute", lines={1: "rate limit to 1000", 2: "yes do it"}, about="public api")
    await scribe.hear("yes do it")
    scribe.propose(settled)
    await scribe.memory.consolidate()
    assert "500 a minute" in scribe.asked("Digest")[0]
    assert [one for one in await shared(scribe) if one[1] == "rate_limit"] == [
        ("public api", "rate_limit", "1000 a minute")
    ]


async def test_the_writer_is_shown_the_channels_charter(scribe):
    charter = MemoRequest(Kind.BLOCK, About.CHANNEL, "A tavern for role-play.")
    await scribe.memory.memos.set(Viewer(GENERAL, ADMIN.id, rank=Rank.ADMIN), charter)
    await scribe.tell("I am a dwarf from the mountains")
    await scribe.tell("I am a dwarf from the mountains", where=RANDOM)
    assert ["tavern" in prompt for prompt in scribe.asked("Findings")] == [True, False]


async def test_two_names_for_one_thing_end_up_as_one_subject(scribe):
    await scribe.tell("Kestrel is led by Wen", fact("lead", "Wen", about="Kestrel"))
    await scribe.tell("Falcon is also called Kestrel", fact("aliases", "Kestrel", about="Falcon"))
    await scribe.tell("Kestrel is led by Tomas now", fact("lead", "Tomas", about="Kestrel"))
    await scribe.tell("Project Falcon ships in May", fact("ships", "May", about="Project Falcon"))
    assert await shared(scribe) == [
        ("falcon", "aliases", "Kestrel"),
        ("falcon", "lead", "Tomas"),
        ("falcon", "ships", "May"),
    ]


async def test_an_imports_correction_is_read_after_what_it_corrects_and_credited_to_who_settled_it(scribe):
    await scribe.hear("launch: January 19", time=MONDAY, live=False)
    for week in range(1, 4):
        await scribe.hear(f"sprint {week} went well", time=MONDAY + timedelta(weeks=week), live=False)
    await scribe.hear("so Feb 2?", where=RANDOM, time=MONDAY + timedelta(weeks=4), live=False)
    await scribe.hear("right", BO, RANDOM, time=MONDAY + timedelta(weeks=4, seconds=9), live=False)

    async def script(body):
        if "so Feb 2?" in prompt_text(body):
            about = "launch" if number_of("January 19", body) else "v2 launch"
            return {"summary": "", "facts": [fact("date", "Feb 2", lines={1: "Feb 2", 2: "right"}, about=about)]}
        await asyncio.sleep(0.1)
        return {"summary": "", "facts": [fact("date", "January 19", about="launch")] * ("launch:" in prompt_text(body))}

    scribe.server.script = script
    await scribe.memory.consolidate()
    [date] = await scribe.shared()
    assert (date.claim.subject.id, date.claim.value, date.claim.speaker) == ("launch", "Feb 2", BO.id)


async def test_a_conversations_due_episodes_are_distilled_one_after_another(scribe):
    for number in range(3):
        await scribe.hear(f"point {number} of the plan", addressed=True)
        scribe.clock.skip(hours=1)
    for done in range(1, 4):
        await scribe.memory.writer.consolidate_due()
        assert [f"point {done - 1}" in prompt for prompt in scribe.asked("Digest")] == [False] * (done - 1) + [True]


def test_episodes_go_side_by_side_only_across_conversations_and_near_in_time():
    later = 2 * SIDE_BY_SIDE_SECONDS
    rows = [(1, 1, False, 0), (1, 1, False, 9), (1, 2, False, 20), (1, 3, False, later), (1, 4, True, later)]
    pending = [Pending(n, *row, row[-1] + 1) for n, row in enumerate([*rows, (2, 5, False, later)])]
    order = EpisodeOrder(pending)

    def started():
        return [episode.id for episode in iter(order.take, None)]

    assert started() == [0, 2, 4, 5]
    order.done(pending[0])
    assert started() == [1]
    order.done(pending[1])
    assert started() == []
    order.done(pending[2])
    assert started() == [3]


async def test_a_value_stored_while_the_clock_was_ahead_gives_way_to_a_later_one(chat, clock):
    clock.skip(days=365)
    await chat.command(ANA, "/memory set city Oslo")
    clock.skip(days=-365)
    await chat.command(ANA, "/memory set city Lisbon")
    for _ in range(2):
        assert [row.text for row in (await chat.command(ANA, "/memory show")).rows] == ["Lisbon"]
        clock.skip(days=400)
