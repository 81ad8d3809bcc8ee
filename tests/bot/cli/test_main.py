import re

import pytest

from bot.cli.main import COMMANDS
from tests.bot.importers.exports import line, write_lines


async def test_help_lists_every_command_and_a_mistyped_one_is_refused(cli):
    assert re.findall(r"(?m)^  (\w+)  ", (await cli("--help")).out) == list(COMMANDS)
    done = await cli("recal")
    assert (done.code, "No such command" in done.err) == (2, True)


@pytest.mark.parametrize("arguments", [("import", "history.jsonl", "--no-distill"), ("recall", "Where is the kiln?")])
async def test_a_command_that_only_searches_or_stores_loads_no_chat_git_or_model_client(cli, arguments):
    write_lines(cli.folder / "history.jsonl", [line()])
    cli.env["PYTHONPROFILEIMPORTTIME"] = "1"
    done = await cli(*arguments)
    loaded = set(re.findall(r"(?m)^import time:.*\| +(\S+)$", done.err))
    assert (done.code, "memory.store" in loaded) == (0, True)
    assert loaded.isdisjoint({"bot.chat", "bot.commands", "dulwich", "markdown_it", "openai", "rich"})
