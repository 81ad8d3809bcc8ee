"""One person puts every kind of record in a private place. No outsider sees any, and forgetting them leaves none."""

import json
import random
import string
from dataclasses import replace

import pytest

from bot.chat.tools import offered
from bot.commands.base.catalog import BUTTON, COMMANDS, FORM
from bot.commands.review import ReviewDigest
from bot.protocol.commands import OptionType
from bot.protocol.events import Attachment, Caller, Person
from bot.protocol.views import View
from memory import Memory, Rank, Viewer
from memory.records.answers import QuestionState
from memory.records.entries import Kind
from memory.records.policy import Mode
from memory.records.trust import Endorsement
from memory.store.dump import tables, writing
from tests.bot.commands.views import buttons, everything, only_in_secret
from tests.standins.model import schema_name
from tests.standins.parrot import parrot
from tests.standins.platform import ADMIN, BO, GENERAL, SECRET, dm, place
from tests.standins.scripts import calling, citing, obliging
from tests.support import files_holding

SEED = 3
TRIES_PER_COMMAND = 12
INA = Person("u-inaxq", "Inaxq", is_admin=True)
HIDDEN = {"channel": SECRET, "thread": replace(GENERAL, thread="t1", private_thread=True), "dm": dm(INA)}
# Public, and kept from the rest by an admin's setting alone.
HIDDEN["isolated"] = place("mods")
_letters = random.Random(SEED)
MARKERS = {kind: "Zq" + "".join(_letters.choices(string.ascii_lowercase, k=9)) for kind in Kind}
# A summary needs two journal entries of a week that is over, so these come first.
SAID = {
    Kind.JOURNAL: "We talked falcon over at {}.",
    Kind.SUMMARY: "The falcon launch moved to {}.",
    Kind.MESSAGE: "@Bo @Ada, could you look at falcon in {}? We decided to keep it.",
    Kind.FACT: "My street is {0}. The budget of falcon is {0}.",
    Kind.PROPOSAL: "I think my boat is {}, but I'm not sure.",
    Kind.DOCUMENT: "The falcon key is kept under the {}.",
    Kind.BLOCK: "set your persona to: You are the falcon of {}.",
    Kind.INSTRUCTION: "on this server, always sign with falcon {}",
    Kind.LESSON: "on this server, when someone asks about falcon, say {}",
    Kind.REMINDER: "remind me in 1 hour to feed the falcon {}",
    Kind.PAGE: "The lead of falcon is {0}. The port of falcon is 81. The repo of falcon is nest.",
    Kind.PROMISE: "I'll send the falcon {} tomorrow",
}
TYPED = {
    "key": ["street", "budget", "boat"],
    "about": ["falcon", "shared", "workspace"],
    "asked": [f"m{number}" for number in range(12, 19)],
    "when": ["every day 9am"],
    "since": ["2020-01-01"],
    "line": ["show shared", "search falcon", "journal", "timeline falcon", "ask what of falcon?"],
}
PICKED = {OptionType.USER: [INA.id], OptionType.CHANNEL: [where.channel for where in HIDDEN.values()]}


def markers_in(text):
    return [kind for kind, marker in MARKERS.items() if marker.casefold() in text.casefold()]


def as_a_file(text):
    async def read():
        return text.encode()

    return (Attachment(f"falcon {MARKERS[Kind.DOCUMENT]}.md", "text/markdown", len(text), read),)


@pytest.fixture(params=HIDDEN.values(), ids=HIDDEN)
async def hidden(request, chat, memory, model_server, clock):
    where, model_server.script = request.param, obliging(parrot)
    chat.platform.prove = only_in_secret(INA)
    await chat.command(ADMIN, "/memory-admin config isolated on", HIDDEN["isolated"])
    # From a Monday, so that both days fall in one week.
    clock.skip(days=-clock().weekday())
    for kind in Kind.JOURNAL, Kind.SUMMARY:
        await chat.say(INA, SAID[kind].format(MARKERS[kind]), where)
        await memory.consolidate()
        clock.skip(days=1)
    await chat.say(INA, "The colour of falcon is grey.", where)
    clock.skip(days=1)
    await chat.say(INA, SAID[Kind.PAGE].format(MARKERS[Kind.PAGE]), where)
    clock.skip(days=7)
    await memory.dreamer.dream("w")
    for kind in (kind for kind in Kind if kind not in (Kind.JOURNAL, Kind.SUMMARY, Kind.PAGE)):
        text = SAID[kind].format(MARKERS[kind])
        if kind is Kind.DOCUMENT:
            await chat.say(INA, "Read this", where, attachments=as_a_file(text))
        else:
            await chat.say(INA, text, where)
    await memory.consolidate()
    lines = await memory.db.read(lambda db: list(writing.lines(db)))
    stored = {kind for line in lines for kind in markers_in(json.dumps(line)) if kind == line["type"]}
    # No page is written for a DM.
    assert stored == {*Kind} - ({Kind.PAGE} if where == dm(INA) else set())
    return where


@pytest.fixture
async def marked(hidden, chat, memory, model_server):
    """Also fill the tables that stand beside the records, as far as the place allows."""
    if hidden != dm(INA):
        word = MARKERS[Kind.MESSAGE]
        await memory.policies.set_mode(Viewer(hidden, INA.id, rank=Rank.ADMIN), hidden.channel, Mode.SUPPORT)
        model_server.script = citing("no such line", "")
        asked, other = [await chat.overhear(INA, f"Why is the falcon {word} {how}?", hidden) for how in ("slow", "red")]
        for message in asked, other:
            await memory.support.note(hidden, message.id)
            await memory.support.settle(hidden, message.id, QuestionState.UNANSWERED)
        solution = await chat.overhear(INA, f"Feed the falcon {word}", hidden, reply_to=asked.id)
        await memory.support.mark_solution(Viewer(hidden, INA.id), solution.id)
        await memory.messages.endorse(hidden, solution.id, Endorsement.PINNED)
        await memory.policies.set_mode(Viewer(hidden, INA.id, rank=Rank.ADMIN), hidden.channel, None)
    model_server.script = citing(MARKERS[Kind.FACT], f"It is {MARKERS[Kind.FACT]} {{}}")
    await chat.say(INA, "What is the budget of falcon?", hidden)
    model_server.script = obliging(parrot)
    await chat.press(INA, chat.platform.posts[-1].action("Wrong").replace("form", "do", 1), where=hidden)
    await chat.command(INA, f"/memory remind every day 9am to walk the falcon {MARKERS[Kind.REMINDER]}", hidden)
    await chat.press(INA, "do decisions", where=hidden)


@pytest.fixture
async def numbers(marked, memory):
    return await memory.db.read(lambda db: [str(row[0]) for row in db.execute("SELECT id FROM records")])


async def post_what_is_due(chat, clock):
    clock.skip(minutes=61)
    await chat.bot.connected(["w"], [])
    await chat.bot.idle(writes=True)


def some_options(command, numbers, chance):
    """Fill in a command's options at random, but never confirm an erasure."""
    options = {}
    for option in command.options:
        if option.name not in ("confirm", "page") and (option.required or chance.random() < 0.6):
            counted = numbers if option.type is OptionType.INTEGER and option.name != "dream" else ["1"]
            texts = TYPED.get(option.name, ["falcon"]) if option.type is not OptionType.INTEGER else counted
            options[option.name] = chance.choice(option.choices or PICKED.get(option.type, texts))
    return options


async def test_no_prompt_tool_or_post_shows_an_outsider_anything(chat, memory, model_server, clock, hidden, numbers):
    await chat.command(ADMIN, "/memory-admin config digest <#general>")
    await chat.command(ADMIN, "/memory-admin digest every day 9am")
    model_server.requests.clear()
    reads = [("search_memory", {"words": "falcon"}), ("search_memory", {"person": INA.name})]
    reads += [("search_memory", {"around": int(number)}) for number in numbers]
    assert {name for name, _ in reads} == {each.tool.name for each in offered.ALL if not each.writes}
    for person, where in (ADMIN, GENERAL), (BO, dm(BO)), (INA, GENERAL):
        for start in range(0, len(reads), 4) if person is ADMIN else [0]:
            model_server.script = calling(*reads[start : start + 4])
            await chat.say(person, f"What of falcon, its budget, and the street of {INA.name}?", where)
    await post_what_is_due(chat, clock)
    clock.skip(days=1)
    await chat.bot.idle(writes=True)
    await ReviewDigest(memory, chat.platform, chat.bot.access).post_due()
    await memory.consolidate()
    asked = [body for body in model_server.requests if not schema_name(body) or "What of falcon" in json.dumps(body)]
    assert markers_in(json.dumps(asked)) == []
    assert markers_in(repr([post for post in chat.platform.posts if post.place != hidden])) == []
    assert Kind.REMINDER in markers_in([post.text for post in chat.platform.posts if post.place == hidden][-1])


@pytest.mark.parametrize(("person", "where"), [(ADMIN, GENERAL), (BO, dm(BO))], ids=["admin", "member"])
async def test_no_command_button_or_suggestion_shows_an_outsider_anything(chat, hidden, numbers, person, where):
    chance, caller, shown = random.Random(SEED), Caller(where, person), {}
    # What changes settings or takes a dream back would leave less to find, so it comes last.
    for command in sorted(COMMANDS.values(), key=lambda each: each.name in ("opt-out", "channel", "config", "dreams")):
        tried = [{}, *(some_options(command, numbers, chance) for _ in range(TRIES_PER_COMMAND))]
        if command.group in (BUTTON, FORM) and command.options:
            tried += [some_options(command, [number], chance) for number in numbers]
        for options in {repr(options): options for options in tried}.values():
            answer = await chat.press(person, f"{command.group} {command.name}", options, where)
            offered = buttons(answer) if isinstance(answer, View) else ()
            onward = [button.action for button in offered if button.label.startswith(("Next", "Show"))]
            answers = [answer, *[await chat.press(person, action, where=where) for action in onward]]
            texts = [everything(each) if isinstance(each, View) else repr(each) for each in answers]
            for option in (option.name for option in command.options if option.autocomplete):
                typed = options | {option: ""}
                texts += await chat.bot.commands.suggest(caller, command.group, command.name, option, typed)
            shown[command.group, command.name, repr(options)] = markers_in(" ".join(texts))
    assert {use: kinds for use, kinds in shown.items() if kinds} == {}
    assert markers_in(repr([post for post in chat.platform.posts if post.place != hidden])) == []
    assert markers_in(everything(await chat.command(INA, "/memory search falcon", hidden)))


async def test_forgetting_the_person_leaves_nothing_in_any_file(chat, memory, clock, data_dir, hidden, marked):
    if hidden != dm(INA):
        await chat.say(BO, "What of falcon, its key, its budget and its launch?", hidden)
        assert markers_in(chat.last_post)
    await post_what_is_due(chat, clock)
    await memory.consolidate()
    await chat.command(INA, "/memory forget-me confirm", hidden)
    assert [word for word in (*MARKERS.values(), INA.name) if files_holding(data_dir, word)] == []


def side_rows(db):
    return {each.name: db.execute(f"SELECT count(*) FROM {each.name}").fetchone()[0] for each in tables.sides(db)}


@pytest.mark.parametrize("hidden", [SECRET], indirect=True)
async def test_exports_carry_all_of_it(chat, memory, model, clock, tmp_path, hidden, marked):
    await chat.command(INA, "/memory-admin digest every day 9am", hidden)
    await chat.say(BO, "Buy my falcon pills", hidden)
    await chat.command(INA, "/memory-admin revert @Bo confirm", hidden)
    await chat.command(INA, "/memory set city Oslo", dm(INA))
    await chat.command(INA, "/memory share everywhere city", dm(INA))
    held = await memory.db.read(side_rows)
    assert all(held[name] for name in ("citations", "decisions", "endorsements", "pages", "questions", "reverted"))
    await memory.transfer.export((lines := []).append)
    async with Memory.open(tmp_path / "other", model=model, clock=clock) as other:
        await (await other.transfer.begin_import([], [], None)).add_lines([("line", line) for line in lines])
        await other.transfer.export((again := []).append)
        assert await other.db.read(side_rows) == held
    assert again == lines
    own = everything(await chat.command(INA, "/memory export", hidden))
    shown = ['"pinned"', '"solution"', '"solved"', '"unanswered"', '"repeats": "every day', '"everywhere": true']
    assert [each for each in shown if each not in own] == []
    assert '"reverted"' in everything(await chat.command(BO, "/memory export"))
