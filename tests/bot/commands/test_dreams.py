from tests.bot.commands.views import only_in_secret, texts
from tests.standins.model import Reply
from tests.standins.platform import ADMIN, ANA, SECRET


async def test_model_that_fails_a_dream_is_reported_without_the_operators_server(chat, model_server):
    await chat.command(ANA, "/memory set shell Fish")
    await chat.command(ANA, "/memory set command_interpreter Fish")
    model_server.script = lambda body: Reply(status=503)
    told = (await chat.command(ADMIN, "/memory-admin dreams run")).text
    assert "isn't working" in told
    assert "127.0.0.1" not in told


async def test_turning_dreams_off_in_a_private_channel_is_in_every_admins_audit(chat):
    await chat.command(ADMIN, "/memory-admin dreams off", SECRET)
    chat.platform.prove = only_in_secret(ANA)
    assert texts(await chat.command(ADMIN, "/memory-admin audit edits")) == ["turned dreaming off"]
