from tests.standins.scripts import citing


async def test_question_gets_a_cited_answer_in_its_thread_whose_buttons_work(slack, acme, bot, model_server):
    await slack.slash(acme.general, acme.ana, "/memory-admin channel support")
    said = await slack.say(acme.random, acme.ana, "The server address is play.quokka.org")
    model_server.script = citing("quokka", "It is play.quokka.org {}.")
    asked = await slack.say(acme.general, acme.bo, "What is the server address?")
    [post] = [post for post in await slack.wait_for_answer(acme.general, asked) if post.get("thread_ts") == asked]
    assert f"p{said.replace('.', '')}|[1]>" in post["text"]
    await bot.idle(writes=False)
    assert "quokka" in (await slack.press_post(acme.general, acme.bo, post, "Sources")).text
    form = await slack.press_post(acme.general, acme.bo, post, "Wrong")
    assert "for review" in (await slack.submit(form, correction="It is wombat.org")).text
    assert "Marked" in (await slack.press_post(acme.general, acme.bo, post, "This solved it")).text
