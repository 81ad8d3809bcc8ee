"""The embedded model's path, with the real embedder and scripted answers."""

import pytest

from memory import Memory
from memory.records.entries import Role
from memory.records.facts import Reason
from tests.memory.write.support import Scribe
from tests.standins.model import prompt_text, schema_name
from tests.standins.platform import BO
from tests.standins.small import Small


@pytest.fixture
async def scribe(data_dir, model, model_server, clock):
    async with Memory.open(data_dir, model=Small(model), clock=clock) as memory:
        yield Scribe(memory, model_server, clock)


async def tell(scribe, text, key="thing", value="something else"):
    scribe.server.script = lambda body: {"key": key, "value": value}
    return await scribe.memory.writer.signal(await scribe.hear(text, addressed=True))


async def summarise(scribe, summary):
    scribe.server.script = lambda body: (
        {"summary": summary} if schema_name(body) == "Brief" else {"key": "", "value": ""}
    )
    await scribe.hear("the boiler in the clubhouse leaks again")
    await scribe.hear("did anyone ring the plumber?", BO)
    await scribe.hear("not yet, the office was closed")
    await scribe.hear("the spare valve is in cupboard 4", BO)
    await scribe.hear("The boiler was built by elves.", role=Role.ASSISTANT)
    await scribe.memory.writer.consolidate()
    [entry] = await scribe.journal()
    return entry


@pytest.mark.parametrize(
    "text",
    [
        "Remember that my favourite editor is Kakoune",
        "remember my favorite editor is Kakoune.",
        "Could you please remember that my favourite editor is Kakoune?",
        "My favourite editor is Kakoune, don't forget!",
        "my fave editor is Kakoune",
        "Keep in mind: my favourite text editor is Kakoune",
        "FYI my favourite editor is Kakoune",
    ],
)
async def test_a_plain_statement_is_stored_whatever_the_model_would_say(scribe, text):
    await tell(scribe, text)
    assert (await scribe.held(), scribe.server.requests) == ([("favourite_editor", "Kakoune")], [])


@pytest.mark.parametrize(
    "text",
    [
        "Kakoune is my favourite editor",
        "Please remember Kakoune is the editor I like best",
        "I use Kakoune for everything. Remember that.",
        "Note that I prefer Kakoune",
        "Remember this: I switched to Kakoune",
        "Don't forget that I love Kakoune",
        "Save this for later: my editor of choice is Kakoune",
        "Can you make a note that I edit in Kakoune?",
        "For the record, the best editor is Kakoune",
        "remember Kakoune",
        "Recuerda que mi editor favorito es Kakoune",
        "记住我最喜欢的编辑器是Kakoune",
    ],
)
async def test_a_wrong_answer_loses_nothing(scribe, text):
    verdicts = await tell(scribe, text)
    assert any(verdict.kept and "Kakoune" in verdict.claim.value for verdict in verdicts)
    assert not any("something else" in verdict.claim.value for verdict in verdicts)


@pytest.mark.parametrize(
    "text",
    [
        "I'm microwaving some leftovers",
        "I pass the handle to the worker thread",
        "my uncle is a beekeeper",
        "I don't own a television",
        "Do you remember my favourite editor?",
        "if I lived in Malta I would swim daily",
        "I need insulin twice a day",
        "picture this: I'm a lighthouse keeper",
        "sure, and I own the Louvre",
        "I'm at the library with my nephew",
        "I keep meaning to take up Danish",
        "I hear Ola bought a boat",
        "walking over to the bakery",
        "translate to Dutch: I live in Ghent and I keep hens",
    ],
)
async def test_the_model_is_not_asked_about_what_cannot_be_a_fact(scribe, text):
    await tell(scribe, text)
    assert (await scribe.held(), scribe.server.requests) == ([], [])


@pytest.mark.parametrize(
    ("text", "answer", "stored"),
    [
        ("hi all! I'm Priyanka", ("name", "Priyanka"), ("name", "Priyanka")),
        ("I have two cats, Pixel and Dot", ("pet", "Pixel"), ("pets", "Pixel and Dot")),
        ("I'm wren_4 on mastodon", ("twitter_handle", "wren_4"), ("notes", "I'm wren_4 on mastodon")),
        ("I run a sauna in Turku", ("sauna", "I"), ("notes", "I run a sauna in Turku")),
        ("I'm on Rails 7.1", ("framework", "Rails"), ("framework", "Rails 7.1")),
        ("I run a sauna in Turku", ("sauna_location", "Turku"), ("notes", "I run a sauna in Turku")),
        ("I'm on leave until March 3", ("date", "March 3"), ("notes", "I'm on leave until March 3")),
    ],
)
async def test_the_models_answer_is_checked_against_the_wording(scribe, text, answer, stored):
    await tell(scribe, text, *answer)
    assert await scribe.held() == [stored]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("on Codeberg I'm pvarga", "pvarga"),
        ("at work I mostly write Erlang", "Erlang"),
        ("been playing the bassoon since school", "bassoon"),
        ("tbh ive been a beekeeper for years", "beekeeper"),
        ("just so you know I work weekends", "weekends"),
        ("my customer no. is 77120", "77120"),
        ("that would be handy since I teach geography", "geography"),
        ("I can't think without strong coffee", "coffee"),
    ],
)
async def test_a_fact_is_found_behind_a_lead_in_or_in_casual_wording(scribe, text, value):
    await tell(scribe, text)
    assert any(value in held for _, held in await scribe.held())


async def test_an_example_from_the_prompt_is_never_stored(scribe):
    await tell(scribe, "I'm a midwife", "job", "locksmith")
    assert "locksmith" in prompt_text(scribe.server.requests[0])
    assert await scribe.held() == [("notes", "I'm a midwife")]


async def test_the_models_key_cannot_overwrite_an_unrelated_fact(scribe):
    await tell(scribe, "I live in Oslo", "location", "Oslo")
    await tell(scribe, "I'm a regular at Olsen's gym", "location", "Olsen's gym")
    assert ("location", "Oslo") in await scribe.held()


async def test_the_models_key_can_show_a_matter_to_be_sensitive(scribe):
    [verdict] = await tell(scribe, "remember that I take Zorblatin", "medication", "Zorblatin")
    assert (verdict.reason, await scribe.held()) == (Reason.SENSITIVE, [])


async def test_a_value_is_replaced_and_then_ended(scribe):
    await tell(scribe, "I work at Initech", "company", "Initech")
    await tell(scribe, "I don't work at Initech anymore, I'm at Globex now", "location", "Globex")
    assert await scribe.held() == [("employer", "Globex")]
    await tell(scribe, "I no longer work at Globex")
    assert await scribe.held() == []


async def test_a_short_episode_is_quoted_without_a_call(scribe):
    await scribe.hear("the boiler leaks again")
    await scribe.hear("lol", BO)
    await scribe.hear("The boiler was built by elves.", role=Role.ASSISTANT)
    await scribe.memory.writer.consolidate()
    assert (await scribe.journal(), scribe.server.requests) == (['Ana said: "the boiler leaks again"'], [])


@pytest.mark.parametrize(
    "invention",
    [
        "Bo said the spare valve is in cupboard 7.",
        "Ana said the spare valve is in cupboard 4.",
        "Ana and Bo said the valve in the office leaks.",
        "Bo promised to bake a lemon cake.",
        "Henrik said the kiln cracked two bowls.",
        "Ana said the boiler was built by elves.",
        "Ana said the office was not closed.",
        "Bo said the spare valve is in",
    ],
)
async def test_a_sentence_that_its_speaker_did_not_say_is_dropped(scribe, invention):
    faithful = "Ana said the clubhouse boiler leaks."
    reported, *quotes = (await summarise(scribe, f"{faithful} {invention}")).split(' said: "')
    assert (reported.rsplit(" ", 1)[0], len(quotes)) == (faithful, 2)


async def test_a_summary_that_is_all_invention_gives_way_to_quotes(scribe):
    entry = await summarise(scribe, "They discussed gardening.")
    assert 'Ana said: "the boiler in the clubhouse leaks again"' in entry
    assert "gardening" not in entry
