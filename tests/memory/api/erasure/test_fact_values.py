"""A fact's value goes wherever it was carried, and a fact goes with what gave its value."""

import pytest

from tests.memory.api.erasure.traces import WORD, values
from tests.standins.platform import ANA, BO, GENERAL, RANDOM
from tests.support import files_holding


@pytest.mark.parametrize("through", ["fact", "summary"])
@pytest.mark.parametrize("erasure", ["delete", "edit", "key", "person", "channel"])
async def test_translated_value_goes_with_the_words_that_carried_it(talk, memory, data_dir, through, erasure):
    message = await talk.say(ANA, "Je vis à Londres")
    fact = await talk.fact(message, "city", "London", carried="Londres")
    summary = await talk.summary(message, "Ana said that she lives in London.")
    shown = fact if through == "fact" else summary
    reply = await talk.ask(BO, "Where is Ana?", "She is in London. Shall I ask her?", shown)
    match erasure:
        case "delete":
            await talk.delete(message)
        case "edit":
            await talk.edit(message, "Je vis à Paris")
        case "key":
            await talk.forget("city")
        case "person":
            await memory.forget("w", ANA.id)
        case "channel":
            await memory.erasure.place("w", "general", deleted=True)
    assert files_holding(data_dir, "Londres") == files_holding(data_dir, "London") == []
    assert (await talk.now(reply)).endswith("Shall I ask her?")


@pytest.mark.parametrize("place", [GENERAL, RANDOM], ids=["same episode", "later episode"])
async def test_forgotten_value_leaves_the_same_words_in_what_others_said(talk, place):
    message = await talk.say(ANA, "I am a software engineer at Google")
    fact = await talk.fact(message, "job", "software engineer at Google")
    hers = await talk.answer(message, "Engineer at Google, nice.")
    said = await talk.say(BO, "The engineer handbook lives in Google Drive", place)
    his = await talk.answer(said, "So the engineer handbook is in Google Drive.", message, fact)
    maps = await talk.ask(BO, "How do I get there?", "Try Google Maps for the route.", fact)
    ana, bo = (
        "Ana is an engineer with Google. " * (place is GENERAL),
        "Bo said the engineer handbook is in Google Drive.",
    )
    summary = await talk.summary(said, ana + bo)
    await talk.forget("job")
    assert [await talk.now(one) for one in (said, his, maps)] == [said.text, his.text, maps.text]
    assert await talk.now(hers) == "[forgotten] at [forgotten], nice."
    assert await talk.now(summary) == ana.replace("engineer", "[forgotten]").replace("Google", "[forgotten]") + bo


async def test_long_value_is_masked_whole_and_spares_a_reply_on_the_same_subject(talk, data_dir):
    steps = f"Stop the worker, then drain the queue.\nRun {WORD} --force on the primary.\nRestart the cache last."
    message = await talk.say(ANA, f"My runbook:\n{steps}")
    fact = await talk.fact(message, "runbook", steps)
    await talk.ask(BO, "How does Ana do it?", f"She starts with {WORD}.", fact)
    await talk.say(BO, "The queue at lunch was long")
    other = await talk.ask(BO, "What is a broker?", "It keeps a queue of jobs for later.", fact)
    await talk.forget("runbook")
    assert files_holding(data_dir, WORD) == []
    assert (await talk.now(message), await talk.now(other)) == ("My runbook:\n[forgotten]", other.text)


async def test_fact_outlives_a_statement_only_if_the_others_carry_all_of_its_value(talk, memory, data_dir):
    english, french = await talk.say(ANA, "I live in London"), await talk.say(ANA, "Je vis à Londres")
    await talk.fact(english, "city", "London", also=[(french, "Londres")])
    first, second = await talk.say(ANA, f"I use {WORD} and Terraform"), await talk.say(ANA, "Now Pulumi, not Terraform")
    held = await talk.fact(first, "stack", f"{WORD} and Terraform")
    await talk.fact(second, "stack", f"{WORD} and Pulumi", carried="Pulumi", drew_on=(held.id,))
    await talk.delete(english)
    await talk.delete(first)
    assert await values(memory) == ["London"]
    assert files_holding(data_dir, WORD) == []


@pytest.mark.parametrize(("value", "left"), [(WORD, []), ("Dune", ["Dune"])])
async def test_fact_drawn_from_a_reply_goes_with_the_passage_that_gave_its_value(talk, memory, data_dir, value, left):
    message = await talk.say(BO, f"I wrote {WORD}")
    reply = await talk.ask(ANA, "A book?", f"Try {WORD}. Or read Dune.", message)
    await talk.fact(await talk.say(ANA, "I love that one"), "book", value, carried="that one", drew_on=(reply.id,))
    await talk.delete(message)
    assert (await values(memory), files_holding(data_dir, WORD)) == (left, [])
    await talk.delete(reply)
    assert await values(memory) == []


@pytest.mark.parametrize("recommended", [False, True])
async def test_forgotten_key_is_masked_in_the_reply_that_named_its_value(talk, recommended):
    his = await talk.say(BO, "You should try Solaris tonight")
    reply = await talk.ask(ANA, "A book?", "Try Solaris tonight. Or read Dune.", *[his] * recommended)
    later = await talk.ask(ANA, "Which was it?", "It was Solaris.", reply)
    await talk.fact(await talk.say(ANA, "I love that one"), "book", "Solaris", carried="that one", drew_on=(reply.id,))
    await talk.forget("book")
    left = [await talk.now(one) for one in (his, reply, later)]
    assert left == [his.text, "Try [forgotten] tonight. Or read Dune.", "It was [forgotten]."]


@pytest.mark.parametrize("forgotten", [ANA, BO])
async def test_report_goes_with_its_speaker_and_with_its_subject(talk, memory, data_dir, forgotten):
    said = await talk.say(BO, f"Ana est en congé à {WORD}")
    report = await talk.fact(said, "leave", f"away in {WORD}", carried=f"en congé à {WORD}")
    await memory.forget("w", forgotten.id)
    assert (await talk.now(report), files_holding(data_dir, WORD)) == (None, [])
