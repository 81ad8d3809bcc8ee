import asyncio
import errno
import io
import json
import logging
import secrets

import pytest
from pydantic import BaseModel

from bot import settings
from bot.monitoring.logs import WITHHELD, SafeFormatter
from memory.errors import MnemobotError
from memory.worker import Worker
from tests.support import until

SAID = "my quokka is called " + "Bartholomew"
KEY = secrets.token_hex(8)
# This file is outside the packages, so what it logs counts as a library's.
library = logging.getLogger("some.library")


class Count(BaseModel):
    number: int


@pytest.fixture(params=[True, False], ids=["json", "plain"])
def written(request):
    handler = logging.StreamHandler(stream := io.StringIO())
    handler.setFormatter(SafeFormatter([KEY, "none"], structured=request.param))
    logging.root.addHandler(handler)
    yield stream.getvalue
    logging.root.removeHandler(handler)
    assert "Bartholomew" not in stream.getvalue()
    assert KEY not in stream.getvalue()
    if request.param:
        for line in stream.getvalue().splitlines():
            assert json.loads(line).keys() >= {"time", "level", "logger", "source", "message"}


async def fail_in_background(written, step):
    task = asyncio.create_task(Worker("Testing", step).run())
    await until(written)
    task.cancel()
    return written()


def test_library_keeps_its_own_words_and_numbers_but_no_data(written):
    library.warning("Retrying %s in %.1f seconds", SAID, 2)
    library.warning("Got %(body)s", {"body": SAID})
    library.warning(ValueError(SAID))
    library.warning(f"Could not handle {SAID}")
    assert f"Retrying {WITHHELD} in 2.0 seconds" in written()
    assert "test_logs.py:" in written().splitlines()[-1]


def test_library_message_is_withheld_when_it_is_formatted_after_its_call_has_returned(caplog):
    def reconnect():
        library.warning("Reconnecting")

    reconnect()
    assert WITHHELD in SafeFormatter([], structured=False).format(caplog.records[0])


async def test_failure_that_asyncio_reports_holds_no_text(written):
    asyncio.get_running_loop().call_soon(int, SAID)
    await until(written)
    assert "ValueError" in written()


async def test_bug_shows_where_it_happened_but_not_the_data(written):
    async def step():
        try:
            Count(number=SAID)
        except ValueError as error:
            raise ExceptionGroup(SAID, [KeyError(SAID), OSError(errno.ENOSPC, "No space left", SAID)]) from error

    text = await fail_in_background(written, step)
    for kept in ("Testing failed", "ValidationError", "in step: Count(number=SAID)", "KeyError", "No space left"):
        assert kept in text


async def test_expected_failure_is_shown_whole_but_for_secrets(written):
    async def step():
        raise MnemobotError(f"The server took none of {KEY} or xoxb-{'1' * 20}.")

    assert "The server took none of [secret] or [secret]." in await fail_in_background(written, step)


def test_every_token_and_the_model_servers_password_count_as_secrets(tmp_path):
    tokens = {name: secrets.token_hex(8) for name in settings.NAMES if name.endswith(("_TOKEN", "_KEY"))}
    loaded = settings.load(tokens | {"OPENAI_BASE_URL": f"http://me:{KEY}@localhost/v1"}, tmp_path / ".env")
    assert set(loaded.secrets) == {*tokens.values(), KEY}
