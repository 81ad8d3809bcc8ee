"""An erasure takes all that came from the erased words, and nothing else."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from memory import Message, Viewer
from memory.records.entries import Kind, Role
from memory.records.facts import About, Claim, Evidence, Outcome, Subject, Trigger, Verdict
from memory.store import episodes, facts, verdicts
from tests.memory.api.erasure import community
from tests.memory.api.erasure.traces import ABOUT_ANA, WORD, texts, values
from tests.standins.platform import ANA, BO, GENERAL, RANDOM
from tests.support import files_holding

EXCHANGES = [line.split("|") for line in Path(__file__).with_name("exchanges.txt").read_text("utf-8").splitlines()]


class Talk:
    """Stores what a turn and a distillation would, with each prompt spelled out."""

    def __init__(self, memory):
        self.memory = memory
        self.sent = {}

    def message(self, author, text, where=GENERAL, **fields):
        return Message(where, f"m{len(self.sent)}", author.id, self.memory.clock(), text, author.name, **fields)

    async def say(self, person, text, where=GENERAL):
        message = self.sent[len(self.sent)] = self.message(person, text, where)
        await self.memory.messages.add([message], live=True)
        return await self.memory.messages.find(where, message.id)

    async def ask(self, person, question, answer, *prompt, where=RANDOM):
        asked = await self.say(person, question, where)
        return await self.answer(asked, answer, *prompt)

    async def answer(self, asked, answer, *prompt):
        bot = replace(ANA, id="bot", name="Bot")
        reply = self.message(bot, answer, asked.place, role=Role.ASSISTANT, reply_to=asked.message_id)
        self.sent[len(self.sent)] = reply
        await self.memory.messages.add_reply([reply], [asked], prompt)
        return await self.memory.messages.find(asked.place, reply.id)

    async def fact(self, said, key, value, *, carried="", subject=ABOUT_ANA, also=(), **fields):
        evidence = [
            Evidence(one.id, one.message_id, one.text, one.time, words) for one, words in [(said, carried), *also]
        ]
        claim = Claim(subject, key, value, said.author, said.time, tuple(evidence), **fields)
        where, judged = Viewer(said.place, ""), [Verdict(claim, Outcome.ACCEPTED)]
        await self.memory.db.write(verdicts.commit, where, judged, Trigger.TOOL, self.memory.clock(), [said])
        return (await self.memory.messages.get([await self.memory.db.read(facts.newest)]))[0]

    async def summary(self, message, text):
        def write(db):
            (episode,) = db.execute("SELECT episode_id FROM messages WHERE record_id = ?", (message.id,)).fetchone()
            episodes.finish(db, episode, episodes.close(db, episode)[0], text)
            return db.execute("SELECT journal_id FROM episodes WHERE id = ?", (episode,)).fetchone()[0]

        return (await self.memory.messages.get([await self.memory.db.write(write)]))[0]

    async def now(self, entry):
        return next((found.text for found in await self.memory.messages.get([entry.id])), None)

    async def edit(self, entry, text):
        await self.memory.erasure.edit(Message(entry.place, entry.message_id, entry.author, entry.time, text))

    async def delete(self, entry):
        await self.memory.erasure.messages("w", entry.place.channel, [entry.message_id])

    async def forget(self, key):
        await self.memory.knowledge.forget(Viewer(GENERAL, ANA.id), ABOUT_ANA, key)


@pytest.fixture
def talk(memory):
    return Talk(memory)


async def test_no_marked_word_survives_and_unrelated_records_stay_whole(memory, cli, data_dir):
    chance = random.Random(7)
    played = await community.play(memory, chance.sample(EXCHANGES, len(EXCHANGES)), seed=7)
    stored = await community.derived(memory, played)
    for message in played.asked:
        await memory.erasure.edit(replace(message, text=f"{message.text}."))
    assert await community.derived(memory, played) == stored

    outcomes, erased = [], []
    echoed = list(dict.fromkeys(echo.of for echo in played.echoes.values()))
    for step, message in enumerate(echoed[:6]):
        before, these = await community.derived(memory, played), [message]
        if step == 5:
            these = [one for one in played.asked if one.author == message.author]
            assert (await cli("forget", "--workspace", "w", "--user", message.author, "--yes")).code == 0
        elif step % 2:
            await memory.erasure.edit(replace(message, text="Never mind."))
        else:
            await memory.erasure.messages("w", "general", [message.id])
        outcomes.append(community.outcome(played, before, await community.derived(memory, played), these))
        erased += these
    assert [one.id for one in erased if files_holding(data_dir, played.marks[one.id])] == []
    # In so young a workspace an ordinary word may be one member's alone, and a passage that has it goes.
    for measure, least in {"replies_whole": 0.98, "entries_whole": 0.98, "echoes_cut": 1, "rest_kept": 0.9}.items():
        count, total = map(sum, zip(*(getattr(one, measure) for one in outcomes), strict=True))
        assert count / total >= least, measure


@pytest.mark.parametrize(
    ("said", "answer", "left"),
    [
        (f"We meet at {WORD}", f"Hello! It is at {WORD}. Bring a coat.", "Hello! [forgotten] Bring a coat."),
        (f"We meet at {WORD}", f"Plan:\n- {WORD}\n- lunch", "Plan:\n[forgotten]\n- lunch"),
        ("我下个月搬去成都", "你好。她要搬去成都。天气不错。", "你好。[forgotten]天气不错。"),
        ("Мой номер 555 0199", "Привет. Звоните на 555 0199.", "Привет. [forgotten]"),
    ],
)
async def test_later_reply_loses_only_the_passages_that_repeat_a_deleted_message(talk, said, answer, left):
    message = await talk.say(ANA, said)
    reply = await talk.ask(BO, "Any news?", answer, message)
    await talk.delete(message)
    assert await talk.now(reply) == left


@pytest.mark.parametrize(("word", "goes"), [("stamp", False), ("zyxwomblat", True), ("Stamp", True), ("a417", True)])
async def test_long_texts_that_share_one_new_word_repeat_only_if_it_is_no_ordinary_one(talk, word, goes):
    questions, answers = (" ".join(side) for side in zip(*EXCHANGES[:20], strict=True))
    await talk.say(BO, f"{questions} {answers} The camp sent a steam sample to my start-up, with vitamins.")
    message = await talk.say(ANA, f"{questions} {word}")
    reply = await talk.ask(BO, "Any tips?", f"{answers}\nYou could also look for some {word} in town.", message)
    await talk.delete(message)
    assert (word not in await talk.now(reply)) == goes


@pytest.mark.parametrize(
    ("advice", "goes"),
    [("Stamp shops are in town. Buy a stamp.", False), ("Stamp is in town.", True), ("Ask Stamp for a stamp.", True)],
)
async def test_capital_that_opens_a_sentence_makes_no_name_of_an_ordinary_word(talk, advice, goes):
    questions, answers = (" ".join(side) for side in zip(*EXCHANGES[:20], strict=True))
    await talk.say(BO, f"{questions} {answers} The camp sent a steam sample to my start-up, with vitamins.")
    message = await talk.say(ANA, f"{questions} stamp")
    reply = await talk.ask(BO, "Any tips?", f"{answers}\n{advice}", message)
    await talk.delete(message)
    assert ("Stamp" not in await talk.now(reply)) == goes


@pytest.mark.parametrize(("question", "goes"), [("Any tips, folks?", False), ("What does Ana collect, folks?", True)])
async def test_only_an_uncommon_word_relates_a_question_to_an_erased_message(talk, memory, question, goes):
    answers = " ".join(answer for _, answer in EXCHANGES[:20])
    await talk.say(BO, f"{answers} The camp sent a steam sample to my start-up, with vitamins.")
    chatter = [replace(talk.message(BO, "folks"), id=f"c{number}") for number in range(600)]
    await memory.messages.add(chatter, live=False)
    await talk.say(BO, "The camp sent a steam sample to my start-up, with vitamins.")
    message = await talk.say(ANA, "Folks, my uncle left me a rare old stamp, an album, some coins and a medal")
    padding = " ".join(f"w{number}" for number in range(30))
    reply = await talk.ask(BO, question, f"{padding}.\nYou could look for one stamp in town.", message)
    await talk.delete(message)
    assert ("stamp" not in await talk.now(reply)) == goes


async def test_replys_own_words_start_no_cascade_and_erased_ones_are_followed(talk):
    message = await talk.say(ANA, f"We meet at {WORD}")
    first = await talk.answer(message, f"{WORD} has a planetarium and a carousel.")
    second = await talk.ask(BO, "Ideas?", f"Try a planetarium or a carousel. Or {WORD}.", first)
    third = await talk.ask(BO, "More?", f"The carousel is fun. So is {WORD}.", second)
    await talk.delete(message)
    left = [await talk.now(one) for one in (first, second, third)]
    assert left == [None, "Try a planetarium or a carousel. [forgotten]", "The carousel is fun. [forgotten]"]


async def test_word_that_the_bot_brought_in_stays_although_the_forgotten_person_used_it_later(talk, memory):
    first = await talk.ask(ANA, "Any ideas?", "Try a planetarium.")
    second = await talk.ask(BO, "And for me?", "Also a planetarium.", first)
    await talk.say(ANA, "The planetarium was shut")
    await memory.forget("w", ANA.id)
    assert await talk.now(second) == second.text


async def test_words_that_others_use_too_go_only_where_the_deleted_message_alone_gave_them(talk):
    other = await talk.say(BO, "I loved the trams of Lisbon")
    message = await talk.say(ANA, "I live in Lisbon")
    hers = await talk.ask(BO, "Where does Ana live?", "Good question. She lives in Lisbon.", message)
    his = await talk.ask(BO, "What did I enjoy?", "The trams of Lisbon.", message, other)
    await talk.delete(message)
    assert (await talk.now(hers), await talk.now(his)) == ("Good question. [forgotten]", his.text)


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


@pytest.mark.parametrize(
    ("edited", "plain", "locked"),
    [
        ("I lvie in Oslo and my dog is Rex. See you!", True, True),
        ("I live in Oslo and my dog is Rex. See you!", True, True),
        ("i live in oslo, and my dog is Max", True, True),
        ("I lvie in Oslo", True, True),
        ("I hate Oslo and my dog is Rex.", False, True),
        ("I lvie in Bergen and my dog is Rex.", False, False),
    ],
)
@pytest.mark.parametrize("lock", [False, True])
async def test_what_stands_in_an_edited_message_keeps_its_fact_and_lock(talk, memory, edited, plain, locked, lock):
    message = await talk.say(ANA, "I lvie in Oslo and my dog is Rex.")
    fact = await talk.fact(message, "city", "Oslo")
    await memory.db.write(facts.set_locked, [fact.id], locked=lock)
    await talk.edit(message, edited)
    left = await memory.db.read(facts.get, [fact.id])
    assert [one.locked for one in left] == ([lock] if (locked if lock else plain) else [])
    quotes = await memory.db.read(lambda db: " ".join(row[0] for row in db.execute("SELECT quote FROM sources")))
    assert [word for word in ("lvie", "Rex") if word in quotes and word not in edited] == []


@pytest.mark.parametrize(
    ("value", "edits", "left"),
    [
        ("Trondhiem Torg", ["Trondheim Torg"], ["Trondheim Torg"]),
        ("Trondhiem", ["Trondheim", "Trondhein"], []),
        ("Monday", ["Sunday"], []),
        ("gate 1204", ["gate 1205"], []),
        ("Zug", ["Zag"], []),
        ("example.org", ["exampie.org"], []),
    ],
)
async def test_locked_value_follows_one_fixed_typo_and_no_other_change(talk, memory, data_dir, value, edits, left):
    message = await talk.say(ANA, f"Find me at {value}")
    fact = await talk.fact(message, "spot", value)
    await talk.ask(BO, "Where is Ana?", f"Try {value}. Good luck.", fact)
    await memory.db.write(facts.set_locked, [fact.id], locked=True)
    for edited in edits:
        await talk.edit(message, f"Find me at {edited}")
    found = await memory.db.read(facts.get, [fact.id])
    assert [(one.claim.value, one.locked) for one in found] == [(each, True) for each in left]
    assert await texts(memory, Kind.FACT) == [f"spot: {each}" for each in left]
    assert files_holding(data_dir, value) == []


async def test_locked_translation_outlives_a_typo_fixed_in_the_words_that_carried_it(talk, memory, data_dir):
    message = await talk.say(ANA, "Je vis à Londers")
    fact = await talk.fact(message, "city", "London", carried="Londers")
    await memory.db.write(facts.set_locked, [fact.id], locked=True)
    await talk.edit(message, "Je vis à Londres")
    assert (await values(memory), files_holding(data_dir, "Londers")) == (["London"], [])


async def test_corrected_spelling_keeps_the_reply_and_the_summary_and_added_words_are_read(talk, memory):
    message = await talk.say(ANA, "We shoud book the hall")
    reply = await talk.answer(message, "Good idea.")
    summary = await talk.summary(message, "Ana wants the hall booked.")
    await talk.edit(message, "We should book the hall for Friday")
    assert (await talk.now(reply), await talk.now(summary)) == (reply.text, summary.text)
    await memory.consolidate()
    (written,) = await texts(memory, Kind.JOURNAL)
    assert "Friday" in written


async def test_reply_is_stored_less_what_changed_while_it_was_written(talk):
    message, asked = await talk.say(ANA, f"We meet at {WORD}"), await talk.say(BO, "Where is it")
    await talk.delete(message)
    await talk.edit(asked, "Where is it, please?")
    assert (await talk.answer(asked, f"At {WORD}. Bring a coat.", message)).text == "[forgotten] Bring a coat."


async def test_links_preview_neither_voids_a_write_under_way_nor_has_the_message_read_again(talk, memory):
    message = await talk.say(ANA, "My blog is example.org")
    await talk.summary(message, "Ana has a blog.")
    await talk.edit(message, f"{message.text}\n> [link preview] Notes on gardening")
    await talk.fact(message, "blog", "example.org")
    assert await values(memory) == ["example.org"]
    assert (await memory.consolidate()).episodes == 0


async def test_reply_loses_of_an_unstored_message_only_what_its_edit_removes(talk, memory):
    unstored = talk.message(ANA, f"We meet at {WORD}. The band is Quokkafest")
    unstored = replace(unstored, id="never stored")
    reply = await talk.ask(BO, "Sum up", f"Sure. It is at {WORD}. Quokkafest plays.", unstored.unstored())
    await memory.erasure.edit(replace(unstored, text=f"{unstored.text}!"))
    assert await talk.now(reply) == reply.text
    await memory.erasure.edit(replace(unstored, text="We meet at home. The band is Quokkafest"))
    assert await talk.now(reply) == "Sure. [forgotten] Quokkafest plays."
    await memory.erasure.messages("w", "general", [unstored.id])
    assert "Quokkafest" not in (await talk.now(reply) or "")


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


@pytest.mark.parametrize("older", ["backup", "export"])
async def test_older_copy_brings_back_no_cut_passage_or_carried_word(talk, memory, cli, tmp_path, older):
    venue, city = await talk.say(ANA, f"We meet at {WORD}"), await talk.say(ANA, "Je vis à Londres")
    typo = await talk.say(BO, "The ownr of billing is Priya")
    await talk.fact(city, "city", "London", carried="Londres")
    await talk.fact(typo, "owner", "Priya", subject=Subject(About.THING, "billing"))
    await talk.ask(BO, "Where?", f"At {WORD}. Bring a coat.", venue)
    copy = tmp_path / "copy"
    if older == "backup":
        await cli("backup", copy)
    else:
        copy.write_text((await cli("export")).out, "utf-8")
    await talk.delete(venue)
    await talk.forget("city")
    await talk.edit(typo, "The owner of billing is Priya")
    # A restore needs a store that nothing has open.
    await cli("backup", tmp_path / "later")
    cli.env["MNEMOBOT_DATA_DIR"] = str(tmp_path / "other")
    await cli("restore", tmp_path / "later", "--yes")
    done = await (cli("restore", copy, "--yes") if older == "backup" else cli("import", copy, "--no-distill"))
    assert done.code == 0, done.err
    lines = [json.loads(line) for line in (await cli("export")).out.splitlines()]
    assert [word for word in (WORD, "Londres", "London", "ownr") if files_holding(tmp_path / "other", word)] == []
    assert "[forgotten] Bring a coat." in [line.get("text") for line in lines]
    assert [line["value"] for line in lines if line["type"] == "fact"] == ["Priya"]
