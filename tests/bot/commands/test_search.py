import re
from dataclasses import replace

from tests.bot.commands.views import action, only_in_secret, texts
from tests.standins.model import Reply, prompt_text
from tests.standins.parrot import reply_prompts
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM, SECRET
from tests.support import files_holding


async def test_search_finds_each_kind_with_a_link_to_its_source(chat, memory):
    await chat.say(ANA, "My editor is Kakoune.")
    await memory.consolidate()
    for kind, label in (("facts", "Ana · editor"), ("journal", "Journal"), ("messages", "Ana")):
        row = (await chat.command(BO, f"/memory search Kakoune kind:{kind}")).rows[0]
        assert row.label.startswith(label)
        assert row.link == "https://chat.example/general/m1"


async def test_search_pages_through_one_members_messages(chat, memory):
    said = [chat.message(ANA if n < 11 else BO, f"the kafka broker {n} fell over").stored() for n in range(14)]
    await memory.add(said)
    first = await chat.command(BO, "/memory search kafka from:@Ana")
    second = await chat.press(BO, action(first, "Next"))
    assert sorted(texts(first) + texts(second)) == sorted(message.text for message in said[:11])


async def test_search_shows_the_part_of_a_long_message_that_matches(chat, memory):
    await memory.add([chat.message(ANA, f"{'filler ' * 900}the zeppelin landed").stored()])
    assert "zeppelin" in texts(await chat.command(BO, "/memory search zeppelin"))[0]


async def test_ask_answers_from_all_that_the_asker_can_read_and_keeps_nothing(chat, memory, data_dir):
    chat.platform.prove = only_in_secret(ANA)
    await memory.add([chat.message(ANA, "The merger closes in June", SECRET).stored()])
    answer = await chat.command(ANA, "/memory ask when does the merger close, Zyxwomblat?")
    assert answer.markdown
    assert "June" in answer.text
    assert "June" not in (await chat.command(BO, "/memory ask when does the merger close?")).text
    assert not chat.platform.posts
    assert files_holding(data_dir, "Zyxwomblat") == []


async def test_failing_model_is_reported_without_the_operators_server(chat, model_server):
    model_server.script = lambda body: Reply(status=500)
    told = (await chat.command(ANA, "/memory ask anything?")).text
    assert "isn't working" in told
    assert "127.0.0.1" not in told


async def test_share_posts_only_what_everyone_here_may_read(chat, memory):
    chat.platform.prove = only_in_secret(ANA)
    said = [("The merger closes in June", SECRET), ("The merger rumour is *only* [a](rumour)", RANDOM)]
    await memory.add([chat.message(ANA, text, where).stored() for text, where in said])
    for line in ("search merger", "/memory ask what about the merger?"):
        assert "Posted" in (await chat.command(ANA, f"/memory share {line}")).text
        assert "rumour" in chat.last_post
        assert "June" not in chat.last_post
    assert r"\*only\* \[a\](rumour)" in chat.platform.posts[0].text


async def test_share_posts_nothing_when_all_there_is_is_private(chat):
    await chat.command(ANA, "/memory set city Oslo", SECRET)
    assert "Nothing was posted" in (await chat.command(ANA, "/memory share show", GENERAL)).text
    assert "Start with one of" in (await chat.command(ANA, "/memory share export")).text
    assert not chat.platform.posts


async def test_why_lists_the_memories_behind_a_reply_in_a_thread_of_this_channel(chat):
    assert "no stored reply" in (await chat.command(BO, "/memory why")).text
    await chat.say(ANA, "My editor is Kakoune.", RANDOM)
    await chat.say(ANA, "Which editor do I use?", replace(GENERAL, thread="t1"))
    row = (await chat.command(BO, "/memory why")).rows[0]
    assert (row.label, row.text, row.link) == ("Ana · editor", "Kakoune", "https://chat.example/random/m1")


async def test_why_quotes_the_words_behind_a_fact(chat):
    await chat.say(ANA, "Lovely day. My editor is Kakoune.")
    _, quote = (await chat.command(ANA, "/memory why editor")).rows
    assert "My editor is Kakoune" in quote.text
    assert (quote.label, quote.link) == ("Ana", "https://chat.example/general/m1")


async def test_new_empties_the_window_and_keeps_facts(chat, model_server):
    await chat.say(BO, "Let us count sheep")
    await chat.command(ANA, "/memory set city Oslo")
    await chat.command(ANA, "/memory new")
    await chat.say(ANA, "What is my city?")
    assert "sheep" not in re.sub(r"(?s)<memory>\n.*</memory>", "", reply_prompts(model_server)[-1])
    assert "Oslo" in chat.last_post


async def _entry(chat, memory):
    said = await chat.say(ANA, "We moved the Zyxwomblat launch to spring")
    await memory.consolidate()
    return said, await chat.command(ADMIN, "/memory-admin journal")


async def test_journal_is_listed_by_channel(chat, memory):
    await _entry(chat, memory)
    assert "launch" in texts(await chat.command(BO, "/memory journal #general"))[0]
    assert texts(await chat.command(BO, "/memory journal #random")) == []


async def test_edited_journal_entry_is_found_by_its_new_text_and_goes_with_its_source(chat, memory, model_server):
    said, view = await _entry(chat, memory)
    form = await chat.press(ADMIN, action(view, "Edit"))
    assert "launch" in form.fields[0].value
    model_server.script = lambda body: {"password": "hunter2" in prompt_text(body)}
    assert "credential" in (await chat.press(ADMIN, form.action, {"text": "The password is hunter2"})).text
    await chat.press(ADMIN, form.action, {"text": "The zeppelin flies in May."})
    assert texts(await chat.command(BO, "/memory search zeppelin"))[0] == "The zeppelin flies in May."
    await chat.delete(said)
    assert texts(await chat.command(BO, "/memory journal")) == []


async def test_journal_entry_is_deleted_only_once_confirmed_and_not_written_again(chat, memory):
    _, view = await _entry(chat, memory)
    asked = await chat.press(ADMIN, action(view, "Delete"))
    assert texts(await chat.command(BO, "/memory journal"))
    await chat.command(ADMIN, asked.text.partition("To go ahead: ")[2])
    await memory.consolidate()
    assert texts(await chat.command(BO, "/memory journal")) == []


async def test_journal_commands_reach_no_other_kind_of_record(chat):
    await chat.say(ANA, "Hello there")
    assert "no journal entry 1" in (await chat.command(ADMIN, "/memory-admin journal delete 1 confirm")).text
