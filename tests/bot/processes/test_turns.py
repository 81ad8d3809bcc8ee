import asyncio
import itertools
import re
from dataclasses import replace
from datetime import timedelta

from bot.intake.gaps import SHORTEST_WAIT
from bot.platforms.streaming import StreamingDraft
from bot.protocol.events import Attachment, Person
from memory.records.policy import Mode
from memory.store.postgres import peers
from tests.postgres import tables_holding
from tests.standins.model import Reply, default_script, prompt_text, schema_name
from tests.standins.parrot import parrot, reply_prompts
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM, place
from tests.standins.scripts import citing
from tests.support import until

CY = Person("u-cy", "Cy")
_SPOKEN = re.compile(r"^\[\d\d:\d\d\] .+?: (.*)$", re.MULTILINE)


def echo(body):
    """Reply with the last thing said."""
    return default_script(body) if schema_name(body) else _SPOKEN.findall(prompt_text(body))[-1]


def texts(process):
    return [post.text for post in process.platform.posts]


async def idle(*processes):
    await asyncio.gather(*(each.bot.idle(writes=False) for each in processes))


async def listen(process):
    await process.memory.workspaces.change_policy(
        "w", lambda old: old.model_copy(update={"modes": {"general": Mode.LISTEN}})
    )
    await process.bot.access.announce(GENERAL)


async def test_message_that_reaches_both_processes_gets_one_reply(pair, model_server):
    one, two = pair
    await one.memory.erasure.opt_out("w", BO.id)
    for message in one.message(ANA, "Stored"), one.message(BO, "Not stored", RANDOM):
        await asyncio.gather(one.bot.receive(message), two.bot.receive(message))
        await idle(one, two)
        await asyncio.gather(one.bot.receive(message), two.bot.receive(message))
    await idle(one, two)
    assert [post.place for post in one.platform.posts] == [GENERAL, RANDOM]
    assert len(reply_prompts(model_server)) == 2
    assert await one.memory.messages.find(RANDOM, message.id) is None


async def test_turns_keep_their_order_and_each_is_answered_where_it_arrived(pair, gate):
    (one, two), model = pair, gate(script=echo)
    people = [Person(f"u{number}", f"P{number}") for number in range(5)]
    for number, process in enumerate([one, two, one, one, two]):
        await process.bot.receive(one.message(people[number], f"q{number}"))
    await until(lambda: model.asked)
    await two.bot.receive(two.message(ANA, "aside", RANDOM))
    await until(lambda: texts(one) == ["aside"])
    model.open()
    await idle(one, two)
    assert texts(one) == ["aside", "q0", "q1", "q2", "q3", "q4"]
    assert two.platform.own == ["aside", "q1", "q4"]
    assert any(turn["role"] == "assistant" and "q3" in turn["content"] for turn in model.asked[-1]["messages"])


async def test_burst_that_is_split_among_processes_gets_one_reply(start, model_server, clock):
    one, two = await start(burst_seconds=2), await start(burst_seconds=2)
    now = clock()
    parts = [
        one.message(ANA, text, addressed=text == "alpha", time=now + timedelta(seconds=at / 10))
        for at, text in enumerate(["alpha", "bravo", "charlie"])
    ]
    strays = (
        one.message(BO, "unrelated", addressed=False),
        one.message(ANA, "delta", addressed=False, time=now + timedelta(seconds=3)),
    )
    for process, message in zip([one, two, two, two, one], [parts[0], *strays, *parts[1:]], strict=True):
        await process.bot.receive(message)
    await idle(one, two)
    (prompt,) = reply_prompts(model_server)
    assert re.findall("alpha|bravo|charlie|unrelated|delta", prompt)[-3:] == ["alpha", "bravo", "charlie"]
    assert len(texts(one)) == 1
    assert [await one.memory.messages.find(GENERAL, each.id) for each in strays] == [None, None]


async def test_stopped_process_leaves_its_messages_to_one_that_serves_their_workspace(start, gate):
    one, other_shard = await start(), await start(serves=["elsewhere"])
    two, model = await start(), gate(script=echo)
    await one.bot.receive(one.message(ANA, "begun"))
    await one.bot.receive(one.message(BO, "waiting"))
    await until(lambda: model.asked)
    await two.bot.receive(two.message(CY, "after"))
    await one.bot.queue.stop(0)
    await one.stop()
    await until(lambda: len(texts(two)) == 3)
    assert two.platform.own == ["begun", "waiting", "after"]
    await two.stop()
    await other_shard.memory.messages.add([two.message(ANA, "orphan").stored()], live=True)
    await asyncio.sleep(1)
    assert other_shard.platform.own == []
    await start()
    await until(lambda: texts(two)[3:] == ["orphan"])


async def test_frozen_process_loses_its_turn_and_then_posts_nothing(start, gate, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(peers, "SILENT_SECONDS", 1.5)
        one = await start()
    model = gate(script=echo)
    await one.bot.receive(one.message(ANA, "question"))
    await until(lambda: model.asked)
    two = await start()
    await asyncio.sleep(1)
    assert len(model.asked) == 1
    await one.freeze()
    await until(lambda: texts(two))
    model.open()
    await idle(one, two)
    assert (one.platform.own, two.platform.own) == ([], ["question"])


async def test_preview_of_a_dead_process_gives_way_to_the_one_reply(pair, model_server):
    (one, two), shown, ids = pair, {}, map(str, itertools.count())

    async def send(text, *_):
        shown[post := next(ids)] = text
        return post

    async def edit(post, text, _):
        shown[post] = text

    async def delete(post):
        del shown[post]

    def drafts(delete):
        return lambda _: StreamingDraft(
            send=send, edit=edit, delete=delete, split=lambda text: [text], interval_seconds=0.05
        )

    # One that is killed takes nothing back.
    one.platform.reply, two.platform.reply = drafts(lambda _: asyncio.sleep(0)), drafts(delete)
    model_server.script = lambda body: Reply("Never finished " * 1000, chunk_seconds=0.1)
    await one.bot.receive(message := one.message(ANA, "Question"))
    asked = [await two.memory.messages.find(GENERAL, message.id)]
    await until(lambda: two.memory.messages.previews(asked))
    model_server.script = default_script
    await one.bot.queue.stop(0)
    await one.stop()
    await until(lambda: "OK." in shown.values())
    await idle(two)
    assert (list(shown.values()), await two.memory.messages.previews(asked)) == (["OK."], [])


async def test_turn_that_meets_a_bug_holds_up_nobody(pair, monkeypatch, caplog):
    one, two = pair
    with monkeypatch.context() as patch:
        patch.setattr(one.bot.turns, "request", lambda *_: 1 / 0)
        await one.say(ANA, "Poison")
    assert await two.memory.messages.unanswered("test") == []
    await two.say(BO, "Next")
    assert texts(two) == ["OK."]
    assert "ZeroDivisionError" in caplog.text


async def test_edit_and_delete_that_reach_another_process_change_the_waiting_turn(pair, gate):
    (one, two), model, read = pair, gate(script=echo), []

    async def download():
        read.append(True)
        return b"Secret plans"

    await one.bot.receive(one.message(CY, "first"))
    await until(lambda: model.asked)
    edited = one.message(ANA, "old", attachments=(Attachment("plans.txt", "text/plain", 12, download),))
    deleted = one.message(BO, "regretted")
    for message in edited, deleted:
        await one.bot.receive(message)
    await two.bot.edit(replace(edited, text="new", attachments=()))
    await two.delete(deleted)
    model.open()
    await idle(one, two)
    assert (texts(one), read) == (["first", "new"], [])


async def test_latest_text_stands_in_whatever_order_a_message_and_its_edits_arrive(pair, postgres_url, clock):
    one, two = pair
    await listen(one)
    message = one.message(ANA, "zebrafirst", addressed=False)
    second = replace(message, text="zebrasecond", edited=clock())
    await two.bot.edit(replace(message, text="zebrathird", edited=clock()))
    await one.bot.receive(message)
    await one.bot.edit(second)
    assert (await one.memory.messages.find(GENERAL, message.id)).text == "zebrathird"
    assert tables_holding(postgres_url, "zebrafirst") + tables_holding(postgres_url, "zebrasecond") == []
    await one.bot.edit(replace(message, text="zebrafourth", edited=clock()))
    assert (await one.memory.messages.find(GENERAL, message.id)).text == "zebrafourth"


async def test_late_preview_of_a_link_does_not_bring_back_what_an_edit_removed(pair, postgres_url, clock):
    one, two = pair
    await listen(one)
    message = await one.overhear(ANA, "zebrafirst https://example.org")
    previewed = replace(message, text=f"{message.text}\n> Example")
    await two.bot.refresh(previewed)
    assert (await one.memory.messages.find(GENERAL, message.id)).text == previewed.text
    await one.edit(message, "never mind", edited=clock())
    await two.bot.refresh(previewed)
    await two.bot.edit(message)
    assert tables_holding(postgres_url, "zebrafirst") == []


async def test_edit_that_another_process_takes_while_a_history_is_read_is_not_lost(pair, clock):
    one, two = pair
    await listen(one)
    missed, history = one.message(ANA, "before", addressed=False), one.platform.history
    clock.skip(hours=2)

    async def overtaken(*arguments, **options):
        page = await history(*arguments, **options)
        if missed in page:
            one.platform.said[-1] = replace(missed, text="after", edited=clock())
            await two.bot.edit(one.platform.said[-1])
        return page

    one.platform.history = overtaken
    await one.bot.connected(["w"], [GENERAL])
    await idle(one)
    assert (await one.memory.messages.find(GENERAL, missed.id)).text == "after"


async def test_gap_of_a_process_that_is_gone_is_read_by_another(pair, clock):
    one, two = pair
    await one.bot.missed(GENERAL, one.message(ANA, "Missed").time)
    await one.stop()
    await until(lambda: two.bot._downtime.progress._gaps)
    clock.skip(seconds=SHORTEST_WAIT.total_seconds())
    await until(lambda: two.platform.own == ["OK."])


async def test_support_question_that_is_split_among_processes_is_answered_once(start, model_server):
    one, two, help_ = await start(burst_seconds=0.4), await start(burst_seconds=0.4), place("help")
    await one.command(ADMIN, "/memory-admin channel support", help_)
    await one.memory.add([one.message(ANA, "The server address is play.quokka.org", RANDOM).stored()])
    model_server.script = citing("quokka", "It is play.quokka.org {}.")
    question, more = (
        one.message(BO, text, help_, addressed=False) for text in ("Hello", "What is the server address?")
    )
    for process, message in (one, question), (two, more), (two, question):
        await process.bot.receive(message)
    await idle(one, two)
    assert sum("quokka" in text for text in texts(one)) == 1
    assert [schema_name(body) for body in model_server.requests].count("SupportAnswer") == 1
    assert await one.memory.support.unread("test") == []


async def test_erasure_in_one_process_reaches_the_next_answer_of_another(start, model_server):
    one, two = await start(), await start()
    model_server.script = parrot
    zed = Person("u-zed", "Zedekiah")
    await one.say(zed, "Remember that my editor is Kakoune", RANDOM)
    await one.say(BO, "My favourite editor is Helix", RANDOM)
    await one.memory.consolidate()
    await two.say(ANA, "Which editor does Zedekiah use? And Bo?")
    assert "Kakoune" in two.last_post
    await one.memory.forget("w", zed.id)
    await two.say(CY, "Which editor does Zedekiah use? And Bo?")
    prompt = reply_prompts(model_server)[-1]
    assert ("Kakoune" in prompt, "Helix" in prompt) == (False, True)


async def test_erasure_in_one_process_reaches_what_another_has_recalled_ahead(start, model_server):
    one, two = await start(), await start(burst_seconds=1)
    said = await one.say(BO, "The launch code word is zanzibar", RANDOM)
    await one.memory.index.catch_up()
    prepare, ahead = two.bot.turns.prepare, []

    async def then_erase(burst, recalls):
        await prepare(burst, recalls)
        ahead.extend(recalled.context for *_, recalled in recalls._made)
        await one.delete(said)

    two.bot.turns.prepare = then_erase
    await two.say(ANA, "What is the launch code word?")
    assert "zanzibar" in "".join(ahead)
    assert "zanzibar" not in reply_prompts(model_server)[-1]
