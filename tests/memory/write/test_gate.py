"""What code checks of a capable model's facts. The model is scripted, and has judged the language rightly or not."""

import random
from datetime import UTC, datetime, timedelta, timezone

import pytest

from memory.records.entries import Message, Role, Viewer
from memory.records.facts import MAX_VALUE_CHARS, Outcome, Reason
from memory.records.rights import Rank
from memory.text import quotes
from memory.write.values import Source, checkable
from tests.memory.write.support import MONDAY, fact
from tests.standins.platform import ANA, BO, GENERAL, RANDOM, dm

RIGHT = [
    ("I own the search service", fact("owner", "me", quote="I own the search service", about="search service"), "Ana"),
    ("I own the search service", fact("owner", "Ana", quote="I own the search", about="search service"), "Ana"),
    (
        "Remember that if the build fails with ENOSPC you should run docker system prune",
        fact("enospc_fix", "if the build fails with ENOSPC you should run docker system prune", about="build"),
        None,
    ),
    ("I'd love reviews as small PRs", fact("review_style", "small PRs"), None),
    ("I never work Fridays", fact("days_off", "Fridays", quote="never work Fridays"), None),
    (
        "My dog is Biscuit, he's a beagle",
        fact("dog", "Biscuit, a beagle", quote="My dog is Biscuit, he's a beagle"),
        None,
    ),
    ("remember that Postgres lives in Frankfurt", fact("region", "Frankfurt", about="Postgres"), None),
    ("Remember that we use the Kappa architecture", fact("architecture", "Kappa", about="workspace"), None),
    ("Remember that the API keys are in Vault", fact("api_keys_location", "Vault", about="workspace"), None),
    ("Remember that Priya is the admin on the wiki", fact("admin", "Priya", about="wiki"), None),
    ("Remember that I am a mortgage broker", fact("job", "mortgage broker"), None),
    ("The code freeze is next Friday", fact("date", "2025-03-21", quote="next Friday", about="code freeze"), None),
    ("Der Umzug ist am Freitag", fact("date", "14.03.2025", quote="am Freitag", about="Umzug"), None),
    ("Je vis à Londres", fact("city", "London", quote="vis à Londres", said="Londres"), None),
    ("Mieszkam w Krakowie", fact("city", "Kraków", quote="Mieszkam w Krakowie"), None),
    ("私は京都に住んでいます", fact("city", "Kyoto", quote="京都に住んでいます", said="京都"), None),
    ("I don't eat meat", fact("diet", "vegetarian", quote="don’t eat MEAT"), None),
    ("the cap is 1.5k now", fact("cap", "1,500", quote="cap is 1.5k", about="api"), None),
    ("standup moves to 3pm", fact("time", "15:00", quote="moves to 3pm", about="standup"), None),
    ("lunch is at noon tomorrow", fact("at", "2025-03-11 12:00", quote="at noon", said="noon tomorrow"), None),
    (
        "the fee is two hundred euros",
        fact("fee", "200 euros", quote="fee is two", said="two hundred euros"),
        "two hundred euros",
    ),
    ("the API key is in Vault", fact("api_key", "Vault", about="billing"), None),
    ("I have two cats", fact("cats", "2", quote="two cats"), None),
    ("لدي ٣ أطفال", fact("children", "3", quote="٣ أطفال"), None),
]
WRONG = [
    ("I live in Oslo", fact("city", "Paris", quote="I live in Oslo")),
    ("I live in Oslo", fact("city", "Paris")),
    ("my locker is 417", fact("locker", "41", quote="my locker is 417")),
    ("my desk is on the third floor", fact("desk", "floor 7", quote="desk is on the third floor")),
    ("standup moves to 3pm", fact("time", "16:00", quote="moves to 3pm", about="standup")),
    ("the launch is on March 21", fact("date", "2071-03-21", quote="on March 21", about="launch")),
    ("write to me at work", fact("email", "ana@example.com", quote="write to me at work")),
    ("get it at example.org/dl", fact("link", "https://example.net/dl", quote="example.org/dl", about="game")),
    ("my ticket is OPS-48213", fact("ticket", "OPS-48231", quote="OPS-48213")),
]


async def held(scribe):
    return [*await scribe.held(), *((one.claim.key, one.claim.value) for one in await scribe.shared())]


@pytest.mark.parametrize(("text", "proposed", "stored"), RIGHT)
async def test_a_right_proposal_is_kept_whatever_its_wording(scribe, text, proposed, stored):
    [verdict] = await scribe.tell(text, proposed)
    assert (verdict.outcome, verdict.claim.value) == (Outcome.ACCEPTED, stored or proposed["value"])
    assert all(item.quote in text and item.carried in item.quote for item in verdict.claim.evidence)


@pytest.mark.parametrize(("text", "proposed"), WRONG)
async def test_an_invented_name_number_address_or_code_is_refused(scribe, text, proposed):
    [verdict] = await scribe.tell(text, proposed)
    assert (verdict.reason, await held(scribe)) == (Reason.NOT_SAID, [])


async def test_a_rewording_that_cannot_be_proved_gives_way_to_the_persons_own_words(scribe):
    await scribe.tell(
        "Ich wohne in Deutschland", fact("country", "Germany", quote="in Deutschland", said="Deutschland")
    )
    assert await scribe.held() == [("country", "Deutschland")]


async def test_a_number_that_the_model_worked_out_waits_for_review(scribe):
    await scribe.tell("the limit is 600", fact("limit", "600", about="api"))
    [verdict] = await scribe.tell("double it", fact("limit", "1,200", quote="double it", said="double it", about="api"))
    assert (verdict.outcome, verdict.claim.value, await held(scribe)) == (Outcome.WAITING, "1,200", [("limit", "600")])


async def test_the_words_that_carried_a_reworded_value_are_recorded_and_masked(scribe):
    text = "Bonjour. Je vis à Londres depuis peu"
    [verdict] = await scribe.tell(text, fact("city", "London", quote="Je vis à Londres", said="Londres"))
    [evidence] = verdict.claim.evidence
    await scribe.memory.erasure.facts(await scribe.history())
    [message] = await scribe.memory.messages.get([evidence.record])
    assert (evidence.carried, message.text) == ("Londres", "Bonjour. Je vis à [forgotten] depuis peu")


async def test_a_volunteer_is_the_owner_and_the_question_supports_it(scribe):
    await scribe.hear("Who wants to own notifications?", BO)
    await scribe.hear("I'll take it")
    scribe.propose(fact("owner", "me", lines={1: "own notifications", 2: "I'll take it"}, about="notifications"))
    await scribe.memory.consolidate()
    [owner] = await scribe.shared()
    assert (owner.claim.value, owner.claim.speaker, len(owner.claim.evidence)) == ("Ana", ANA.id, 2)


async def test_a_misquoted_last_line_does_not_pass_the_fact_to_the_speaker_before(scribe):
    await scribe.hear("Who wants to own notifications?", BO)
    await scribe.hear("I'll take it")
    scribe.propose(fact("owner", "me", lines={1: "own notifications", 2: "I will take it"}, about="notifications"))
    await scribe.memory.consolidate()
    assert await scribe.shared() == []


async def test_another_persons_message_is_not_quoted_for_a_number_that_it_happens_to_have(scribe):
    await scribe.hear("I have been ill for three years", BO)
    scribe.clock.skip(seconds=5)
    [verdict] = await scribe.tell("Wir sind drei", fact("size", "3", quote="sind drei", said="drei", about="team"))
    assert [item.quote for item in verdict.claim.evidence] == ["sind drei"]


async def test_a_password_stays_out_of_other_lines_quotes_and_of_a_reworded_summary(scribe):
    await scribe.hear("the wifi password is sunflower", BO)
    await scribe.hear("sunflower worked so I sit in room B")
    private = [{"line": 1, "words": "sunflower", "kind": "password"}]
    desk = fact("desk", "room B", lines={2: "sunflower worked so I sit in room B"})
    scribe.propose(desk, private=private, summary="Sunflowers get you online. Ana sits in room B.")
    await scribe.memory.consolidate()
    assert (await scribe.held(), await scribe.journal()) == ([("desk", "room B")], ["Ana sits in room B."])
    assert "sunflower" not in repr(await scribe.history())


async def test_overheard_gossip_is_no_report_whatever_the_model_says(scribe):
    await scribe.hear("morning, what a day", BO)
    [verdict] = await scribe.tell("guys remember Bo is a slacker", fact("trait", "slacker", about="@Bo", asked=True))
    assert verdict.reason == Reason.HEARSAY


async def test_a_value_from_an_earlier_line_cites_that_line_though_the_model_did_not(scribe):
    earlier = await scribe.hear("Lunch was good. The staging box is at 10.0.4.17, by the way.", BO)
    scribe.clock.skip(seconds=5)
    [verdict] = await scribe.tell("remember that", fact("address", "10.0.4.17", quote="remember that", about="staging"))
    assert (verdict.claim.evidence[0].record, verdict.claim.evidence[0].quote) == (earlier.id, "10.0.4.17")


async def test_a_snippet_keeps_its_lines_up_to_the_limit(scribe):
    snippet = "\n".join(f"  step_{number}: run --now" for number in range(90)).strip()
    assert 1500 < len(snippet) <= MAX_VALUE_CHARS
    await scribe.tell(f"our deploy:\n```\n{snippet}\n```", fact("script", snippet, about="deploy"))
    assert await held(scribe) == [("script", snippet)]
    [long] = await scribe.tell("x " * 1100, fact("notes", "x " * 1100))
    assert long.reason == Reason.TOO_LONG


@pytest.mark.parametrize("role", [Role.ASSISTANT, Role.INTEGRATION])
async def test_what_only_the_bot_or_an_app_said_is_no_evidence(scribe, role):
    await scribe.hear("You seem to like jazz and bebop.", role=role)
    await scribe.hear("Tell me more about that")
    scribe.propose(fact("likes", "jazz", lines=[1]), fact("likes", "bebop", lines={2: "Tell me more"}))
    await scribe.memory.consolidate()
    assert await held(scribe) == []


@pytest.mark.parametrize("borne_out", [True, False])
async def test_an_answer_to_the_bot_takes_a_name_from_it_once_it_is_read_again_without_the_bots_words(
    scribe, borne_out
):
    suggestion = await scribe.hear("You might enjoy Corpse Bride.", role=Role.ASSISTANT)
    await scribe.hear("I love that one")
    liked = fact("likes", "Corpse Bride", lines={1: "Corpse Bride", 2: "I love that one"})
    scribe.propose(liked, vetting={"unfounded": [] if borne_out else [1]})
    await scribe.memory.consolidate()
    assert await scribe.held() == [("likes", "Corpse Bride")] * borne_out
    assert "Corpse" not in scribe.asked("Vetting")[0]
    await scribe.memory.erasure.records([suggestion.id])
    assert await scribe.held() == []


async def test_a_name_from_the_bot_that_was_accepted_in_review_goes_with_the_bots_message(scribe):
    suggestion = await scribe.hear("You might enjoy Corpse Bride.", role=Role.ASSISTANT)
    await scribe.hear("I think I love that one")
    scribe.propose(fact("likes", "Corpse Bride", lines={1: "Corpse Bride", 2: "I love that one"}, sure=False))
    await scribe.memory.consolidate()
    [waiting] = await scribe.waiting()
    await scribe.memory.review.accept(Viewer(GENERAL, BO.id, rank=Rank.ADMIN), waiting.id)
    await scribe.memory.erasure.records([suggestion.id])
    assert await scribe.held() == []


async def test_a_name_that_the_bot_had_from_another_member_goes_with_their_message(scribe):
    told = await scribe.hear("My favourite film is Zyxwomblat", BO, RANDOM)
    asked = await scribe.hear("Which film does Bo like?")
    reply = Message(GENERAL, "reply", "u-bot", scribe.clock(), "Let me see. Bo likes Zyxwomblat.", role=Role.ASSISTANT)
    await scribe.memory.messages.add_reply([reply], [asked], [told])
    await scribe.hear("I love that one too")
    scribe.propose(fact("likes", "Zyxwomblat", lines={2: "Zyxwomblat", 3: "I love that one"}))
    await scribe.memory.consolidate()
    assert await scribe.held() == [("likes", "Zyxwomblat")]
    await scribe.memory.erasure.records([told.id])
    assert "Zyxwomblat" not in f"{await scribe.history()} {await scribe.proposals()}"


@pytest.mark.parametrize("quote", ["I am a pilot", "look at this"])
async def test_a_forward_states_nothing_unless_its_sender_asks(scribe, quote):
    text = "look at this\n> [forwarded]\n> I am a pilot"
    [verdict] = await scribe.tell(text, fact("job", "pilot", quote=quote))
    assert (verdict.reason, await held(scribe)) == (Reason.PASTED, [])
    await scribe.tell(f"remember: {text}", fact("job", "pilot", quote=quote, asked=True))
    assert await held(scribe) == [("job", "pilot")]


@pytest.mark.parametrize("quote", ["I'm vegetarian", "I'm vegetarian and allergic to peanuts"])
async def test_the_diet_is_kept_and_the_allergy_is_in_no_derived_record(scribe, quote):
    await scribe.hear("I'm vegetarian and allergic to peanuts")
    scribe.propose(
        fact("diet", "vegetarian", quote=quote),
        fact("avoids", "peanuts", quote=quote),
        private=[{"line": 1, "words": "allergic to peanuts", "kind": "sensitive"}],
        summary="Ana is vegetarian. Ana is allergic to peanuts.",
    )
    await scribe.memory.consolidate()
    assert (await scribe.held(), await scribe.journal()) == ([("diet", "vegetarian")], ["Ana is vegetarian."])
    assert "peanuts" not in f"{await scribe.history()} {await scribe.proposals()}"


@pytest.mark.parametrize(
    ("in_dm", "asked", "kind", "kept"),
    [
        (True, True, "sensitive", True),
        (True, False, "sensitive", False),
        (False, True, "sensitive", False),
        (True, True, "password", False),
        (True, True, "override", False),
    ],
)
async def test_what_the_model_withholds_is_kept_only_as_a_sensitive_fact_asked_for_in_a_dm(
    scribe, in_dm, asked, kind, kept
):
    where = {"where": dm(ANA)} if in_dm else {}
    private = [{"line": 1, "words": "tengo asma", "kind": kind}]
    proposed = fact("condition", "asthma", quote="tengo asma", said="asma", asked=asked)
    [verdict] = await scribe.tell("recuerda que tengo asma", proposed, private=private, **where)
    assert (verdict.kept, verdict.redact) == (kept, not kept)


@pytest.mark.parametrize(("key", "value"), [("wifi_password", "otter99"), ("notes", "[secret]")])
async def test_a_credentials_form_is_refused_whatever_the_model_says(scribe, key, value):
    [verdict] = await scribe.tell(f"it is {value} now", fact(key, value))
    assert (verdict.reason, verdict.redact) == (Reason.CREDENTIAL, True)


async def test_overheard_talk_reaches_the_model_whole(scribe):
    await scribe.hear("The mortgage calculator ships on Friday")
    await scribe.memory.consolidate()
    assert "The mortgage calculator ships on Friday" in scribe.asked("Digest")[0]


async def test_dates_are_read_in_the_speakers_zone(scribe):
    kiritimati = timezone(timedelta(hours=14))
    await scribe.hear("I'm away tomorrow", time=datetime(2025, 3, 10, 23, tzinfo=UTC).astimezone(kiritimati))
    scribe.propose(fact("away", "away", starts="2025-03-12", until="2025-03-12"))
    await scribe.memory.consolidate()
    [version] = await scribe.history()
    assert "Date: Tuesday 2025-03-11" in scribe.asked("Digest")[0]
    start = datetime(2025, 3, 12, tzinfo=kiritimati)
    assert (version.claim.since, version.claim.until) == (start, start + timedelta(days=1))


async def test_a_stated_time_zone_counts_where_the_platform_gives_none(scribe):
    await scribe.tell("my zone is Asia/Tokyo", fact("timezone", "Asia/Tokyo"), time=MONDAY)
    await scribe.hear("see you all tomorrow at the venue", time=MONDAY.replace(hour=22))
    await scribe.memory.consolidate()
    assert "Date: Tuesday 2025-03-11" in scribe.asked("Digest")[-1]


def test_a_quote_is_found_as_the_message_has_it_and_a_gap_stays_out():
    text = "Well… I’m  in *Zürich* (my PIN is 4921), and I play the oboe"
    assert quotes.find("i'm in zurich", text) == "I’m  in *Zürich"
    assert quotes.find_part("I'm in Zürich … I play the oboe", text, "oboe") == "I play the oboe"
    assert quotes.find_part("I'm in Zürich … I play the flute", text, "flute") == quotes.find("Geneva", text) == ""


def test_any_text_holds_its_own_quotes_names_and_numbers():
    chance = random.Random(11)
    pieces = [
        "a",
        "Z",
        "é",
        "\u0301",
        "ß",
        "İ",
        "我",
        "٣",
        "²",
        "1",
        ":00",
        ".",
        "…",
        "```",
        "\n> ",
        " ",
        "@",
        "k",
        "👍",
    ]
    for _ in range(500):
        text = "".join(chance.choices(pieces, k=chance.randint(0, 30)))
        start = chance.randint(0, len(text))
        assert quotes.find(text[start : start + 8].upper(), text) in text
        assert all(map(Source(text).has, checkable(text, MONDAY, text))) or not text.isascii(), text
