from memory.records.policy import Mode
from tests.standins.discord import world
from tests.standins.scripts import citing


async def test_forum_post_gets_a_cited_answer_whose_buttons_work(discord, live, model_server, ana, bo):
    forum = discord.channel("help", type=world.FORUM)
    await live.set_mode(forum, Mode.SUPPORT)
    said = discord.mention(ana, discord.general, "The server address is play.quokka.org")
    await live.settle()
    model_server.script = citing("quokka", "It is play.quokka.org {}.")
    asked = discord.post(bo, forum, "Joining", "What is the server address?")
    await live.settle()
    [post] = [message for message in asked.channel.messages if "quokka" in message.content]
    assert post.content.endswith(f"/{discord.general.id}/{said.id}).")
    assert "quokka" in (await discord.press_post(ana, post, "Sources")).text
    assert "for review" in (await discord.submit(await discord.press_post(bo, post, "Wrong"))).text
    assert "Marked" in (await discord.menu(bo, post, "Mark as solution")).text
