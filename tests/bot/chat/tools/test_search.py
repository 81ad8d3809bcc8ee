import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from bot.chat.budget import ToolBudget, budget_for
from bot.chat.tools import offered
from bot.chat.tools.search import SEARCH
from bot.protocol.events import Person
from memory.records.documents import Contents, Passage
from memory.records.facts import About, Subject
from tests.memory.history import History
from tests.standins.model import Reply, default_script, prompt_text, schema_name
from tests.standins.platform import ANA, BO, GENERAL, RANDOM, SECRET, place
from tests.standins.scripts import last_reply_request, tool_results

OCTOBER = datetime(2024, 10, 1, 9, tzinfo=UTC)
FRONTEND = replace(place("c-7"), name="frontend")
SAMS = Person("u-1", "Sam"), Person("u-2", "Sam")


class Past(History):
    def said(self, person, text, day=0, where=RANDOM):
        return self.say(person.name, text, at=OCTOBER + timedelta(days=day), place=where, author=person.id)

    async def own(self, person, text, key, value, day=0, where=RANDOM, **fields):
        await self.fact(self.said(person, text, day, where), Subject(About.PERSON, person.id), key, value, **fields)

    async def entry_on(self, day, text, where=RANDOM, person=ANA):
        await self.summary([self.said(person, f"chatter of day {day}", day, where)], text)


@pytest.fixture
def past(memory):
    return Past(memory)


@pytest.fixture
def search(chat, past, model_server):
    """Make some calls in one round, and return their results."""

    async def results(*calls, person=BO, where=GENERAL, text="ok"):
        def script(body):
            if schema_name(body) or tool_results(body):
                return default_script(body)
            return Reply(calls=[("search_memory", call) for call in calls])

        await past.save()
        model_server.script = script
        await chat.say(person, text, where)
        return tool_results(last_reply_request(model_server))

    return results


def test_the_tool_is_terse():
    assert offered.tokens_of([SEARCH]) <= 230


def test_results_may_take_what_the_prompt_leaves_of_the_context():
    short = budget_for(8192, 1200)
    assert ToolBudget.of(short, unspent=100).left == short.paging
    assert 4 * short.paging < ToolBudget.of(short, unspent=6000).left < 6000 - short.reply


async def test_a_count_is_true_and_leaves_out_what_is_withheld(search, past):
    for day in range(-3, 16):
        await past.entry_on(day, f"{'An incident' if day % 2 else 'An outage'} took service {day} down.")
    await past.entry_on(3, "An incident that few may know of.", SECRET)
    asked = {"within": "journal", "since": "2024-10-01"}
    both, one = await search({"words": "incidents, outage", **asked}, {"words": "incident", **asked})
    assert both.startswith("Total with these words: journal entries 16.")
    assert sorted(map(int, re.findall(r"service (-?\d+)", both))) == list(range(16))
    assert one.startswith("Total with these words: journal entries 8.")
    assert all(line.startswith("~") == ("outage" in line) for line in one.splitlines() if "service" in line)
    assert "few may know" not in both + one


async def test_everyones_current_value_is_listed_whatever_its_key_and_wording(search, past):
    people = [Person(f"u-{number}", f"Member{number}") for number in range(60)]
    for number, person in enumerate(people):
        words = f"I live in Town{number}" if number % 4 == 0 else f"Wohne in Town{number}"
        await past.own(person, words, "home_city" if number % 3 else "location", f"Town{number}")
    await past.own(people[0], "I moved to Osaka", "location", "Osaka", day=5)
    await past.own(ANA, "I live in Quito", "home_city", "Quito", where=SECRET)
    await past.own(BO, "I use Zed", "editor", "Zed")
    (found,) = await search({"words": "lives", "within": "facts"})
    assert sorted(map(int, re.findall(r"Town(\d+)", found))) == list(range(1, 60))
    assert "Member0's location: Osaka (2024-10-06)" in found
    assert "Quito" not in found
    assert "Zed" not in found


async def test_who_knows_about_something_is_found_in_facts_with_who_said_so(search, past):
    await past.own(ANA, "I know Rust well", "skills", "Rust")
    await past.fact(past.said(ANA, "note that Bo knows Rust"), Subject(About.PERSON, BO.id), "skills", "Rust")
    await past.fact(past.said(BO, "Ana owns the Rust SDK"), Subject(About.THING, "rust sdk"), "owner", "Ana")
    found, of_bo = await search({"words": "Rust", "within": "facts"}, {"person": "bo", "within": "facts"})
    assert "facts 3." in found
    assert "- Bo's skills: Rust (reported by Ana, 2024-10-01)" in found
    assert "- rust sdk: owner: Ana (said by Bo, 2024-10-01)" in found
    assert "facts 2." in of_bo


async def test_ended_values_are_listed_only_for_a_period(search, past):
    await past.own(ANA, "I use Emacs", "editor", "Emacs")
    await past.own(ANA, "I switched from Emacs to Zed", "editor", "Zed", day=9)
    now, ever, said = await search(
        {"within": "facts"}, {"within": "facts", "since": "2024-01-01"}, {"words": "Emacs", "within": "messages"}
    )
    assert re.findall(r"editor: (\w+)", now) == ["Zed"]
    assert "editor: Emacs (2024-10-01, no longer true)" in ever
    assert "Ana (partly outdated): I use Emacs" in said
    assert "Ana: I switched" in said


async def test_a_channels_month_is_listed_in_order_on_the_askers_calendar(search, past):
    for day in range(-2, 33):
        past.said(ANA, f"note {day}", day, FRONTEND)
        past.said(ANA, f"elsewhere {day}", day)
    month = {"channel": "#Frontend", "since": "2024-10-01", "until": "2024-10-31"}
    (found,) = await search(month, person=replace(BO, timezone=ZoneInfo("Pacific/Honolulu")))
    assert re.findall(r"Ana: (.*) \[†", found) == [f"note {day}" for day in range(1, 32)]
    assert found.startswith("Total: messages 31.")


async def test_a_busy_month_is_told_by_its_journal_and_the_messages_not_yet_in_it(search, past, memory):
    for day in range(20):
        said = [past.said(ANA, f"talk {line} " + "of buttons " * 20, day, FRONTEND) for line in range(10)]
        entry = await past.summary(said, f"The work of day {day}.")
        await memory.db.write(lambda db, entry=entry: db.execute("UPDATE episodes SET journal_id = ?", (entry,)))
    past.said(BO, "fresh news", 25, FRONTEND)
    (found,) = await search({"channel": "frontend", "since": "2024-10-01"})
    assert found.startswith("Total: journal entries 20, messages 201.")
    assert re.findall(r"work of day (\d+)|buttons", found) == [str(day) for day in range(20)]
    assert "Bo: fresh news" in found


async def test_what_is_withheld_cannot_be_told_from_what_does_not_exist(search, past, memory):
    past.said(Person("u-x", "Xanthe"), "the kiln code is quokka", where=SECRET)
    await memory.documents.add(SECRET, Contents("merger.md", [Passage("line 1", "We buy Initech.")]))
    pairs = [("channel", "secret", "nowhere"), ("person", "Xanthe", "Yorick"), ("document", "merger", "menu")]
    results = await search(*({field: value} for field, *values in pairs for value in values))
    assert results[0::2] == results[1::2]
    inside = await search(*({field: value} for field, value, _ in pairs), where=SECRET)
    assert ["quokka" in inside[0], "quokka" in inside[1], "Initech" in inside[2]] == [True] * 3


@pytest.mark.parametrize("sentences", [20, 200])
async def test_a_document_is_read_in_order_within_two_rounds_however_long(search, memory, sentences):
    pages = [Passage(f"page {page}", f"Rule {page}. " + "Wedge the clay. " * sentences) for page in range(60)]
    await memory.documents.add(RANDOM, Contents("Staff_Handbook.pdf", pages, 60))
    await memory.documents.add(RANDOM, Contents("menu.pdf", [Passage("page 1", "Rule 99. Soup.")], 1))
    first, titles = await search({"document": "handbook"}, {"within": "documents"})
    last = int(re.search(r"Page 1 of (\d+)\. If you need the rest", first)[1])
    whole = await search(*({"document": "handbook", "page": page} for page in range(1, last + 1)))
    assert re.findall(r"Rule (\d+)", "".join(whole)) == [str(page) for page in range(60)]
    assert "- menu.pdf\n- Staff_Handbook.pdf" in titles


async def test_a_listing_too_long_for_the_reply_says_so(search, past, memory):
    await memory.messages.add([past.said(ANA, f"line {number}", number / 100) for number in range(2100)], live=False)
    past._unsaved.clear()
    (found,) = await search({"since": "2024-10-01", "until": "2024-12-31"})
    assert found.startswith("Total: messages 2100.")
    assert "or more. The rest will not all fit" in found


async def test_namesakes_keep_their_labels_throughout_a_prompt(search, past, chat, model_server):
    first, second = SAMS
    await past.own(first, "I keep my bike in the shed", "bike_place", "the shed")
    await past.entry_on(1, "Sam locks a bike to the railing.", person=first)
    await past.own(second, "I keep bees", "hobby", "bees")
    (found,) = await search({"person": "Sam (1)"}, person=second, text="where do I keep my bike?")
    prompt = prompt_text(last_reply_request(model_server))
    for line in ("Sam (1)'s bike place", "(journal, of Sam (1))", "Sam (2)'s hobby", "Sam (2): where do I keep"):
        assert line in prompt
    assert "Sam (1): I keep my bike" in found
    assert "bees" not in found


async def test_a_namesake_that_a_search_brings_takes_nobodys_label(search, past, chat):
    past.said(SAMS[0], "the kiln is hot")
    (found,) = await search({"words": "kiln"}, person=SAMS[1])
    assert "Sam (2): the kiln is hot" in found
    assert (await search({"words": "kiln", "person": "me"}, person=SAMS[1]))[0].count("hot") == 0


async def test_a_profile_has_what_starts_later_and_no_report(search, past, clock, model_server):
    await past.own(BO, "moving to Osaka", "city", "Osaka", since=clock() + timedelta(days=30))
    await past.fact(past.said(ANA, "Bo is on leave"), Subject(About.PERSON, BO.id), "status", "on leave")
    await search({"words": "kiln"})
    prompt = prompt_text(last_reply_request(model_server))
    assert "Bo's city: Osaka (2024-10-01, not yet, starts" in prompt
    assert "on leave" not in prompt


async def test_the_prompt_gives_the_askers_day_and_the_week_ahead(chat, model_server, clock):
    zone = ZoneInfo("Pacific/Kiritimati")
    await chat.say(replace(BO, timezone=zone), "hello")
    prompt, now = prompt_text(last_reply_request(model_server)), clock().astimezone(zone)
    assert f"it is {now:%A %Y-%m-%d}" in prompt
    assert f"(UTC+1400); next come {now + timedelta(1):%a %d}, " in prompt


@pytest.mark.parametrize(
    "asked",
    [
        {"words": "who", "person": None, "page": -3},
        {"words": "\ud83d \0", "channel": "\ud83d"},
        {"person": "\ud83d'"},
        {"since": "0001-01-01", "until": "9999-12-31"},
        {"words": "a, " * 9000, "page": 10**30},
        {"around": -(10**30)},
    ],
)
async def test_odd_arguments_get_an_answer(search, past, asked):
    past.said(ANA, "the kiln is hot")
    (found,) = await search(asked)
    assert found
    assert "could not be carried out" not in found
