"""An erasure takes the passages that repeat the erased words, and no others."""

import random
from dataclasses import replace

import pytest

from tests.memory.api.erasure import community
from tests.memory.api.erasure.community import EXCHANGES
from tests.memory.api.erasure.traces import WORD
from tests.standins.platform import ANA, BO
from tests.support import files_holding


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
