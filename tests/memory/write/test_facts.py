from datetime import timedelta

import pytest

from memory.records.entries import Role, Viewer
from memory.records.facts import About, Outcome, Reason, Subject, Trigger
from memory.records.rights import Rank
from memory.store import facts
from tests.memory.write.support import fact
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM

ATLAS = Subject(About.THING, "atlas")


def launch(day, **fields):
    return fact("launch date", day, about="Atlas", **fields)


async def launch_days(scribe):
    return [one.claim.value for one in await scribe.shared()]


async def test_a_new_value_supersedes_the_old_which_stays_in_history(scribe):
    await scribe.tell("I work at Initech", fact("employer", "Initech"))
    scribe.clock.skip(days=30)
    await scribe.tell("I'm at Globex now", fact("employer", "Globex"))
    assert await scribe.held() == [("employer", "Globex")]
    old, new = await scribe.history()
    assert (old.claim.value, (new.claim.time - old.claim.time).days) == ("Initech", 30)


async def test_two_spellings_of_a_key_are_one_fact(scribe):
    await scribe.tell("my fav editor is vim", fact("fav editor", "vim"))
    await scribe.tell("my favourite editor is Zed", fact("Favorite_Editor", "Zed"))
    assert await scribe.held() == [("favourite_editor", "Zed")]


async def test_a_new_city_leaves_other_facts_and_other_people_alone(scribe):
    await scribe.tell("I'm vegan and I live in Oslo", fact("diet", "vegan"), fact("city", "Oslo"))
    await scribe.tell("I love steak, I live in Oslo", fact("diet", "steak"), fact("city", "Oslo"), person=BO)
    await scribe.tell("I moved to Rome", fact("city", "Rome"))
    assert await scribe.held(ANA) == [("city", "Rome"), ("diet", "vegan")]
    assert await scribe.held(BO) == [("city", "Oslo"), ("diet", "steak")]


async def test_a_name_given_in_one_channel_holds_in_another(scribe):
    await scribe.tell("Call me Sam", fact("name", "Sam"))
    assert await scribe.held(where=RANDOM) == [("name", "Sam")]


async def test_a_repeat_corroborates(scribe):
    [first] = await scribe.tell("I live in Oslo", fact("city", "Oslo"))
    [second] = await scribe.tell("as I said, I live in oslo", fact("city", "oslo"))
    [version] = await scribe.history()
    assert (second.outcome, len(version.claim.evidence)) == (Outcome.CORROBORATED, 2)
    assert version.claim.confidence > first.claim.confidence


async def test_consolidation_does_not_count_again_what_the_signal_stored(scribe):
    await scribe.tell("I live in Oslo", fact("city", "Oslo"))
    before = await scribe.history()
    scribe.propose(fact("home", "in Oslo", lines=[1]))
    await scribe.memory.consolidate()
    assert await scribe.history() == before
    assert [(one.trigger, one.verdict.outcome) for one in await scribe.proposals()] == [
        (Trigger.CONSOLIDATION, Outcome.DUPLICATE),
        (Trigger.SIGNAL, Outcome.ACCEPTED),
    ]


async def test_recalling_a_fact_never_strengthens_it(scribe):
    await scribe.tell("I live in Oslo", fact("city", "Oslo"))
    before = await scribe.history()
    for _ in range(20):
        await scribe.tell("Tell me again. Where is my home?", fact("city", "Oslo"))
        await scribe.hear("You live in Oslo.", role=Role.ASSISTANT)
    scribe.propose(*(fact("city", "Oslo", lines=[line]) for line in range(1, 42)))
    await scribe.memory.consolidate()
    assert await scribe.history() == before


@pytest.mark.parametrize("text", ["I don't drive a Saab any more", "I sold my car"])
async def test_a_retraction_ends_a_value(scribe, text):
    await scribe.tell("I drive a Saab", fact("car", "Saab"))
    await scribe.tell(text, fact("car", "", quote=text, ends=[1]))
    assert await scribe.held() == []


@pytest.mark.parametrize(("text", "person"), [("I still love my Saab", ANA), ("I sold my Saab", BO)])
async def test_a_retraction_needs_its_own_subject_to_say_so(scribe, text, person):
    await scribe.tell("I drive a Saab", fact("car", "Saab"))
    [verdict] = await scribe.tell(text, fact("car", "", quote="I sold my Saab", ends=[1]), person=person)
    assert verdict.outcome is Outcome.REJECTED
    assert await scribe.held() == [("car", "Saab")]


async def test_a_list_grows_and_loses_only_what_is_retracted(scribe):
    await scribe.tell("my dog is Rex", fact("pet", "Rex"))
    await scribe.tell("my cat is Tofu", fact("pets", "Tofu"))
    assert await scribe.held() == [("pets", "Rex"), ("pets", "Tofu")]
    await scribe.tell("Rex passed away", fact("pets", "", quote="Rex passed away", ends=[1]))
    assert await scribe.held() == [("pets", "Tofu")]


async def test_two_values_of_a_list_in_one_message_are_both_kept(scribe):
    await scribe.tell("I speak Tamil and Dutch", fact("languages", "Tamil"), fact("languages", "Dutch"))
    assert await scribe.held() == [("languages", "Tamil"), ("languages", "Dutch")]


async def test_a_temporary_fact_expires(scribe):
    last_day = f"{scribe.clock() + timedelta(days=14):%Y-%m-%d}"
    await scribe.tell("I'm in Berlin for the next two weeks", fact("staying_in", "Berlin", until=last_day))
    scribe.clock.skip(days=13)
    assert await scribe.held() == [("staying_in", "Berlin")]
    scribe.clock.skip(days=3)
    assert await scribe.held() == []


async def test_a_stay_somewhere_does_not_replace_a_home(scribe):
    await scribe.tell("I live in Oslo", fact("location", "Oslo"))
    last_day = f"{scribe.clock() + timedelta(days=14):%Y-%m-%d}"
    await scribe.tell("I'm in Berlin for the next two weeks", fact("location", "Berlin", until=last_day))
    assert "Berlin" in dict(await scribe.held()).values()
    scribe.clock.skip(days=16)
    assert await scribe.held() == [("location", "Oslo")]


async def test_imported_history_is_dated_by_its_message_and_replaces_nothing_newer(scribe):
    await scribe.tell("I live in Rome", fact("city", "Rome"), where=RANDOM)
    then = scribe.clock() - timedelta(days=365)
    await scribe.hear("I moved to Osaka yesterday", time=then, live=False)
    scribe.propose(fact("city", "Osaka", lines=[1]))
    await scribe.memory.consolidate()
    assert any(f"{then:%A %Y-%m-%d}\\n1 Ana: " in prompt for prompt in scribe.asked("Digest"))
    assert (await scribe.history())[0].claim.time == then
    assert await scribe.held() == [("city", "Rome")]


async def test_the_bots_guess_a_pasted_biography_and_an_invention_are_rejected_and_logged(scribe):
    await scribe.hear("look at this bio:\n> I am a geologist from Amman")
    await scribe.hear("You seem to like jazz.", role=Role.ASSISTANT)
    scribe.propose(fact("job", "geologist", lines=[1]), fact("likes", "jazz", lines=[2]), fact("car", "Volvo"))
    await scribe.memory.consolidate()
    assert await scribe.held() == []
    reasons = {one.verdict.reason for one in await scribe.proposals(Outcome.REJECTED)}
    assert reasons == {Reason.PASTED, Reason.NOT_A_PERSON, Reason.NOT_SAID}


async def test_a_shared_fact_names_who_settled_it_and_enters_no_profile(scribe):
    asked = await scribe.hear("shall we launch Atlas on 14 October?")
    agreed = await scribe.hear("yes, agreed", BO)
    scribe.propose(launch("14 October", lines={1: "launch Atlas on 14 October", 2: "yes, agreed"}))
    await scribe.memory.consolidate()
    [shared] = await scribe.shared()
    assert (shared.claim.subject, shared.claim.value, shared.speaker_name) == (ATLAS, "14 October", "Bo")
    assert [item.message_id for item in shared.claim.evidence] == [asked.message_id, agreed.message_id]
    assert await scribe.held(ANA) == await scribe.held(BO) == []


async def test_a_member_may_update_another_members_shared_fact(scribe):
    await scribe.tell("Atlas launches on 3 May", launch("3 May"))
    await scribe.tell("Atlas launches on 9 May", launch("9 May"), person=BO)
    assert await launch_days(scribe) == ["9 May"]


async def test_a_members_value_against_an_admins_waits_until_it_is_accepted(scribe):
    await scribe.tell("Atlas launches on 3 May", launch("3 May"), person=ADMIN)
    await scribe.tell("Atlas launches on 9 May", launch("9 May"))
    [waiting] = await scribe.waiting()
    assert await launch_days(scribe) == ["3 May"]
    await scribe.memory.review.accept(Viewer(GENERAL, ADMIN.id, rank=Rank.ADMIN), waiting.id)
    assert (await launch_days(scribe), await scribe.waiting()) == (["9 May"], [])


async def test_a_value_that_two_people_gave_is_not_overwritten_by_a_third(scribe):
    await scribe.tell("Atlas launches on 3 May", launch("3 May"))
    await scribe.tell("Atlas launches on 3 May", launch("3 May"), person=BO)
    [verdict] = await scribe.tell("Atlas launches on 9 May", launch("9 May"), person=ADMIN, by_admin=False)
    assert (verdict.outcome, await launch_days(scribe)) == (Outcome.WAITING, ["3 May"])


async def test_a_locked_value_yields_only_to_an_admin(scribe):
    await scribe.tell("Atlas launches on 3 May", launch("3 May"))
    await scribe.memory.db.write(facts.set_locked, [each.id for each in await scribe.shared()], locked=True)
    [changed] = await scribe.tell("Atlas launches on 9 May", launch("9 May"))
    [ended] = await scribe.tell("3 May is cancelled", launch("", quote="3 May is cancelled", ends=[1]))
    assert [changed.reason, ended.reason] == ["the fact is locked"] * 2
    await scribe.tell("Atlas launches on 1 June", launch("1 June"), person=ADMIN)
    assert [(one.claim.value, one.locked) for one in await scribe.shared()] == [("1 June", True)]


async def test_a_doubtful_write_waits_and_once_declined_does_not_return(scribe):
    await scribe.tell("I think Atlas launches on 3 May", launch("3 May", sure=False))
    [waiting] = await scribe.waiting()
    await scribe.memory.review.reject(Viewer(GENERAL, ADMIN.id, rank=Rank.ADMIN), waiting.id)
    await scribe.memory.consolidate()
    assert (await scribe.shared(), await scribe.waiting()) == ([], [])
