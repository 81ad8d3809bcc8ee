import asyncio
import signal
import socket

import pytest

from tests.standins.parrot import parrot, reply_prompts
from tests.support import files_holding, until

TELL = "Remember that my editor is Kakoune.\n"
ASK = "Which editor do I like best?\n"


@pytest.fixture(autouse=True)
def _parroting(model_server):
    model_server.script = parrot


def one_line(done, *words):
    assert done.code != 0
    assert done.err.count("\n") == 1, done.err
    assert all(word in done.err for word in words), done.err


async def started(cli, *args):
    """A chat that has stored a fact, and waits for its next line."""
    process = await cli.start("chat", *args)
    process.stdin.write(TELL.encode())
    assert b"remembered" in await process.stderr.readline()
    return process


async def test_fact_is_known_in_another_channel_after_a_kill(cli):
    process = await started(cli, "--user", "ana")
    process.kill()
    await process.wait()
    done = await cli("chat", "--user", "ana", "--channel", "random", stdin=f"{ASK}/memory show\n")
    assert done.code == 0
    assert done.out.count("editor: Kakoune") == 2


async def test_fact_is_stored_after_a_kill_before_the_reply(cli, model_server):
    model_server.script = lambda body: asyncio.Event().wait()
    process = await cli.start("chat")
    process.stdin.write(TELL.encode())
    await until(lambda: model_server.requests)
    process.kill()
    await process.wait()
    model_server.script = parrot
    assert "editor: Kakoune" in (await cli("chat", stdin="/memory show\n")).out


async def test_private_channel_stays_private_without_its_flag(cli, model_server):
    await cli("chat", "--channel", "board", "--private", stdin="Hello\n")
    await cli("chat", "--channel", "board", stdin=TELL)
    await cli("chat", stdin=ASK)
    assert "Kakoune" not in reply_prompts(model_server)[-1]


async def test_second_bot_on_a_folder_is_refused_while_forget_works(cli, data_dir):
    process = await started(cli, "--user", "ana")
    one_line(await cli("chat", stdin="Hello\n"), "in use", "MNEMOBOT_DATA_DIR")
    declined = await cli("forget", "--workspace", "local", "--user", "ana", stdin="n\n")
    assert (declined.code, "1 fact" in declined.out) == (1, True)
    assert files_holding(data_dir, "Kakoune")
    assert (await cli("forget", "--workspace", "local", "--user", "ana", "--yes")).code == 0
    assert files_holding(data_dir, "Kakoune") == []
    process.send_signal(signal.SIGTERM)
    assert b"Traceback" not in (await process.communicate())[1]


async def test_message_outlasts_an_unreachable_model(cli, model_server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        cli.env["OPENAI_BASE_URL"] = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        done = await cli("chat", stdin=TELL)
        assert "Your message is kept" in done.out
        one_line(done, "OPENAI_BASE_URL")
        assert "OPENAI_BASE_URL" in (await cli("consolidate")).err.splitlines()[-1]
    cli.env["OPENAI_BASE_URL"] = model_server.url
    assert "1 new fact" in (await cli("consolidate")).out
    assert "Kakoune" in (await cli("recall", ASK)).out


@pytest.mark.parametrize(
    ("env", "args", "named"),
    [
        ({}, ["run"], "DISCORD_TOKEN"),
        ({"MNEMOBOT_QUIET_SECONDS": "soon"}, ["chat"], "MNEMOBOT_QUIET_SECONDS"),
        ({}, ["chat", "--private", "--dm"], "--dm"),
        ({}, ["forget", "--workspace", "nowhere", "--user", "ana", "--yes"], "nowhere"),
    ],
)
async def test_bad_input_gets_one_line_with_its_cure(cli, env, args, named):
    cli.env |= env
    one_line(await cli(*args), named)


async def test_export_of_an_empty_folder_says_so(cli):
    done = await cli("export")
    assert (done.code, "holds no memory" in done.err) == (0, True)
