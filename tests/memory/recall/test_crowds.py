"""Recall among many speakers and channels, for questions that come wrapped in other words."""

from dataclasses import replace

import pytest

from memory import Place, Visibility
from memory.recall.focus import focus
from memory.records.entries import Role
from memory.records.facts import About, Subject
from tests.memory.history import GENERAL

FRONTEND = Place("guild", "c7", name="frontend")
EXPLANATION = [
    "Two reasons, really.",
    "The first is that nobody on call understood the old one.",
    "It woke us up three nights in a row.",
    "And the licence doubles in price from January.",
    "So we cut our losses.",
]


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ("hey all, hope the weekend was good! Where is the kiln? thanks so much", "Where is the kiln?"),
        ("Sorry to bother you again, but where is the kiln?", "where is the kiln?"),
        ("Where is the spare kiln key? Any idea?", "Where is the spare kiln key?"),
        ("perdona la molestia, ¿dónde está el horno?", "¿dónde está el horno?"),
        ("大家早上好。窑在哪里？", "窑在哪里？"),
        (
            "Morning! Who owns billing? When does the Atlas launch start?",
            "Who owns billing? When does the Atlas launch start?",
        ),
    ],
)
def test_what_is_asked_is_told_from_what_is_said_beside_it(text, asked):
    assert focus(text).asked == asked


@pytest.mark.parametrize(
    "text", ["kiln key", "What did Dr. Silva say?", "On 3 May, what broke?", "launch snack, date and venue?"]
)
def test_a_plain_question_is_left_whole(text):
    assert focus(text) == (text, "")


async def test_chatter_does_not_draw_other_chatter(history):
    history.say("Ana", "The spare kiln key hangs behind the door", days=9)
    history.say("Bo", "Just got back from lunch, my brain is fried", days=1)
    asked = "Just got back from lunch yesterday and my brain is fried. Where is the spare kiln key?"
    assert "behind the door" in await history.best(asked)


async def test_a_question_that_cannot_stand_alone_leans_on_what_is_said_beside_it(history):
    history.say("Ana", "the kiln cost 900 euros", days=12)
    history.say("Bo", "the bicycle cost 400 euros", days=11)
    assert "900" in await history.best("I was looking at the kiln. How much did it cost?")


async def test_an_explanation_is_followed_through_the_next_messages(history):
    history.say("Ana", "Why did we drop the Kafka cluster?", days=5)
    for text in EXPLANATION:
        history.say("Bo", text, days=5)
    context = await history.context("Why did we drop Kafka?")
    assert [text for text in EXPLANATION if text not in context] == []
    assert "noodle" not in context


async def test_someone_elses_answer_comes_with_the_question_of_the_person_named(history):
    history.say("Sugi", "what should I try on the new laptop?", days=5)
    history.say("Bo", "hang on", days=5)
    history.say("Cy", "Spore runs well", days=5)
    assert "Spore" in await history.context("What was suggested to Sugi?")


async def test_each_part_of_a_question_is_served(history):
    for days in range(1, 25):
        history.say("Ana", f"The launch date may move to the {days}th, the launch date is not final", days=days)
    history.say("Bo", "Booked the Old Mill as our venue", days=40)
    history.say("Cy", "The snack will be mango", days=45)
    context = await history.context("launch date, venue and snack?", max_chars=600)
    assert [word for word in ("launch date", "Old Mill", "mango") if word not in context] == []


async def test_a_named_channel_is_honoured(history):
    history.say("Ana", "The buttons are teal now", place=FRONTEND, days=20)
    history.say("Bo", "The release slips a week", place=FRONTEND, days=21)
    history.say("Cy", "The release is on time, and frontend knows", days=2)
    context = await history.context("summarise #frontend for May")
    assert ("teal" in context, "slips" in context, "on time" in context) == (True, True, False)
    assert "teal" in await history.context("summarise #frontend")
    assert "slips" in await history.best("What about the release in #frontend?")


async def test_a_withheld_channel_is_like_one_that_does_not_exist(history):
    history.say("Cy", "The release is on time", days=2)
    without = await history.context("What about the release in #frontend?")
    history.say("Bo", "It slips a week", place=replace(FRONTEND, visibility=Visibility.PRIVATE))
    assert "on time" in without
    assert await history.context("What about the release in #frontend?") == without


@pytest.mark.parametrize("text", ["launch snack, date and venue? q-bo", "what is benedcit's lanuch snack?"])
async def test_storing_the_question_first_changes_nothing(history, text):
    history.say("Benedict", "the launch snack is mango")
    before = await history.context(text)
    asked = await history.entry(history.say("Asker", f"@bot {text}", days=0, addressed=True))
    assert "mango" in before
    assert await history.context(text, own=frozenset({asked.id})) == before


async def test_earlier_questions_to_the_bot_are_left_out_unless_they_state_something(history):
    history.say("Ana", "The kiln is in the shed", days=9)
    for name, text in (("Bo", "Where is the kiln kept?"), ("Cy", "I moved the kiln to the yard. Is that wise?")):
        history.say(name, text, days=3, addressed=True)
        history.say("Mnemo", "Hard to say.", days=3, role=Role.ASSISTANT)
    context = await history.context("Where is the kiln?", place=GENERAL)
    assert ("shed" in context, "yard" in context, "kept?" in context) == (True, True, False)
    assert "kept?" in await history.context("What did Bo ask about the kiln?")
    assert "Where is the kiln kept?" in await history.search("kiln")


@pytest.mark.parametrize(
    ("text", "embedded"),
    [
        ("launch snack?", ["launch snack?"]),
        ("lunch snack?", ["lunch snack?"]),
        ("lanuch snack?", ["lanuch snack?", "launch snack?"]),
    ],
)
async def test_a_question_is_embedded_again_only_if_its_spelling_is_mended(history, monkeypatch, text, embedded):
    history.say("Benedict", "the launch snack is mango")
    await history.save()
    await history.memory.index.catch_up()
    embedder, seen = history.memory.index.embedder, []
    encode = embedder.encode
    monkeypatch.setattr(embedder, "encode", lambda texts: seen.extend(texts) or encode(texts))
    assert "mango" in await history.context(text)
    assert sorted(seen) == embedded


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("where is the kiln kept", False),
        ("Morning. Summarise the talk about the kiln", False),
        ("When Cy left, the kiln went to the yard", True),
        ("I know where the kiln is, and I can explain later", True),
        ("where is my head today. The kiln went to the yard", True),
    ],
)
async def test_an_earlier_question_needs_no_question_mark_to_be_left_out(history, text, kept):
    history.say("Bo", text, days=3, addressed=True)
    assert (text in await history.context("Where is the kiln?")) == kept


async def test_a_long_turn_before_does_not_outweigh_a_subject_of_the_questions_own(history):
    history.say("Ana", "The grading system is harsh", days=20)
    history.say("Bo", "Ferry timetables, harbour tolls and lighthouse repairs are on the wiki", days=12)
    before = "Any news of ferry timetables, harbour tolls or lighthouse repairs?"
    turn = await history.entry(history.say("Asker", before, days=0, addressed=True))
    assert "harsh" in await history.best("What of the grading system and its fairness?", previous=(turn,))


async def test_a_summary_of_earlier_questions_brings_none_back_and_comes_after_other_summaries(history):
    told = [history.say("Ana", f"Firing {n} went well, and the kiln is back in the shed", days=9) for n in range(30)]
    await history.summary(told, "Ana fired pots, and put the kiln in the shed.")
    turns = [
        history.say("Bo", "Where is the kiln kept?", days=3, addressed=True),
        history.say("Mnemo", "Hard to say.", days=3, role=Role.ASSISTANT),
    ]
    await history.summary(
        turns, "Bo asked where the kiln is, and the bot answered that it was hard to say where the kiln is."
    )
    assert "kept?" not in await history.context("Where is the kiln?")
    crowded = await history.context("Where is the kiln?", max_chars=1400)
    assert ("Ana fired pots" in crowded, "Bo asked" in crowded) == (True, False)
    assert "Bo asked" in await history.context("What did Bo ask about the kiln?")


async def test_a_weakly_matching_fact_gives_way_only_where_messages_fill_the_block(history):
    facts = {"kiln": ("place", "the shed"), "pottery furnace": ("location", "the attic")}
    for thing, (key, value) in facts.items():
        await history.fact(history.say("Bo", "noted"), Subject(About.THING, thing), key, value)
    assert "attic" in await history.context("Where is the kiln?", max_chars=2000)
    for number in range(40):
        history.say("Ana", f"Firing {number} went well, and the kiln is cooling down", days=9)
    context = await history.context("Where is the kiln?", max_chars=2000)
    assert ("the shed" in context, "attic" in context) == (True, False)


async def test_naming_someone_who_has_said_little_does_not_recall_their_talk_for_any_question(history):
    history.say("Sugi", "what should I try on the new laptop?", days=5)
    history.chatter(days=5)
    assert await history.context("When does Sugi's passport expire?") == ""
    context = await history.context("Who is Sugi's dentist?")
    assert ("new laptop" in context, "noodle" in context and "penalties" in context) == (True, False)


async def test_a_slip_in_a_month_still_names_the_period(history):
    history.say("Ana", "I baked rye bread", days=150)
    history.say("Ana", "I baked corn bread", days=120)
    history.say("Ana", "I baked soda bread", days=40)
    assert "corn" in await history.best("what did ana bake in febraury?")


async def test_a_pronoun_beside_a_name_makes_no_follow_up(history):
    history.say("Bo", "I lost my job in spring", days=20)
    history.say("Bo", "the kiln cost 900 euros", days=12)
    turn = await history.entry(history.say("Asker", "Who has a kiln?", days=0))
    alone = await history.context("When did Bo lose his job?", present=frozenset({turn.id}))
    assert await history.context("When did Bo lose his job?", previous=(turn,), present=frozenset({turn.id})) == alone


@pytest.mark.parametrize(("matching", "brought"), [(0, True), (1, True), (2, False)])
async def test_a_summary_brings_its_messages_unless_the_search_has_found_the_likeliest(history, matching, brought):
    for number in range(300):
        history.say("Uma", f"clay pots and glazes, batch {number}", days=100 + number // 8)
    told = [history.say("Ana", f"The kiln reaches cone {number}", days=20 + number) for number in range(matching)]
    aside = history.say("Bo", "My accountant wants those invoices by Tuesday")
    await history.summary([*told, aside], "Ana and Bo talked about the kiln.")
    assert (aside.text in await history.context("What about the kiln?", max_chars=20_000)) == brought
